import pytest

from tests.support.repositories import repository, write


@pytest.fixture
def change(tmp_path):
    """`calc.answer()` is 1 in the one commit, and 2 in the working tree."""
    folder = repository(tmp_path / "repo", base={"calc.py": "def answer(): return 1\n"})
    probe = "import calc\ndef test_answer(): assert calc.answer() == 1\n"
    return write(folder, {"calc.py": "def answer(): return 2\n", "test_calc.py": probe})
