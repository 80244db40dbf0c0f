"""Archives as a person would upload them, and forms posted as a browser posts them."""

import io
import re
import tarfile
import zipfile

MARKUP = """'"></textarea></title></pre><script>alert(1)</script><img src=x onerror=alert(2)>"""
NAME = "<img src=x onerror=alert(3)>"
"""Markup that a file's name can hold."""


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in files.items():
            file.writestr(name, content)
    return archive.getvalue()


def tarred(files, **links):
    """A file's content may be a dict of its header's fields. Links come first."""
    archive = io.BytesIO()
    headers = {name: {"type": tarfile.SYMTYPE, "linkname": to} for name, to in links.items()}
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for name, content in (headers | files).items():
            info, data = tarfile.TarInfo(name), b""
            if isinstance(content, dict):
                for field, value in content.items():
                    setattr(info, field, value)
            else:
                data = content.encode() if isinstance(content, str) else content
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return archive.getvalue()


def form_token(client):
    return re.search(r'name="form_token" value="(\w+)"', client.get("/").text)[1]


def post(client, path, files=(), **fields):
    """`files` are (field, name, content)."""
    parts = [(field, (name, content)) for field, name, content in files]
    return client.post(path, data={"form_token": form_token(client), **fields}, files=parts or None)
