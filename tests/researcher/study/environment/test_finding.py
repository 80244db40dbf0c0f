import json

import pytest

from reproof.researcher.study.environment.in_sandbox import compromise
from tests.researcher.support.studies import notebook, planned

PYTHON, R = {"a.py": "print(1)"}, {"a.R": "print(1)"}
DOCKERFILE = """FROM rocker/verse:4.1.2
RUN apt-get update && apt-get install -y r-cran-rjags libxml2-dev \\
  && install2.r --error --deps TRUE here \\
  && pip install -U --no-cache-dir -r more.txt numpy==1.23.1
"""
CONDA = """channels: [defaults]
dependencies:
  - python=3.10.4=h12debd9_0
  - conda-forge::scipy>=1.2
  - _libgcc_mutex=0.1=main
  - pip: [emcee==3.1]
"""
RENV = {"R": {"Version": "4.2.1"}, "Packages": {"MASS": {"Version": "7.3-58"}}}
STUDIES = {
    "requirements": (
        PYTHON
        | {
            "requirements.txt": "\ufeffnumpy = 1.2 # x\r\n-e .\r\nsix @ file:///b\r\n-r b.txt",
            "b.txt": "sklearn",
        },
        {"pypi numpy==1.2", "pypi six", "pypi scikit-learn"},
    ),
    "pyproject": (
        PYTHON | {"pyproject.toml": "[tool.poetry.dependencies]\npython = '^3.9'\nsix = '^1.1'"},
        {"pypi six >=1.1"},
    ),
    "conda": (
        PYTHON | {"binder/environment.yml": CONDA},
        {"conda python=3.10", "conda scipy>=1.2", "pypi emcee==3.1"},
    ),
    "dockerfile": (
        R | {"Dockerfile": DOCKERFILE, "env/more.txt": "six"},
        {"pypi six", "conda r-base=4.1", "conda r-rjags", "conda r-here", "pypi numpy==1.23.1"},
    ),
    "renv": (R | {"renv.lock": json.dumps(RENV)}, {"conda r-base=4.2", "conda r-mass=7.3_58"}),
    "description": (
        R
        | {"DESCRIPTION": "Depends: R (>= 3.1)\nImports:\n  stats,\n  lme4 (>= 1.0)\nSuggests: x"},
        {"conda r-base", "conda r-lme4"},
    ),
    "binder": (
        R | {"runtime.txt": "r-4.3-2024-01-01", "install.R": "install.packages(c('ape', 'sf'))"},
        {"conda r-base=4.3", "conda r-ape", "conda r-sf"},
    ),
    "python imports": (
        {
            "run_all.py": "import os, cv2 as c\nfrom sklearn.svm import SVC\nimport mine\nprint(1)",
            "lib/mine.py": "import pandas\npandas.read_excel('a.xlsx')",
            "unused.py": "import torch",
        },
        {"pypi opencv-python-headless", "pypi scikit-learn", "pypi pandas", "pypi openpyxl"},
    ),
    "r imports": (
        {"a.Rmd": "```{r}\nlibrary(dplyr) # library(no)\nstats::lm(x); lme4::lmer(y)\n```\n"},
        {
            "conda pandoc",
            *(f"conda r-{name}" for name in ("base", "dplyr", "lme4", "rmarkdown", "codetools")),
        },
    ),
    "a notebook": (
        {"a.ipynb": notebook("!pip install -q emcee", "1", language_info={"version": "3.4.3"})},
        {"conda python=3.6", "pypi emcee", "pypi ipykernel", "pypi nbclient"},
    ),
    "python 2": ({"a.py": "print 'one'"}, {"conda python=2.7"}),
    "a notebook from PyCharm": (
        {
            "a.ipynb": notebook(
                "1", "1", kernelspec={"name": "python3"}, language_info={"version": "2.7.6"}
            )
        },
        {"pypi ipykernel", "pypi nbclient"},
    ),
    "a python 2 notebook": (
        {"a.ipynb": notebook("%time\nprint 'one'", "one")},
        {"conda python=2.7", "pypi ipykernel", "pypi nbclient"},
    ),
    "an export of every conda package": (
        {
            "a.py": "import sklearn\nprint(1)",
            "environment.yml": "dependencies: [python=3.8.5, scikit-learn=0.23.2, numpy=1.19.2, "
            + ", ".join(f"other{n}=1.0" for n in range(90))
            + "]",
        },
        {"conda python=3.8", "conda scikit-learn=0.23.2", "conda numpy=1.19.2"},
    ),
    "a freeze of every Python package": (
        {
            "a.py": "import sklearn, slugify\nprint(1)",
            "requirements.txt": "scikit-learn==1.4.0\npython-slugify==8.0.4\ntensorflow==2.17.0\n"
            + "".join(f"other{n}==1.0\n" for n in range(90)),
        },
        {"pypi scikit-learn==1.4.0", "pypi python-slugify==8.0.4", "pypi slugify"},
    ),
    "Python's own modules": (PYTHON | {"requirements.txt": "os\nrandom\nsix"}, {"pypi six"}),
    "nothing": (PYTHON | {"Dockerfile": "FROM rocker/r-ver:4.1.0"}, set()),
}


