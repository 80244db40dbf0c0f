"""Tables, text, notebooks and arrays, beyond what the contract asks of each."""

import gzip
import json
import lzma
import random
from datetime import UTC, datetime

import numpy
import pytest

from reproof.researcher.results.comparison import Tolerance
from reproof.researcher.results.result_files import has_changed, holds_results, quotable_values
from tests.researcher.support.result_samples import notebook, png_text, printed, saved, shown

TABLE = "\\begin{tabular}{lrr}\n%s\nModel & AUC & Loss \\\\\n%s\nA & 0.91 & %s \\\\\n\\end{tabular}"
SESSION = (
    "<p>n = 3</p><pre>## R version 4.%s.0 (2020-01-01)\n## \n## loaded via a namespace (and not"
    " attached):\n##  [1] knitr_1.%s\n</pre>"
)


@pytest.mark.parametrize(
    ("path", "shipped", "fresh"),
    [
        ("t.csv", '\ufeff"a";"b"\r\n\r\nx;1,50\r\n', "a,b\nx,1.5\n"),
        ("t.csv", 'A title,\nb,a\n"1,234.5",x\n', "a,b\nx,1234.5\n"),
        ("t.csv", "Name,Mean\nx,0.333\ny,NA\n", "name,mean\ny,\nx,0.33333333\n"),
        ("t.csv", "a,ci\nx,0.123 (0.100)\n", "a,ci\nx,0.12301 (0.10004)\n"),
        ("m.json", '{"a": NaN, "b": 0.333}', '{"b": 0.3333333, "a": NaN, "extra": 1}'),
        ("m.json", '{"metrics": {"a": 1}, "about": {"a": {"unit": "m"}}}', '{"a": 1.0}'),
        ("t.txt", "Wrote /home/a/t.txt\nauc  0.5", "Wrote /study/t.txt\n\nauc 0.50\n"),
        ("t.txt", "[1. 2. 3.\n 4.5]\nmean 2", "[1. 2.\n 3. 4.5]\nmean np.int64(2)"),
        ("m.json", '{"a": " e\\u0301 "}', '{"a": "\\u00e9"}'),
        ("t.txt", "Time: 10:01:02  AIC: 7.5", "Time: 23:59:00  AIC: 7.5"),
        ("t.tex", TABLE % ("\\hline", "\\hline", 2), TABLE % ("\\toprule", "", "\\textbf{2}")),
        ("t.tex", "\\def\\a{1}\n\\def\\b{2}", "\\newcommand{\\b}{2}\n\\newcommand{\\a}{1}"),
        ("t.tex", "hline{17}={1-4}{solid},\nn & 5", "hline{16}={1-4}{solid},\nn & 5"),
        ("r.html", SESSION % (1, 22), SESSION % (4, 45)),
        ("o.txt", "Figure(480x320)\n[95.0% Conf. Int.]", "Figure(432x288)\n[0.025  0.975]"),
        ("r.md", "It's 2.5 -- no more", "It\u2019s 2.5 \u2013 no more"),
        ("r.md", "# A tibble: 1 x 2\nukcto~ 0.5", "# A tibble: 1 \u00d7 2\nukcto… 0.5"),
        ("r.md", "The mean\nis 2.5.", "The mean is\n2.5."),
    ],
)
def test_the_form_of_a_result_does_not_count(compare, path, shipped, fresh):
    assert compare(path, shipped, fresh).status == "same"


@pytest.mark.parametrize(
    ("path", "shipped", "fresh", "place"),
    [
        ("t.csv", "a,b\nx,1.5\ny,nan\n", "a,b\nx,2.5\ny,nan\n", "row 2 (x), column b"),
        ("t.csv", "a,b\nx,1\ny,2\nz,3\n", "a,b\nx,1\nz,3\n", "row 3 (y)"),
        ("t.csv", "a,b\nx,1\ny,2\n", "a,b\nx,1\ny,\n", "row 3 (y), column b"),
        ("t.csv", "a,b\n1,2\n", "a\n1\n", "column b"),
        ("t.csv", "n\n12345678\n", "n\n12345679\n", "row 2, column n"),
        (
            "t.csv",
            "a,survival_time\nx,2\n",
            "a,survival_time\nx,3\n",
            "row 2 (x), column survival_time",
        ),
        ("m.json", '{"elapsed": 12.345}', '{"elapsed": 13.345}', "elapsed"),
        ("m.json", json.dumps([*range(40)]), json.dumps([*range(39), 7]), "39"),
        ("m.json", '{"a": true}', '{"a": 1}', "a"),
        ("m.json", '{"a": 1, "b": null}', '{"a": 1}', "b"),
        ("t.txt", "A is better", "B is better", "line 1"),
        ("t.txt", "record 2:03:59", "record 2:03:58", "line 1, number 3 (record)"),
        ("t.tex", TABLE % ("", "\\hline", 2), TABLE % ("", "", 3), "line 5, number 2 (A, Loss)"),
        ("t.tex", "\\def\\a{5\\%} % 1", "\\def\\a{6\\%} % 2", "\\a"),
        ("r.html", "<p>The mean is 2.5</p>", "<p>Our mean is 2.6</p>", "line 3 (The mean is)"),
    ],
)
def test_one_changed_value_is_found_and_named(compare, path, shipped, fresh, place):
    result = compare(path, shipped, fresh, fresh)
    assert (result.status, result.differences[0].place) == ("different", place)
    assert "the same way in each of 2 runs" in result.detail


