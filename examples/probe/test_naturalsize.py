import humanize


def test_a_size_under_one_kilobyte_is_whole_bytes() -> None:
    assert humanize.naturalsize(512.75) == "512 Bytes"
