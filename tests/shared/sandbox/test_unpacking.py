import tarfile

import pytest

from reproof.shared.sandbox.images.unpacking import apply_layer
from tests.shared.sandbox.steps import entry, link, tar


@pytest.fixture
def root(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/note").write_text("the host's")
    (tmp_path / "root").mkdir()
    yield tmp_path / "root"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["outside", "root"]
    assert [path.read_text() for path in (tmp_path / "outside").iterdir()] == ["the host's"]
    assert (tmp_path / "outside/note").stat().st_nlink == 1


def apply(root, *entries):
    with tarfile.open(fileobj=tar(*entries)) as layer:
        apply_layer(layer, root)


def test_whiteouts_hide_lower_layers_only(root):
    apply(root, entry("a/old"), entry("b/gone"), entry("b/stays"))
    apply(root, entry("a/new"), entry("a/.wh..wh..opq"), entry("b/.wh.gone"))
    assert sorted(str(path.relative_to(root)) for path in root.glob("*/*")) == ["a/new", "b/stays"]


def test_links_and_dots_resolve_inside_the_image(root):
    outside = root.parent / "outside"
    apply(root, link("absolute", outside), link("relative", "../outside"))
    apply(root, entry("absolute/.wh.note"), entry("relative/.wh..wh..opq"))
    apply(root, entry("absolute/note", b"1"), entry("relative/note", b"2"), entry("../up", b"3"))
    landed = [root / outside.relative_to("/") / "note", root / "outside/note", root / "up"]
    assert [path.read_text() for path in landed] == ["1", "2", "3"]


def test_a_file_replaces_a_link_instead_of_writing_through_it(root):
    apply(root, link("file", root.parent / "outside/note"), entry("file", b"new", mode=0o4755))
    assert (root / "file").lstat().st_mode == 0o100755


@pytest.mark.parametrize(
    "entries",
    [
        [link("hard", "../outside/note", tarfile.LNKTYPE)],
        [entry(".wh...")],
        [link("loop", "loop"), entry("loop/file")],
    ],
)
def test_a_layer_that_cannot_stay_inside_is_refused(root, entries):
    with pytest.raises((tarfile.TarError, FileNotFoundError)):
        apply(root, *entries)