@pytest.mark.parametrize("name", STUDIES)
def test_the_packages_that_a_study_needs(name):
    files, packages = STUDIES[name]
    assert set(planned(files).plan.environment.packages) == packages


def test_a_lock_file_and_a_figure_give_the_preferred_versions():
    files = PYTHON | {
        "uv.lock": "[[package]]\nname = 'SciPy'\nversion = '1.9.0'",
        "figures/a.png": b"\x89PNG Software\0Matplotlib version3.7.1, ",
    }
    assert planned(files).needs.preferred == {
        "scipy": "1.9.0",
        "matplotlib": "3.7.1",
        "numpy": "1.*",
    }


def test_a_dockerfile_sets_the_variables_that_are_not_about_its_image():
    text = 'ENV PYTHONHASHSEED=0 \\\n TZ="Europe/Oslo" PATH=/opt/bin:$PATH LANG=nb_NO\nENV SEED 7'
    variables = planned(PYTHON | {"Dockerfile": text}).needs.variables
    assert variables == {"PYTHONHASHSEED": "0", "TZ": "Europe/Oslo", "SEED": "7"}


@pytest.mark.parametrize(
    ("more", "compiles"),
    [({}, False), ({"b.R": "brms::brm(y ~ x)"}, True), ({"src/fast.cpp": ""}, True)],
)
def test_only_a_study_that_may_compile_gets_compilers(more, compiles):
    assert planned(R | more).needs.compiles == compiles


def test_snakemake_gets_a_pulp_with_which_it_starts():
    assert planned({"Snakefile": "rule all:"}).needs.preferred == {"pulp": "2.7.0"}


def test_a_named_package_replaces_the_studys_version():
    files = PYTHON | {"requirements.txt": "numpy==1.2"}
    assert planned(files, packages=["NumPy<2"]).plan.environment.packages == ("pypi NumPy<2",)


def test_a_damaged_package_file_is_noted_and_the_imports_still_count():
    needs = planned({"a.py": "import six\nprint(1)", "environment.yml": "a: ["}).needs
    assert "environment.yml is not valid YAML" in needs.notes[0]
    assert needs.modules == {"six": "six"}


@pytest.mark.parametrize(("error", "most_tries"), [("It failed.", 30), ("Cannot build `{}`.", 10)])
def test_only_what_cannot_be_installed_is_loosened_or_left_out(error, most_tries):
    others, accepted, tries = [f"other{n}==1" for n in range(60)], [], []

    def error_of(lines):
        tries.append(lines)
        impossible = (line for line in lines if line in ("bb==1", "cc", "cc==2"))
        return next((error.format(line[:2]) for line in impossible), "")

    left_out = compromise.satisfy(["bb==1", *others, "cc==2"], error_of, accepted)

    assert (sorted(accepted), left_out) == (["bb", *sorted(others)], ["cc==2"])
    assert len(tries) <= most_tries