def test_a_difference_is_shown_beside_its_tolerance(compare):
    shipped, fresh = '{"a": 100.5, "b": 200.5}', '{"a": 101.25, "b": 210.5}'
    (found,) = compare("m.json", shipped, fresh, rtol=0.01).differences
    assert (found.place, found.by, found.allowed) == ("b", 10, pytest.approx(2.005))
    assert compare("m.json", shipped, fresh, atol=10).status == "same"


@pytest.mark.parametrize(
    ("claim", "position", "in_spread"),
    [(0.712, "within", True), (0.731, "near", True), (0.991, "outside", False)],
)
def test_a_claim_is_placed_in_the_spread(compare, claim, position, in_spread):
    files = [json.dumps({"auc": auc}) for auc in (claim, 0.7012, 0.7251, 0.7098)]
    assert compare("m.json", *files[:2]).needs_another_run
    assert compare("m.json", *files[:3]).needs_another_run
    result = compare("m.json", *files)
    spread = result.differences[0].spread
    assert (result.status, result.claim_in_spread) == ("varies", in_spread)
    assert (spread.low, spread.high, spread.claim) == (0.7012, 0.7251, position)
    assert not result.needs_another_run


def test_noise_does_not_excuse_a_value_that_repeats(compare):
    runs = [f"a,b\n{a},0.4321\n" for a in (0.5123, 0.5234)]
    assert compare("t.csv", "a,b\n0.5201,0.9321\n", *runs).status == "different"
    assert compare("t.csv", "a,b,c\n3,4,5\n", "a,b,c\n4,5,6\n", "a,b,c\n2,5,4\n").status == "varies"


@pytest.mark.parametrize(
    ("path", "template", "status"),
    [
        ("m.json", '{"auc": 0.5, "fit_seconds": %s}', "timings"),
        ("t.txt", "auc 0.5\nFinished in %s s", "same"),
        ("t.txt", "Finished in %s s", "not_compared"),
    ],
)
def test_timings_are_shown_and_not_judged(compare, path, template, status):
    result = compare(path, *(template % seconds for seconds in (9.5, 1.25, 1.5)))
    assert (result.status, result.differences) == (status, ())
    assert [(t.claimed, t.reproduced) for t in result.timings] == [("9.5", "1.25")]


def frame(value, plain):
    return shown(html=f"<table><tr><th>b</th></tr><tr><td>{value}</td></tr></table>", plain=plain)


@pytest.mark.parametrize(
    ("shipped", "fresh", "status"),
    [
        ([printed("a 1\nb 2\n")], [printed("a 1\n"), printed("Loading\nb 2\n")], "same"),
        ([printed("1"), printed("a.py:3: UserWarning: 5", "stderr")], [printed("1")], "same"),
        ([printed("loss 0.5", "stderr")], [printed("loss 0.6", "stderr")], "different"),
        ([shown(plain="True")], [shown(plain="False")], "different"),
        ([printed("significant")], [printed("not significant")], "unclear"),
        ([printed("mean 1.5")], [], "unclear"),
        ([frame(1.5, "b \\\n1.5")], [frame(1.5, "b\n1.5")], "same"),
        ([frame(1.5, "b 1.5")], [frame(2.5, "b 1.5")], "different"),
        ([frame(1.5, "b 2.5")], [frame(1.5, "b 1.5")], "different"),
        ([shown(png=png_text(0.5))], [shown(png=png_text(0.6))], "different"),
        ([shown(png=png_text(0.5))], [], "unclear"),
        ([printed("1")], None, "not_regenerated"),
        ([printed("1")], [{"output_type": "error", "ename": "OSError"}], "not_regenerated"),
    ],
)
def test_a_notebook_is_compared_cell_by_cell(compare, shipped, fresh, status):
    old = notebook(("print(np.__version__)", [printed("1.2")]), ("f()", shipped), ("g()", []))
    new = notebook(
        ("print(np.__version__)", [printed("2.4")]), ("f()", fresh), ("g()", [printed("7")])
    )
    result = compare("n.ipynb", old, new)
    assert result.status == status
    assert all(found.place.startswith("cell 2, ") for found in result.differences)


