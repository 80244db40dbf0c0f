import pytest

from reproof.researcher.results.comparison import Tolerance
from reproof.researcher.study.options import parse_tolerances
from reproof.researcher.study.runs.tolerances import tolerance_for
from reproof.shared.errors import InputError
from tests.researcher.support.studies import notebook, planned

RUNS = "print(1)"


def steps(files, **flags):
    return [(step.folder, step.command) for step in planned(files, **flags).plan.steps]


def names(files):
    return [step.name for step in planned(files).plan.steps]


def test_numbers_order_scripts_as_numbers_and_helpers_are_not_steps():
    files = {
        "10_plot.R": "source('helpers.R')\nplot(1)",
        "2_fit.py": "import tools\nprint(1)",
        "tools.py": "print('loaded')",
        "helpers.R": "print(1)",
        "only_functions.py": "import os\ndef f():\n    return 1\n",
        "tests/test_fit.py": RUNS,
        "install.R": "install.packages('x')",
    }
    assert names(files) == ["2_fit.py", "10_plot.R"]


@pytest.mark.parametrize(("more", "step"), [({}, "README.Rmd"), ({"fit.R": RUNS}, "fit.R")])
def test_a_readme_is_run_only_if_it_is_the_whole_study(more, step):
    study = planned({"README.Rmd": "```{r}\n6 * 7\n```\n", "README.md": "42"} | more)
    assert [each.name for each in study.plan.steps] == [step]
    assert (study.shipped.claims, study.shipped.possible) == (set(), {"README.md"})


def test_a_script_runs_after_the_one_that_writes_its_input():
    files = {"analyse.py": "print(open('tidy.csv'))", "tidy.py": "frame.to_csv('tidy.csv')"}
    assert names(files) == ["tidy.py", "analyse.py"]


@pytest.mark.parametrize(
    ("path", "expected"),
    [("data/x.csv", (".", "python src/a.py")), ("../data/x.csv", ("src", "python a.py"))],
)
def test_a_script_runs_where_its_paths_exist(path, expected):
    assert steps({"src/a.py": f"open({path!r})", "data/x.csv": ""}) == [expected]


def test_a_script_gets_the_arguments_that_the_readme_gives_it():
    readme = "```\n$ python fit.py --seed 1\npython fit.py --seed <SEED>\n```"
    files = {"fit.py": "import sys\nprint(sys.argv)", "README.md": readme}
    assert steps(files) == [(".", "python fit.py --seed 1")]


def test_a_file_name_stays_one_word_of_the_command():
    assert steps({"-my fit; v2.py": RUNS}) == [(".", "python './-my fit; v2.py'")]


def test_a_makefile_that_only_typesets_is_not_the_workflow():
    files = {"Makefile": "paper.pdf: paper.tex\n\tlatexmk -pdf paper\n", "fit.py": RUNS}
    assert planned(files).plan.workflow == "scripts"


def test_notebooks_that_a_pipeline_leaves_out_still_run():
    files = {"run_all.sh": "true", "a.ipynb": notebook("1", "1"), "empty.ipynb": notebook("1")}
    assert [step.unless_written for step in planned(files).plan.steps] == [None, "a.ipynb"]


def test_the_ways_not_chosen_are_named_and_can_be_chosen():
    files = {"Snakefile": "", "run_all.sh": "true", "reproduce.py": RUNS}
    plan = planned(files).plan

    assert plan.workflow == "snakemake"
    assert [candidate.partition(":")[0] for candidate in plan.candidates] == ["run_all"]
    assert "run_all.sh" in planned(files, workflow="run_all").plan.candidates


def test_results_are_told_from_inputs_and_caches():
    files = dict.fromkeys(
        [
            *("results/raw/a.csv", "Figures/b.png", "table1.tex", "fit.dat", "report.html"),
            *("data/scores.csv", "data/tidy.csv", "logo.png", "results/run.log", "cache/m.pkl"),
            *("paper/results.tex", "codecheck/outputs/b.png"),
        ],
        "1",
    )
    files |= {"a.py": "d.to_csv('data/tidy.csv'); np.savetxt('fit.dat', x)"}
    files |= {"report.Rmd": "```{r}\n1\n```\n"}
    shipped = planned(files).shipped

    assert shipped.claims == {
        "results/raw/a.csv",
        "Figures/b.png",
        "table1.tex",
        "fit.dat",
        "report.html",
    }
    assert (shipped.possible, shipped.caches) == ({"data/tidy.csv"}, {"cache/m.pkl"})
    changed = planned(files, inputs=["results/raw"], results=["*.png"]).shipped.claims
    assert ("results/raw/a.csv" in changed, "logo.png" in changed) == (False, True)


