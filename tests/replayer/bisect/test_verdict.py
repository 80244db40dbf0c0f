import pytest

from reproof.replayer.bisect.verdict import Point, conclude


@pytest.mark.parametrize(
    ("results", "verdict", "changed_at"),
    [
        ("FFPP", "changed", 2),
        ("PFPF", "changed", 1),
        ("?F?FP", "changed", 4),
        ("PPP", "unchanged", None),
        ("F?P", "inconclusive", None),
        ("F?PF", "inconclusive", None),
        ("FF?", "inconclusive", None),
        ("??", "inconclusive", None),
    ],
)
def test_a_step_is_named_only_with_a_result_on_both_sides_of_it(results, verdict, changed_at):
    points = [Point(n, {"P": True, "F": False}.get(mark)) for n, mark in enumerate(results)]

    finding = conclude(points)

    assert (finding.verdict, finding.changed_at) == (verdict, changed_at)