@pytest.mark.parametrize(
    ("path", "content"), [("n.ipynb", notebook(("f()", None))), ("t.csv", b"\n"), ("m.json", b"{}")]
)
def test_a_file_that_claims_nothing_is_not_the_same(compare, path, content):
    assert not holds_results(path, content)
    assert compare(path, content, content).status == "not_compared"


def array(values):
    return saved(lambda file: numpy.save(file, values))


def test_one_element_is_found_among_many_within_the_tolerance(compare):
    values = numpy.linspace(1, 2, 6000).reshape(2, -1)
    noisy = values * (1 + 1e-12)
    noisy[1, 17] += 0.001
    assert [d.place for d in compare("a.npy", array(values), array(noisy)).differences] == [
        "[1, 17]"
    ]
    assert compare("a.npy", array(values), array(values.T)).differences[0].place == "shape"


def test_pickles_are_never_loaded(compare):
    result = compare("a.npy", array({"a": 1}), array({"a": 2}))
    assert (result.status, "pickled" in result.detail) == ("not_compared", True)


@pytest.mark.exhaustive
def test_a_notebook_in_the_old_format_is_compared_with_one_in_the_new(compare):
    output = {"output_type": "stream", "stream": "stdout", "text": ["1.5"]}
    cell = {"cell_type": "code", "input": ["f()"], "language": "python", "outputs": [output]}
    old = json.dumps(
        {"nbformat": 3, "nbformat_minor": 0, "metadata": {}, "worksheets": [{"cells": [cell]}]}
    )
    found = [
        compare("n.ipynb", old, notebook(("f()", [printed(n)]))).status for n in ("1.5", "2.5")
    ]
    assert found == ["same", "different"]


PLOTLY = '<h1>Fit</h1><script>Plotly.newPlot("%s-0000-0000-0000-000000000000", [%s])</script>'
BETWEEN = "<pre>## R version 4.1.0 (2020-01-01)</pre><p>The mean is %s</p>" + SESSION % (1, 22)


@pytest.mark.parametrize(
    ("path", "shipped", "fresh", "status"),
    [
        ("r.html", BETWEEN % 2.5, BETWEEN % 2.6, "different"),
        ("r.html", PLOTLY % ("a" * 8, 2.5), PLOTLY % ("b" * 8, 2.6), "unclear"),
        ("r.html", PLOTLY % ("a" * 8, 2.5), PLOTLY % ("b" * 8, 2.5), "same"),
        (
            "t.txt",
            "n 3\nTime difference of 12 days",
            "n 3\nTime difference of 13 days",
            "different",
        ),
        ("t.txt", "n 3\nTime difference of 12 secs", "n 3\nTime difference of 13 secs", "same"),
        ("t.txt", "10:00:01 INFO auc 0.5", "23:59:07 INFO auc 0.5", "same"),
        ("t.csv", "n,peak_date\n3,2020-03-14\n", "n,peak_date\n3,2020-04-20\n", "unclear"),
        ("t.csv", "n,day\n3,2020-03-14\n", f"n,day\n3,{datetime.now(UTC).date()}\n", "same"),
    ],
    ids=range(8),
)
def test_a_result_is_told_from_what_describes_the_run(compare, path, shipped, fresh, status):
    assert compare(path, shipped, fresh).status == status


def test_a_possessive_is_not_a_unit_of_time(compare):
    files = (f"Cohen's d {value}" for value in (0.91, 0.52, 0.53))
    assert compare("t.txt", *files).status == "varies"


def displayed(data):
    return {"output_type": "display_data", "data": data}


def in_colab(value):
    data = frame(value, f"b {value}")["data"]
    return displayed(data | {"application/vnd.google.colaboratory.intrinsic+json": {"a": "b"}})


def bokeh(value):
    return displayed({"application/javascript": f'docs = {{"y": {value}, "root_ids": []}}'})


TENSOR = "<tf.Tensor: shape=(), numpy=%s>"


