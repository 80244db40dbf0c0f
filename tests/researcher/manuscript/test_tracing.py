import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reproof.researcher.manuscript.layout import MAX_TEXT_BYTES
from reproof.researcher.manuscript.numbers.tracing import trace
from reproof.researcher.manuscript.tex.macros import macros_tex
from tests.researcher.support.studies import paper

METRICS = {
    "accuracy": 0.93456,
    "bias": -0.262323,
    "error": 0.00123,
    "rows": 12345,
    "folds": [61.25, {"last": 64.75}],
    "converged": True,
}


def traced(body, metrics=METRICS, read=(), **files):
    files = {"main_tex": paper(body), **files}
    contents = {
        f"manuscript/{name.replace('_', '.')}": text.encode() if isinstance(text, str) else text
        for name, text in files.items()
    }
    return trace(contents, metrics, read)


def untraced(body, **options):
    tracing = traced(body, **options)
    assert tracing.problems == ()
    return [number.text for number in tracing.untraced]


@pytest.mark.parametrize(
    "text",
    r"""
    0.93
    0.9346
    .935
    93.5\%
    93.46\,\%
    $93.5$ percent
    $-0.262$
    $-$0.26
    \textminus0.26
    $y = x - 0.262$
    $1.2\times10^{-3}$
    1.23$\cdot$10$^{-3}$
    1.23e-3
    \num{1.2E-03}
    $(1.2 \pm 1.23) \times 10^{-3}$
    12,345
    12{,}345
    $12\,345$
    12.3k
    61.2--64.8
    61.3-64.75
    93--93.5\%
    a gain---0.93---that
    """.strip().split("\n"),
    ids=str.strip,
)
def test_a_metric_at_its_printed_precision_is_traced_and_is_a_number(text):
    assert untraced(f"We found {text.strip()} here.") == []
    assert untraced(f"We found {text.strip()} here.", metrics={}) != []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.94, 0.9345 and 0.930", "0.94 0.9345 0.930"),
        ("93.5 and 0.262 and $-0.93$", "93.5 0.262 -0.93"),
        ("\N{MINUS SIGN}0.93", "-0.93"),
        (r"99\% prediction accuracy, and 95\% of intervals", "99% 95%"),
        (r"$1.2\times10^{3}$ and $p < 10^{-9}$", "1.2\N{MULTIPLICATION SIGN}10^3 10^-9"),
        (r"12,346 and 61.2--70.1", "12,346 70.1"),
        (r"$3\times$ faster, $+5$ points and $\Delta = +4$, in $2 \times 2$ or $n+2$", "3 5 4"),
        ("1873 people, 1950 kg and a total of 1764", "1873 1950 1764"),
        (r"3 runs, $7$ outliers and $(n = 8)$", "3 7 8"),
        (r"2000 samples, the 2048 tokens and n = 1999", "2000 2048 1999"),
        (r"$n \in \{4,100,500\}$ and $[200,300]$ & 2000 &", "4 100 500 200 300 2000"),
        ("\\def\\a{\n\\iffalse} 99.1 \\def\\b{\\begin{comment}} 99.2", "99.1 99.2"),
        (r"\url{%} 99.1 \begin{alltt} % 99.2 \end{alltt}", "99.1 99.2"),
        (r"\expandafter\def\csname label\endcsname{} \label{99.1}", "99.1"),
        (r"3.2cm, 4.5 mm, +2.1pt and 17x faster", "3.2 4.5 2.1 17"),
        (
            r"\begin{tabular}{p{3cm}r} a & 99.1 \\[2pt] \multicolumn{2}{c}{88}\end{tabular}",
            "99.1 88",
        ),
        (r"$0.93_{\pm 0.02}$ and $x^{99.1}$", "0.02 99.1"),
        (r"$r \in [0.31, 0.52]$ and $\left[0.41\right]$", "0.31 0.52 0.41"),
        (r"\newcommand{\acc}[1][88]{99.1} \def\other#1{77}", "88 99.1 77"),
        (r"0.93{}1 and \textbf{0.93}\relax 2 and 0.93%" + "\n3", "0.931 0.932 0.933"),
        (r"accuracy\textbf{99} and Accuracy-99.1 and Top-99\%", "99 99.1 99%"),
        (r"Table 99.1, Model 99.2 and Figure 99\%", "99.1 99.2 99%"),
        (
            r"\cite[an accuracy of 99.1]{a} \url{99.2} \href{https://example.org/5}{99.3}",
            "99.1 99.2 99.3",
        ),
        (
            r"\date{99.1} \caption[99.2]{99.3} \item[99.4] \footnote{99.5}",
            "99.1 99.2 99.3 99.4 99.5",
        ),
        (r"\verb|%| 99.1 and 5\% 99.2", "99.1 5% 99.2"),
        ("\\begin{verbatim}\n% 99.1\n\\end{verbatim}", "99.1"),
        (r"\renewcommand{\label}[1]{#1} \label{99.1}", "99.1"),
        (r"\setcounter{score}{99}\arabic{score} \char57", "99 57"),
        ("\n\\iffalse 11 \\else 99.1 \\fi", "99.1"),
        (r"\newcommand{\unused}{\end{document}} 99.1", "99.1"),
        (r"\tikz\begin{tikzpicture}\node[x=2] at (3,4) {99.1};\end{tikzpicture}", "99.1"),
        (r"\textcolor[rgb]{0.1,0.2,0.3}{99.1} \resizebox{5cm}{!}{99.2}", "99.1 99.2"),
    ],
)
def test_a_number_that_is_no_metric_is_untraced(text, expected):
    assert untraced(f"We found {text} here.") == expected.split()


