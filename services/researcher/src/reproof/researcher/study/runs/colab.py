"""Stands in for `google.colab` in a run, where a study's files are already in place."""

from types import SimpleNamespace

drive = SimpleNamespace(mount=lambda *_, **__: None, flush_and_unmount=lambda *_, **__: None)
files = SimpleNamespace(download=lambda *_, **__: None, upload=dict)
