from reproof.replayer.rates import rate


def test_no_cases_give_no_value():
    assert (rate([]).value, rate([]).interval) == (None, None)


def test_the_interval_is_wilsons():
    assert rate([True] * 5 + [False] * 5).interval == (0.2366, 0.7634)
    assert rate([False] * 10).interval == (0, 0.2775)
    assert rate([True] * 10).interval == (0.7225, 1)