def test_an_ordinary_paper_raises_no_false_alarm():
    text = r"""
    \pdfoutput=1 \usepackage[margin=2.5cm]{geometry} \usepackage[T1]{fontenc}[2020/02/11]
    \setlength{\parskip}{6pt plus 2pt} \setlength\tabcolsep{4pt} \renewcommand{\arraystretch}{1.2}
    \definecolor{blue2}{RGB}{31,78,121} \setcounter{secnumdepth}{3} \parindent=0pt \vskip 3mm
    \author{Example Laboratory$^{1,2}$ \\ 12 Example Street} \date{25 December 2026}
    \newcommand{\pair}[2]{(#1, #2)} \newcolumntype{P}[1]{p{3cm}}
    In 2019, and since the 1990s, Longley (1967) \citep[see][pp.~819--841]{longley1967,a2} held.
    Table 1, Fig.~2b, Section 3.2, Eq.~(4), Tables 5 and 6, \ref{tab:7} and Step 8 show it.
    % 99.9 was a draft's.
    ResNet-50, GPT-3.5, Llama-3.1-8B, Qwen2.5, CIFAR-10, COVID-19, F1, top-5, 3D and the 2nd run
    use Python 3.11, NumPy 2.4.6, version 7.2 and v1.5, from 2026-12-25, for 2019--21.
    We (1) fit and (2) test, with a 95\% confidence interval, $R^2$, R\textsuperscript{2}, CO$_2$,
    a 95\% interval, 90\% percentile bootstrap intervals, a 99\% Wilson
    CI, $\frac{1}{2}$,
    $\chi^2$, $x_{i+1}$, $w_{12}$, $t_{0.975}$, $\beta_1 = 0$, $[0, 1]$ and $\sqrt[3]{x}$:
    \begin{equation} s^2 = \frac{1}{n-2} \sum_{i=1}^{n} (y_i - 2\pi x_i)^2
    \label{eq:5} \end{equation}
    \url{https://example.org/a%20b/77.7} https://example.org/88 doi:10.1000/182 arXiv:1412.6980
    \begin{figure}[t]\includegraphics[width=0.8\linewidth, trim=1 2 3 4]{plot_3.5.pdf}\vspace{-2mm}
    \begin{minipage}[t]{0.48\textwidth}\rule{3cm}{0.4pt}\hspace*{1.5em}\end{minipage}\end{figure}
    \begin{tabular}{l*{3}{p{2.5cm}}}\cmidrule(lr){2-4}\multirow{2}{*}{A} & 2019\end{tabular}
    \begin{enumerate}[itemsep=2pt]\item[3.] \metric[3]{accuracy} \metric{folds.1.last}
    \end{enumerate}
    $^{*}$p$<$0.1; $^{**}$p$<$0.05; $^{***}p<0.01$. + p < 0.10, * p < .05, *** p < 0.001
    \begin{comment} 55.5 \end{comment}
    \begin{thebibliography}{99}\bibitem[L(1967)]{a} JASA 62(319), 819--841.\end{thebibliography}
    """
    assert untraced(text) == []


