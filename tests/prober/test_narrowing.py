from hypothesis import given
from hypothesis import strategies as st

from reproof.prober.findings import Finding
from reproof.prober.hunks import Hunk
from reproof.prober.narrowing import shrink

HUNKS = [Hunk(f"{n // 8}.py", range(n, n + 1), range(n, n + 1), "") for n in range(40)]


@given(st.sets(st.sampled_from(HUNKS), min_size=1, max_size=4), st.sampled_from(HUNKS))
def test_exactly_the_needed_hunks_are_left_wherever_the_finding_points(needed, claimed):
    place = {"file": claimed.file, "line": claimed.after.stop}
    finding = Finding(id="f", message="m", source="given", **place)
    *_, smallest = shrink(HUNKS, finding, lambda applied: needed <= set(applied))
    assert set(smallest) == needed
