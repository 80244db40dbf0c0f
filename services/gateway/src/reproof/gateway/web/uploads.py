"""Saves a form's uploaded files in a scratch folder, and unpacks its archives."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

import filetype
from starlette.datastructures import UploadFile

from reproof.shared import unpacking
from reproof.shared.errors import InputError
from reproof.shared.pages.forms import Control, Field

# A browser saves a second download of a.tar.gz as "a.tar(1).gz".
_ARCHIVE = re.compile(r"\.(zip|t[gx]z|tbz2?|tar(( ?\(\d+\))?\.(gz|bz2|xz))?)$", re.IGNORECASE)
_OTHER_ARCHIVES = (".7z", ".rar", ".tar.zst", ".tzst", ".dmg", ".iso", ".cab")
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".lz4")
_FORMATS = {"zip": ".zip", "tar": ".tar", "gz": ".tar", "bz2": ".tar", "xz": ".tar"}
"""How to unpack each type of content."""
_REMEDY = "send a .zip or a .tar.gz instead"


class Uploads:
    """The saved files of each field. It can put their paths back into the names that were given."""

    def __init__(self, scratch: Path) -> None:
        self.paths: dict[str, list[Path]] = {}
        self.unwrapped: dict[str, str] = {}
        self._scratch = scratch
        self._given_names: dict[str, str] = {}

    def save(self, field: Field, files: Sequence[UploadFile]) -> None:
        folder = self._scratch / field.name
        names = [_name(file) for file in files]
        if field.control is Control.FILE and len(files) > 1:
            raise InputError("it takes one file")
        if field.control in (Control.FILE, Control.FILES):
            self.paths[field.name] = [*map(_copy, files, (folder / name for name in names))]
        elif len(files) == 1 and _is_archive(files[0], names[0]):
            target = folder / (_ARCHIVE.sub("", names[0]).strip(".") or field.name)
            self._given_names[str(target)] = names[0]
            root = _unpack(files[0], names[0], target)
            _refuse_nested(field, names[0], root)
            self.paths[field.name] = [root]
            self.unwrapped |= {field.name: root.name} if root != target else {}
        else:
            _refuse_archives(field, names)
            target = folder / field.name
            self._given_names[f"{target}/"] = ""
            self._given_names[str(target)] = names[0] if len(names) == 1 else "the upload"
            for file, name in zip(files, names, strict=True):
                _copy(file, target / name)
            self.paths[field.name] = [target]
        self._given_names[f"{folder}/"] = ""

    def field_in(self, text: str) -> str | None:
        """Return the field of the first saved file that the text mentions."""
        found = re.search(rf"{re.escape(str(self._scratch))}/(\w+)/", text)
        return found[1] if found else None

    def as_given(self, text: str) -> str:
        """Replace each path of this machine by the name under which the file was uploaded."""
        if str(self._scratch) in text:
            for path, name in self._given_names.items():  # each comes before its own prefixes
                text = text.replace(path, name)
        return text


def _content_type(file: UploadFile) -> str | None:
    start = file.file.read(512)
    file.file.seek(0)
    found = filetype.archive_match(start)
    return found.extension if found else None


def _is_archive(file: UploadFile, name: str) -> bool:
    """A file of another named type stays whole, since a spreadsheet is a zip inside too."""
    if "." in name:
        return bool(_ARCHIVE.search(name))
    return _content_type(file) in (*_FORMATS, "7z", "rar")


def _unpack(file: UploadFile, name: str, target: Path) -> Path:
    """Choose the format by the content, because an archive's name is often wrong."""
    content_type = _content_type(file)
    if content_type not in _FORMATS:
        actual = f"a .{content_type} file" if content_type else "not an archive"
        raise InputError(f"{name} cannot be unpacked, because it is {actual}; {_REMEDY}")
    typed_name = name + _FORMATS[content_type]
    try:
        return unpacking.unpack(file.file, typed_name, target)
    except InputError as error:
        raise InputError(str(error).replace(typed_name, name, 1)) from None


def _refuse_nested(field: Field, name: str, root: Path) -> None:
    inner, *others = [*root.iterdir()] or [root]
    is_packed = _ARCHIVE.search(inner.name) or inner.name.lower().endswith(_OTHER_ARCHIVES)
    if is_packed and inner.is_file() and not others and field.control is not Control.DATA:
        raise InputError(f"{name} holds only another archive, {inner.name}; send that one")


def _refuse_archives(field: Field, names: Sequence[str]) -> None:
    """Refuse an archive that would stay packed, so that the job would see none of its files."""
    is_data = field.control is Control.DATA
    refused = _OTHER_ARCHIVES if is_data or names[1:] else _OTHER_ARCHIVES + _COMPRESSED
    for name in names:
        if not is_data and _ARCHIVE.search(name):
            raise InputError(f"{name} is an archive, so it must be the only file here")
        if name.lower().endswith(refused):
            raise InputError(f"{name} cannot be unpacked; {_REMEDY}")


def _name(file: UploadFile) -> str:
    name = re.split(r"[/\\]", file.filename or "")[-1]
    if name in ("", ".", "..") or re.search("[\0\ud800-\udfff]", name) or len(name.encode()) > 200:
        raise InputError(f"{name[:80]!r} is not a valid file name of at most 200 bytes")
    return name


def _copy(file: UploadFile, path: Path) -> Path:
    if path.exists():
        raise InputError(f"two files are named {path.name}; put their folders in an archive")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as copy:
        shutil.copyfileobj(file.file, copy)
    # A browser sends no times. With none, the same form always gives the same request.
    os.utime(path, (0, 0))
    return path