def test_the_place_is_given_in_each_file_that_is_reached():
    windows = "\r\n\r\nIt is 99.1.\r\n\\input third \r\n".encode("utf-8-sig")
    files = {"second_tex": windows, "third_tex": "é 99.2".encode("latin-1"), "draft_tex": "99.3"}
    tracing = traced("% a comment\n99.0 \\input{second}", **files)
    assert [(n.text, n.file, n.line) for n in tracing.untraced] == [
        ("99.0", "manuscript/main.tex", 4),
        ("99.1", "manuscript/second.tex", 3),
        ("99.2", "manuscript/third.tex", 1),
    ]


def test_a_file_that_a_macro_names_is_a_problem_unless_a_build_saw_it():
    body = r"\newcommand{\load}[1]{\input{#1}} \load{hidden}"
    assert "cannot find" in traced(body, hidden_tex="99.1").problems[0]
    assert untraced(body, hidden_tex="99.1", read=["manuscript/hidden.tex"]) == ["99.1"]


def test_the_macros_of_a_package_or_a_bibliography_are_traced_where_they_are_used():
    style = (
        r"\newcommand{\acc}{99.1} \newcommand{\idle}{99.2} \def\small{\@setfontsize\small{9}{11}}"
    )
    bib = r'@preamble{"\def\gain{99.3}"} @misc{a, note = {99.4}}'
    body = r"\usepackage{own} \small \acc \bibliography{refs} \gain"
    assert untraced(body, own_sty=style, refs_bib=bib) == ["99.1", "99.3"]


def test_only_a_generated_metrics_file_is_passed_over():
    stale = macros_tex(b'{"metrics": {"curve": [%s0]}}' % (b"99.1," * 2000))
    assert len(stale) > MAX_TEXT_BYTES
    assert untraced(r"\input{metrics}", metrics_tex=stale) == []
    assert untraced(r"\input{metrics}", metrics_tex=r"\def\acc{99.1}") == ["99.1"]


def test_a_declared_constant_is_listed_and_covers_only_its_own_value():
    body = "% constant 0.05: the level\n%% Constant 2000: resamples\n0.05, 5\\%, 0.051, 2000 draws"
    tracing = traced(body)
    assert [n.text for n in tracing.untraced] == ["0.051"]
    assert [(c.text, c.reason, c.line) for c in tracing.constants] == [
        ("0.05", "the level", 3),
        ("2000", "resamples", 4),
    ]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (r"\renewcommand{\metric}[1]{high}", "not redefined"),
        (r"\def\metric#1{high}", "not redefined"),
        (r"\let\metricsci\relax", "not redefined"),
        (r"\expandafter\def\csname metric\endcsname{}", "not redefined"),
        (r"\@namedef{reproof@key@accuracy}{}", "not redefined"),
        (r"\metric{99.1}", "there is no metric '99.1'"),
        (r"^^39^^39", "can hide text"),
        (r"\catcode`\%=12", "can hide text"),
        (r"\input{/study/data/claims}", "cannot find /study/data/claims"),
        ("% constant 0.05", "its reason"),
        ("% constant 0.05 0.06: two", "its reason"),
        ("x^{" * 200 + "}" * 200, "limit of 100 levels"),
        (r"\label{" * 50, "never closed"),
        ("x" * (3 << 20), "limit of 2 MiB"),
    ],
    ids=lambda value: value[:30],
)
def test_what_cannot_be_vouched_for_is_a_problem(body, reason):
    assert reason in traced(body).problems[0]