SETTINGS = """steps = ["python a.py 1", "python a.py 2"]
results = "out.txt"
date = 2020-02-03
rtol = 0.5
[tolerances."*.txt"]
atol = 2
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_settings_file_states_the_plan_and_flags_win(encoding):
    text = SETTINGS.replace("\n", "\r\n").encode(encoding)
    files = {"Reproof.toml": text, "a.py": RUNS, "out.txt": "1"}
    stated, flagged = planned(files), planned(files, command="make", rtol=0.1)

    assert [step.command for step in stated.plan.steps] == ["python a.py 1", "python a.py 2"]
    assert (stated.plan.origin, stated.plan.results) == ("reproof.toml", ("out.txt",))
    assert tolerance_for("out.txt", stated.rules, stated.settings) == Tolerance(0.01, 1e-6)
    assert tolerance_for("out.txt", stated.rules, stated.settings, is_capped=False) == Tolerance(
        0.5, 2
    )
    assert str(stated.needs.date) == "2020-02-03"
    assert (flagged.plan.origin, flagged.plan.steps[0].command) == ("flags", "make")
    assert tolerance_for("a.csv", flagged.rules, flagged.settings) == Tolerance(0.1, 0)


@pytest.mark.parametrize(
    ("files", "flags", "cause"),
    [
        ({"a.py": None}, {}, "no pipeline, script or notebook"),
        ({}, {"workflow": "ant"}, "choose from reproof"),
        ({}, {"workflow": "make"}, "could be by scripts"),
        ({}, {"results": ["absent/*"]}, "no file of the study fits"),
        ({"reproof.toml": "comand = 'x'"}, {}, "comand.*Its keys are"),
        ({"reproof.toml": "command = x"}, {}, "not valid TOML"),
        ({"reproof.toml": "command = 'x'\nsteps = ['y']"}, {}, "only one of"),
        ({"reproof.toml": "packages = ['--index-url=x']"}, {}, "must be a package"),
        ({"dvc.yaml": "stages: ["}, {}, "dvc.yaml is not valid YAML"),
    ],
)
def test_bad_input_names_its_cause(files, flags, cause):
    files = {name: text for name, text in ({"a.py": RUNS} | files).items() if text}
    with pytest.raises(InputError, match=cause):
        planned(files | {"data.csv": "1"}, **flags)


def test_the_tolerance_flag():
    assert parse_tolerances(["a=b.csv=0.1", "*=0,2"]) == {
        "a=b.csv": {"rtol": 0.1},
        "*": {"rtol": 0, "atol": 2},
    }
    with pytest.raises(InputError, match="PATTERN=RTOL"):
        parse_tolerances(["0.1"])


def test_a_result_counts_whatever_it_is_about():
    results = ["figures/cache_size.png", "results/cache_hits.csv", "results/license_counts.csv"]
    others = ["results/cache/a.csv", "results/fit_cache.pkl", "results/requirements.txt"]
    files = {"a.py": RUNS} | dict.fromkeys((*results, *others), "six")
    assert list(planned(files).plan.results) == results


def test_a_figure_that_r_copies_to_a_file_is_a_result():
    files = {"a.R": "hist(1:3)\ndev.copy(png, 'images/counts.png')", "images/counts.png": "x"}
    assert planned(files).plan.results == ("images/counts.png",)


def test_a_picture_that_is_named_like_a_plot_is_a_result():
    files = dict.fromkeys(("Residuals_Plot.png", "boxplots 2.pdf", "logo.png"), "1")
    claims = planned(files | {"a.py": RUNS}).shipped.claims
    assert claims == {"Residuals_Plot.png", "boxplots 2.pdf"}


FETCH = "rule fetch:\n    output: 'a.csv'\n    shell: 'get > {output}'\n\n"
FIT = "rule fit:\n    input: 'a.csv'\n    output: 'b.csv'\n    shell: 'fit {input}'\n"


@pytest.mark.parametrize(
    ("snakefile", "goals"),
    [
        ("rule everything:\n    input: 'b.csv'\n" + FETCH + FIT, []),
        (FETCH + FIT + "rule reproduce:\n    input: 'b.csv'\n", ["reproduce"]),
        (FETCH + FIT + "rule each:\n    output: '{n}.png'\n", ["fetch", "fit"]),
        ("rule clean:\n    shell: 'rm b.csv'\n" + FIT, ["fit"]),
        (FETCH + FIT + "    default_target: True\n", []),
    ],
)
def test_snakemake_makes_the_whole_study_and_not_only_its_first_rule(snakefile, goals):
    (step,) = planned({"Snakefile": snakefile}).plan.steps
    assert step.command.partition(" --")[0].split() == ["snakemake", *goals]