@pytest.mark.parametrize(
    ("code", "shipped", "fresh", "status"),
    [
        ("f()", in_colab(1.5), frame(1.5, "b 1.5"), "same"),
        ("f()", in_colab(1.5), frame(2.5, "b 2.5"), "different"),
        ("f()", shown(plain=TENSOR % 0.5), shown(plain=TENSOR % 0.6), "different"),
        ("f()", shown(plain="<Axes: title='1.5'>"), shown(plain="<AxesSubplot:>"), "same"),
        ("f()", bokeh(1.5), bokeh(2.5), "unclear"),
        ("library(a); mean(x)", printed("1.5"), printed("2.5"), "different"),
        ("print(auc, model.version)", printed("0.5 1"), printed("0.6 1"), "different"),
    ],
)
def test_no_output_of_a_cell_is_passed_over(compare, code, shipped, fresh, status):
    old, new = (notebook(("g()", [printed("7")]), (code, [each])) for each in (shipped, fresh))
    assert compare("n.ipynb", old, new).status == status


@pytest.mark.parametrize(("row", "status"), [("2.5 | 1.5", "same"), ("1.5 | 2.5", "different")])
def test_the_columns_of_a_printed_table_are_paired_by_heading(compare, row, status):
    shipped = "| | a | b |\n|-|-|-|\n| x | 1.5 | 2.5 |\n"
    assert compare("t.md", shipped, f"| | b | a |\n|-|-|-|\n| x | {row} |\n").status == status


def html_table(top, values):
    spans = "".join(f"<th colspan=2>{name}</th>" for name in top.split())
    cells = "".join(f"<td>{value}</td>" for value in values.split())
    second = "<tr><th></th><th>f</th><th>m</th><th>f</th><th>m</th></tr>"
    return f"<table><tr><th></th>{spans}</tr>{second}<tr><th>x</th>{cells}</tr></table>"


@pytest.mark.parametrize(("values", "status"), [("3 4 1 2", "same"), ("4 3 1 2", "different")])
def test_a_heading_may_have_several_rows(compare, values, status):
    shipped = html_table("n share", "1 2 3 4")
    assert compare("t.html", shipped, html_table("share n", values)).status == status


@pytest.mark.parametrize(
    ("fresh", "status"),
    [
        ("0 cat 7\n1 dog 7\n2 ant 3", "same"),
        ("0 dog 7\n1 cat 7\n2 ant 3", "unclear"),
        ("0 ant 3\n1 cat 7\n2 dog 7", "unclear"),
        ("0 cat 7\n1 dog 3\n2 ant 7", "different"),
        ("0 ant 4\n1 cat 7\n2 dog 7", "different"),
    ],
)
def test_printed_lines_in_another_order_contradict_nothing(compare, fresh, status):
    shipped = "<pre>0 cat 7\n1 dog 7\n2 ant 3</pre>"
    assert compare("t.html", shipped, f"<pre>{fresh}</pre>").status == status


def test_the_digits_of_a_name_are_not_values():
    assert list(quotable_values("a.txt", b"mean_16 R2\nF1 0.5").values()) == ["mean_16 R2", 0.5]


def test_a_saved_r_object_is_compared_by_its_content(compare):
    old, new = b"X\n\0\0\0\2\0\3\4\1\0\2\3\0", b"X\n\0\0\0\3\0\4\3\1\0\3\5\0\0\0\0\5UTF-8"
    one, two = (b"\0\0\0\x0d\0\0\0\1\0\0\0" + bytes([n]) for n in (1, 2))
    shipped, changed = gzip.compress(old + one), gzip.compress(old + two)

    assert compare("fit.rds", shipped, lzma.compress(new + one)).status == "same"
    assert compare("fit.rds", shipped, changed).status == "not_compared"
    assert has_changed("fit.rds", shipped, changed, Tolerance(0, 0))


@pytest.mark.parametrize("form", ["Rmixmod v. 2.1.{}", "survival version 3.2-{}"])
def test_a_packages_version_is_no_result(compare, form):
    assert compare("a.txt", *(f"{form.format(n)}\nn = 3" for n in (5, 10))).status == "same"


def draws(seed, failures, scale=1):
    """Two batches of squared errors with a heavy tail, of which some draws fail."""
    rng = random.Random(seed)
    batches = [*range(400 - failures), *range(400)]
    rows = (f"{n},{scale * rng.paretovariate(0.8)},{scale * rng.gauss(5, 0.01)}" for n in batches)
    return "draw,error,estimate\n" + "\n".join(rows)


@pytest.mark.parametrize(("scale", "is_contradicted"), [(1, False), (1000, True)])
def test_raw_draws_may_have_outliers_and_another_number_of_rows(compare, scale, is_contradicted):
    runs = [draws(seed, failures) for seed, failures in ((1, 3), (2, 9), (3, 5))]
    result = compare("draws.csv", draws(0, 60, scale), *runs)
    assert (result.status, result.contradicts_claim) == ("varies", is_contradicted)