def test_a_text_that_is_too_long_in_all_is_refused(monkeypatch):
    monkeypatch.setattr("reproof.researcher.manuscript.tex.paper.MAX_CHARACTERS", 100)
    assert "longer than the limit" in traced(r"\input{more}", more_tex="x" * 99).problems[0]


def test_a_strangers_paper_is_found_by_its_class_and_may_have_its_own_metric_macro():
    own = paper(r"\newcommand{\metric}[1]{#1} \metric{99.1}", r"\documentclass{article}").encode()
    contents = {"manuscript/Paper.TEX": own, "manuscript/a.tex": rb"\documentclass{standalone}"}
    tracing = trace(contents, {})
    assert ([n.text for n in tracing.untraced], tracing.problems) == (["99.1"], ())
    assert "no .tex file" in trace({"manuscript/paper.md": b""}, {}).problems[0]


@settings(max_examples=50)
@given(st.floats(-1e9, 1e9), st.integers(1, 8), st.sampled_from("fe"))
def test_any_rounding_of_a_metric_is_traced_and_a_wrong_last_digit_is_not(value, digits, form):
    right = f"{value:.{digits}{form}}"
    head, mark, power = right.partition("e")
    wrong = f"{head[:-1]}{(int(head[-1]) + 5) % 10}{mark}{power}"
    assert untraced(f"It is ${right}$, not ${wrong}$.", metrics={"m": value}) == [wrong]


PIECES = (
    r"\begin \end {tikzpicture} {verbatim} \cite \input \def \verb \metric \item \author 10 . -"
)


@settings(max_examples=100)
@given(st.lists(st.sampled_from([*PIECES.split(), *"{}[]()$^_%#\\ \ne9"]), max_size=30))
def test_broken_tex_never_hides_the_number_before_it(pieces):
    tracing = traced("99.125 and " + "".join(pieces))
    assert tracing.untraced[0].text == "99.125"


FIT = {"residual_sd": 0.8848, "accuracy": 0.934, "mean": 2.875, "n": 4, "b0": -0.2623}


@pytest.mark.parametrize(
    ("text", "status", "metric"),
    [
        (r"The monitor reads 88\% high.", "unconfirmed", "residual_sd"),
        (r"The monitor reads 88.5\% high.", "unconfirmed", "residual_sd"),
        ("The gain is 0.88.", "unconfirmed", "residual_sd"),
        ("The accuracy is 0.885.", "unconfirmed", "residual_sd"),
        ("The mean is 4.", "unconfirmed", "n"),
        ("The standard deviation is 0.88.", "traced", "residual_sd"),
        ("Residuals scatter by 0.9.", "traced", "residual_sd"),
        ("The intercept is $-0.26$.", "traced", "b0"),
        (r"The model gets 93\% of the cases.", "traced", "accuracy"),
        ("We take the mean of 4 values.", "traced", "n"),
        ("On average it is 2.9.", "traced", "mean"),
        ("Accuracy is ninety-three percent.", "traced", "accuracy"),
        ("Accuracy is Ninety Three point four per cent.", "traced", "accuracy"),
        ("We have four observations.", "traced", "n"),
        ("Accuracy is ninety-nine percent.", "untraced", None),
        ("The mean is seven.", "untraced", None),
        ("We saw two hundred and five cases.", "untraced", None),
        ("It fails in two thirds of the cases.", "untraced", None),
        ("It fails in a third of the cases.", "untraced", None),
        ("It fails in nearly half of the cases.", "untraced", None),
        ("We studied nine patients.", "untraced", None),
    ],
)
def test_a_short_match_counts_only_if_the_sentence_supports_it(text, status, metric):
    (number,) = traced(f"This comes first. {text} This follows.", FIT).numbers
    assert (number.status, number.metric) == (status, metric)
    assert number.sentence.split()[0] == text.split()[0]
    assert "follows" not in number.sentence


