"""Each format must still load after a change, with its shape and with other values."""

import csv
import gzip
import io
import json
import pickle
import re
import sqlite3
import struct
import zipfile

import numpy as np
import pytest

from reproof.researcher.study.change_data.formats import Changer

VALUES = [1.25, 2.5, 3.5, 4.25, 7.75, 9.5]
ROWS = [{"id": number, "x": value} for number, value in enumerate(VALUES)]
CSV = "id,x\n" + "".join(f"{row['id']},{row['x']}\n" for row in ROWS)


def from_csv(content, encoding="utf-8-sig", skip=0, **dialect):
    lines = content.decode(encoding).splitlines()[skip:]
    return [float(row["x"].replace(",", ".")) for row in csv.DictReader(lines, **dialect)]


def zipped(name, text):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, text)
    return file.getvalue()


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return archive.read(archive.namelist()[0])


def saved_array():
    np.save(file := io.BytesIO(), np.array(VALUES))
    return file.getvalue()


def saved_database():
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, x)")
    database.executemany("INSERT INTO t VALUES (:id, :x)", ROWS)
    database.commit()
    return database.serialize()


def from_database(content):
    database = sqlite3.connect(":memory:")
    database.deserialize(content)
    return [x for (x,) in database.execute("SELECT x FROM t")]


SHEET = "".join(f'<row><c r="A{row["id"] + 1}"><v>{row["x"]}</v></c></row>' for row in ROWS)
FORMATS = {
    "d.csv": (CSV.encode(), from_csv),
    "excel.csv": (
        ("Study of 2020;\n" + CSV.replace(",", ";").replace(".", ",")).encode("utf-8-sig"),
        lambda content: from_csv(content, skip=1, delimiter=";"),
    ),
    "wide.csv": (CSV.encode("utf-16"), lambda content: from_csv(content, "utf-16")),
    "line.txt": (" ".join(map(str, VALUES)).encode(), lambda c: [*map(float, c.split())]),
    "d.csv.gz": (gzip.compress(CSV.encode()), lambda c: from_csv(gzip.decompress(c))),
    "d.zip": (zipped("d.csv", CSV), lambda content: from_csv(unzipped(content))),
    "d.json": (json.dumps(ROWS).encode(), lambda c: [row["x"] for row in json.loads(c)]),
    "d.jsonl": (
        "\n".join(map(json.dumps, ROWS)).encode(),
        lambda content: [json.loads(line)["x"] for line in content.splitlines()],
    ),
    "d.xlsx": (
        zipped("xl/worksheets/sheet1.xml", SHEET),
        lambda content: [*map(float, re.findall(rb"<v>(.*?)</v>", unzipped(content)))],
    ),
    "d.npy": (saved_array(), lambda content: np.load(io.BytesIO(content)).tolist()),
    "d.pkl": (pickle.dumps({"x": VALUES}), lambda c: pickle.loads(c)["x"]),
    "d.db": (saved_database(), from_database),
    "d.bin": (struct.pack("<6d", *VALUES), lambda content: [*struct.unpack("<6d", content)]),
}


@pytest.mark.parametrize("name", FORMATS)
def test_changed_data_loads_and_has_another_mean(name):
    content, load = FORMATS[name]
    assert load(content) == VALUES
    changed = load(Changer("rescale").file(name, content))
    assert len(changed) == len(VALUES)
    assert sum(changed) != sum(VALUES)


@pytest.mark.parametrize("name", sorted(FORMATS.keys() - {"d.bin", "line.txt"}))
def test_resampling_keeps_the_range_and_shortening_drops_the_last_rows(name):
    content, load = FORMATS[name]
    resampled = load(Changer("resample").file(name, content))
    assert (len(resampled), set(resampled) < set(VALUES)) == (len(VALUES), True)
    assert load(Changer("shorten").file(name, content)) == VALUES[:4]


def test_resampling_keeps_identifiers_distinct():
    lines = Changer("resample").file("d.csv", CSV.encode()).decode().splitlines()
    assert [line.partition(",")[0] for line in lines] == ["id", *"012345"]


@pytest.mark.parametrize("change", ["resample", "shorten"])
def test_all_of_a_book_is_changed_and_not_only_its_lines_with_a_number(change):
    lines = [
        f"Chapter {n}" if n % 100 == 0 else f"a line {'of words ' * (n % 7)}" for n in range(600)
    ]
    changed = Changer(change).file("book.txt", "\n".join(lines).encode()).decode()
    assert abs(changed.count("words") - "".join(lines).count("words")) > 10
