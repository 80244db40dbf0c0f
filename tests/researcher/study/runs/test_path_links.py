import pytest

from reproof.researcher.study.plan import StudyStep
from reproof.researcher.study.runs.path_links import find_links
from tests.researcher.support.studies import code_of

FILES = dict.fromkeys(("data/x.csv", "data/clean/y.csv", "a/z.csv", "b/z.csv", "plots/f.png"), "1")
LINKS = {
    'read.csv("x.csv")': {"x.csv": "data/x.csv"},
    'read.csv("Data/X.CSV")': {"Data/X.CSV": "data/x.csv"},
    r'read.csv("data\\x.csv")': {r"data\x.csv": "data/x.csv"},
    'read.csv("../data/x.csv")': {"../data/x.csv": "data/x.csv"},
    'file.path("Data", name)': {"Data": "data"},
    'read.csv("~/Dropbox/b/z.csv")': {"~/Dropbox/b/z.csv": "b/z.csv"},
    'ggsave("/Users/me/f.png")': {"/Users/me/f.png": "plots/f.png"},
    'setwd("D:/my.study"); read.csv("D:/my.study/data/x.csv")': {"D:/my.study": "."},
    'setwd("/home/me/work/"); read.csv("clean/y.csv")': {
        "/home/me/work": "data",
        "clean/y.csv": "data/clean/y.csv",
    },
    'mount("/content/drive"); read.csv("/content/drive/My/x.csv")': {
        "/content/drive": ".",
        "/content/drive/My/x.csv": "data/x.csv",
    },
    'read.csv("data/x.csv")': {},
    'read.csv("z.csv")': {},
    'read.csv("data/raw/y.csv")': {},
    'read.csv("/Users/me/private.csv")': {},
    'read.csv("y.csv"); write.csv(d, "data/clean/y.csv")': {},
    'read.csv("https://example.org/x.csv"); file("/etc/x.csv"); labs("clean")': {},
}


@pytest.mark.parametrize(("text", "expected"), LINKS.items())
def test_a_path_is_linked_only_to_the_one_file_that_it_can_mean(text, expected):
    step = StudyStep(name="a.R", command="Rscript a.R", script="a.R")
    links = find_links(code_of(FILES | {"a.R": text}), [step])
    assert {link.spelled: link.target for link in links} == expected