SPLITS = {"train_accuracy": 0.991, "test_accuracy": 0.802, "mean": 2.875, "se": 0.648, "auc": 0.713}


@pytest.mark.parametrize(
    ("text", "contradicted"),
    [
        ("The test accuracy is 0.991.", ["test_accuracy"]),
        ("The mean is 0.713 and the AUC is 2.875.", ["auc", "mean"]),
        ("Train accuracy is 0.80 and test accuracy is 0.99.", ["test_accuracy", "train_accuracy"]),
        (r"We reach 95\% test accuracy.", ["test_accuracy"]),
        ("The AUC came to 0.95.", ["auc"]),
        ("It has a high AUC (0.95).", ["auc"]),
        (r"Model & AUC \\ Ours & 0.95", ["auc"]),
        ("Train accuracy is 0.99 and test accuracy is 0.80.", []),
        ("The standard error of the mean is 0.648.", []),
        (r"We reach 80\% test accuracy.", []),
        (r"Model & AUC \\ Ours & 0.713 \\ Theirs & 0.65", []),
        ("To get the AUC, set the threshold to 0.5.", []),
        ("We draw 3 AUC curves.", []),
    ],
)
def test_a_number_that_the_text_gives_for_another_metric(text, contradicted):
    wrong = [number for number in traced(text, SPLITS).numbers if number.contradicts]
    assert sorted(number.contradicts for number in wrong) == contradicted
    assert all(number.status != "traced" for number in wrong)


def test_the_small_counts_of_prose_are_not_results():
    text = "For two reasons, one of the three methods is not one. No one-sided test is zero."
    assert traced(text).numbers == ()


TESTS = {"p_dose": 3e-5, "p_age": 0.31, "accuracy": 0.93, "n": 120}


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("The dose matters ($p < 0.001$).", "traced"),
        (r"The dose matters, $p \leq 10^{-4}$.", "traced"),
        (r"Age does not (p \textgreater{} .05).", "traced"),
        (r"The accuracy is above 80\%.", "traced"),
        ("We saw more than 110 patients.", "traced"),
        ("Both matter ($p < 0.001$).", "unconfirmed"),
        ("Age matters ($p < 0.001$).", "untraced"),
        ("The dose matters ($p < 10^{-6}$).", "untraced"),
        (r"The accuracy is above 97\%.", "untraced"),
        (r"The accuracy is not above 80\%.", "untraced"),
        (r"The accuracy improves by more than 80\%.", "untraced"),
        ("We saw fewer than 110 patients.", "untraced"),
    ],
)
def test_a_bound_is_traced_only_if_it_is_true_of_the_result_that_it_names(text, status):
    assert [number.status for number in traced(text, TESTS).numbers] == [status]


def test_a_constant_may_be_declared_after_the_end_of_the_document():
    tracing = traced("", main_tex=paper("We use 0.05.") + "7.5\n% constant 0.05: the level\n")
    assert (tracing.untraced, [c.line for c in tracing.constants]) == ((), [6])


def test_a_heading_does_not_vouch_for_a_number_that_some_row_was_bound_to_have():
    table = {f"row {n}, column score": n / 100 for n in range(10, 99)}
    contents = {"manuscript/main.tex": paper("The score is 0.42.").encode()}
    assert trace(contents, {}, (), {"t.csv": table}).numbers[0].status == "unconfirmed"
