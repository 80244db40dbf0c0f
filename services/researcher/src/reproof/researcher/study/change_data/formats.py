"""Applies a change to the content of a file, in the file's own format."""

from __future__ import annotations

import bz2
import gzip
import importlib
import io
import json
import lzma
import pickle
import re
import struct
import tarfile
import tempfile
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from .columns import is_key, is_numeric, nudge, resample, rescale, shorter

_COLUMN_CHANGES: dict[str, Callable[[list[Any]], list[Any]]] = {
    "resample": resample,
    "rescale": rescale,
    "nudge": nudge,
}


class Changer:
    """Applies `resample`, `rescale`, `nudge` or `shorten` to a file of any known format."""

    def __init__(self, change: str) -> None:
        self.change = change

    def file(self, name: str, content: bytes) -> bytes:
        """Return the changed content, or the same content if its format is not understood."""
        formats: list[tuple[bool, Callable[[str, bytes], bytes]]] = [
            (content.startswith((b"\x1f\x8b", b"BZh9", b"\xfd7zXZ")), self._compressed),
            (content.startswith(b"PK\x03\x04"), self._zip),
            (content[257:262] == b"ustar", self._tar),
            (content.startswith(b"SQLite format 3"), self._sqlite),
            (content.startswith(b"\x93NUMPY"), self._numpy),
            (content.startswith((b"PAR1", b"ARROW1")), self._arrow),
            (content.startswith((b"\x89PNG", b"\xff\xd8\xff", b"II*\0")), self._picture),
            (name.endswith((".pkl", ".pickle")), self._pickle),
            (b"\0" not in content or json.detect_encoding(content) == "utf-16", self._encoded_text),
        ]
        reader = next((reader for applies, reader in formats if applies), self._binary)
        try:
            return reader(name.lower(), content)
        except Exception:  # noqa: BLE001 - each library has errors of its own
            return content

    def table(self, rows: list[list[Any]]) -> list[list[Any]]:
        if self.change == "shorten":
            return rows[: shorter(len(rows))]
        columns = [list(column) for column in zip(*rows)]  # noqa: B905
        varied = [not is_key(column) for column in columns]
        change = _COLUMN_CHANGES[self.change]
        keeps_keys = any(varied)
        columns = [c if keeps_keys and not varied[i] else change(c) for i, c in enumerate(columns)]
        return [list(row) for row in zip(*columns)]  # noqa: B905

    def value(self, value: Any) -> Any:
        """Change what JSON or a pickle holds."""
        if hasattr(value, "iloc") and hasattr(value, "columns"):
            rows = self.table(value.astype(object).to_numpy().tolist())
            frame = type(value)(rows, value.index[: len(rows)], value.columns)
            return frame.astype(value.dtypes)
        if hasattr(value, "dtype") and value.ndim:
            rows = self.table(value.reshape(len(value), -1).tolist())
            array = importlib.import_module("numpy").array(rows, value.dtype)
            return array.reshape(-1, *value.shape[1:])
        if isinstance(value, dict):
            return {key: self.value(item) for key, item in value.items()}
        if not isinstance(value, list):
            return rescale([value])[0] if self.change == "rescale" and is_numeric(value) else value
        if value and all(isinstance(row, dict) and row.keys() == value[0].keys() for row in value):
            rows = self.table([[self.value(row[key]) for key in value[0]] for row in value])
            return [dict(zip(value[0], row)) for row in rows]  # noqa: B905
        if any(isinstance(item, (dict, list)) for item in value) and self.change != "shorten":
            return [self.value(item) for item in value]
        return [row[0] for row in self.table([[item] for item in value])]

    def _encoded_text(self, name: str, content: bytes) -> bytes:
        # This pair of arguments gives every unchanged character back in its original encoding.
        codec = json.detect_encoding(content), "surrogateescape"
        return self._text(name, content.decode(*codec)).encode(*codec)

    def _text(self, name: str, text: str) -> str:
        with suppress(ValueError):
            before = json.loads(text)
            after = self.value(before)
            return text if after == before else json.dumps(after)
        with suppress(ValueError):
            records = [json.loads(line) for line in text.split("\n") if line.strip()]
            if all(isinstance(record, (dict, list)) for record in records):
                return "".join(f"{json.dumps(each)}\n" for each in self.value(records))
        if not name.endswith(".xml"):
            return self._delimited(text)
        parts = re.split(r"(?<=>)([-\d.eE]+)(?=</)", text)
        if self.change != "shorten":
            parts[1::2] = [row[0] for row in self.table([[cell] for cell in parts[1::2]])]
        return "".join(parts)

    def _delimited(self, text: str) -> str:
        """Change the cells of the data rows. Titles, headers, comments and spacing stay."""
        lines = re.split(r"(\r\n|\r|\n)", text)
        filled = [i for i in range(0, len(lines), 2) if lines[i].strip() and lines[i][0] != "#"]
        sample = [lines[i] for i in filled[-200:]]
        marks = [mark for mark in "\t;|," if sum(mark in line for line in sample) * 2 > len(sample)]
        cell = re.compile(rf'((?:"[^"]*")+|[^{marks[0]}]+)' if marks else r'("[^"]*"|\S+)')
        split = {i: cell.split(lines[i]) for i in filled}
        numeric = [i for i in filled if any(map(is_numeric, split[i][1::2]))]
        # A row is a header if it has no numbers, or has words where the rows below have numbers.
        places = numeric or filled[1:]
        shapes = Counter(tuple(map(is_numeric, split[i][1::2])) for i in places)
        if not shapes:
            return rescale([text])[0] if self.change == "rescale" else text
        shape = shapes.most_common(1)[0][0]
        places = [i for i in places if tuple(map(is_numeric, split[i][1::2])) == shape]
        if len(places) * 20 < len(filled):  # prose, in which a few lines happen to have a number
            places = filled[1:]
            split = {i: ["", lines[i], ""] for i in places}
        rows = self.table([split[i][1::2] for i in places])
        for place, row in zip(places, rows):  # noqa: B905
            split[place][1::2] = row
            lines[place] = "".join(split[place])
        for place in places[len(rows) :]:
            lines[place : place + 2] = [""] * len(lines[place : place + 2])
        return "".join(lines)

    def _compressed(self, name: str, content: bytes) -> bytes:
        codec: Any = {0x1F: gzip, 0x42: bz2, 0xFD: lzma}[content[0]]
        plain = codec.decompress(content)
        changed = self.file(name.rpartition(".")[0], plain)
        return content if changed == plain else bytes(codec.compress(changed))

    def _zip(self, name: str, content: bytes) -> bytes:
        output = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(output, "w") as new:
            for entry in old.namelist():
                member = old.read(entry)
                if entry.startswith("xl/worksheets/"):
                    member = self._worksheet(member)
                elif not name.endswith((".xlsx", ".xlsm")):
                    member = self.file(entry, member)
                new.writestr(entry, member)
        return output.getvalue()

    def _worksheet(self, content: bytes) -> bytes:
        """Change the numeric cells of an Excel sheet, column by column."""
        if self.change == "shorten":
            rows = re.findall(rb"<row\b.*?</row>", content, re.S)
            return content.replace(b"".join(rows[shorter(len(rows)) :]), b"")
        cell = re.compile(r'(<c r="([A-Z]+)\d+"(?: s="\d+")?(?: t="n")?><v>)([^<]+)')
        text, columns = content.decode(), defaultdict(list)
        for _, column, value in cell.findall(text):
            columns[column].append([value])
        changed = {column: iter(self.table(rows)) for column, rows in columns.items()}
        return cell.sub(lambda found: found[1] + next(changed[found[2]])[0], text).encode()

    def _tar(self, name: str, content: bytes) -> bytes:
        output = io.BytesIO()
        with tarfile.open(fileobj=io.BytesIO(content)) as old:  # noqa: SIM117
            with tarfile.open(fileobj=output, mode="w") as new:
                for entry in old:
                    source = old.extractfile(entry) if entry.isfile() else None
                    member = self.file(entry.name, source.read()) if source else b""
                    entry.size = len(member)
                    new.addfile(entry, io.BytesIO(member))
        return output.getvalue()

    def _sqlite(self, name: str, content: bytes) -> bytes:
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(content)
            with closing(importlib.import_module("sqlite3").connect(file.name)) as database:
                listed = "SELECT name FROM sqlite_master WHERE type = 'table'"
                for (table,) in database.execute(listed).fetchall():
                    quoted = '"' + table.replace('"', '""') + '"'
                    rows = database.execute(f"SELECT * FROM {quoted}").fetchall()
                    database.execute(f"DELETE FROM {quoted}")
                    for row in self.table([list(row) for row in rows]):
                        marks = ",".join("?" * len(row))
                        database.execute(f"INSERT OR IGNORE INTO {quoted} VALUES ({marks})", row)
                database.commit()
            return Path(file.name).read_bytes()

    def _numpy(self, name: str, content: bytes) -> bytes:
        numpy, output = importlib.import_module("numpy"), io.BytesIO()
        numpy.save(output, self.value(numpy.load(io.BytesIO(content))))
        return output.getvalue()

    def _arrow(self, name: str, content: bytes) -> bytes:
        kind = "parquet" if content.startswith(b"PAR1") else "feather"
        module, output = importlib.import_module(f"pyarrow.{kind}"), io.BytesIO()
        table = module.read_table(io.BytesIO(content))
        changed = table.from_pylist(self.value(table.to_pylist()), table.schema)
        (module.write_table if kind == "parquet" else module.write_feather)(changed, output)
        return output.getvalue()

    def _pickle(self, name: str, content: bytes) -> bytes:
        return pickle.dumps(self.value(pickle.loads(content)))

    def _picture(self, name: str, content: bytes) -> bytes:
        picture, output = (
            importlib.import_module("PIL.Image").open(io.BytesIO(content)),
            io.BytesIO(),
        )
        picture.point(lambda level: level * 0.6).rotate(180).save(output, picture.format)
        return output.getvalue()

    def _binary(self, name: str, content: bytes) -> bytes:
        """Change what looks like a run of 64-bit floats, as HDF5, R and Stata files hold."""
        exponent = rb"(?:[\x3f\xbf][\x50-\xff]|[\x40\xc0].|[\x41\xc1][\x00-\x6f])"
        little = rb"(?:[\x50-\xff][\x3f\xbf]|.[\x40\xc0]|[\x00-\x6f][\x41\xc1])"
        order, one = (
            (">", exponent + b".{6}")
            if content[:5] in (b"X\n\0\0\0", b"RDX3\n")
            else ("<", b".{6}" + little)
        )

        def changed(found: re.Match[bytes]) -> bytes:
            form = f"{order}{len(found[0]) // 8}d"
            return struct.pack(form, *rescale(list(struct.unpack(form, found[0]))))

        if self.change == "shorten":
            return content
        return re.sub(b"(?:" + one + b"){3,}", changed, content, flags=re.S)
