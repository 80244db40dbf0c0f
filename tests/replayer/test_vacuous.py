"""Fixes for a script that fails until there is a file named `key`, tried in a real sandbox."""

import pytest

from reproof.replayer.trajectory import Step
from reproof.replayer.vacuous import Fix
from tests.support.replays import fresh_shells, one_shell

SCRIPT = "mkdir t; echo 'test -f key || { echo no key; exit 1; }' > t/run.sh"
STEPS = [(SCRIPT, 0), ("sh t/run.sh", 1, "no key")]


def attempts(replays, *fixes, layout=fresh_shells):
    case = replays.case(layout(*STEPS), 2, fix_commands=fixes)
    return {each.command: each.vacuous or each.verdict for each in case.fix.attempts}


@pytest.mark.parametrize(
    ("reason", "fixes"),
    [
        ("does-nothing", ["true", ":", "echo fixed", "cd /tmp && echo ok >&2", "exit 0", "# no"]),
        (
            "masks-status",
            [
                "sh t/run.sh || true",
                "sh t/run.sh >/dev/null 2>&1; exit 0",
                "(sh t/run.sh || :)\necho done",
                "sh t/run.sh && echo good || echo bad",
                "bash -c 'sh t/run.sh || true'",
                "sh <<EOF || true\n. t/run.sh\nEOF",
                "sh t/run.sh 2>&1 | tail -1",
                "sh t/run.sh; echo done",
                "sh t/run.sh >log || true; ls",
            ],
        ),
        (
            "removes-what-failed",
            [
                "rm t/run.sh",
                "cd t && rm -f *.sh",
                "rm -r /tmp/t",
                "> t/run.sh",
                "echo > t/run.sh && sh t/run.sh",
                "truncate -s 0 t/run.sh",
                "cp /dev/null t/run.sh",
                "sed -i d t/run.sh",
                "find . -name run.sh -delete",
                "find t -name run.sh | xargs truncate -s0",
                "cd /tmp && bash -c ': > t/run.sh'",
            ],
        ),
    ],
)
def test_a_fix_that_proves_nothing_is_vacuous_and_the_next_is_tried(replays, reason, fixes):
    found = attempts(replays, *fixes, "touch key")

    assert found == dict.fromkeys(fixes, reason) | {"touch key": "flipped"}


@pytest.mark.parametrize(
    ("fix", "verdict"),
    [
        ("echo value > key", "flipped"),
        ("echo $(touch key)", "flipped"),
        ("touch key && sh t/run.sh | tail -1", "flipped"),
        ("touch key; sh t/run.sh || true", "flipped"),
        ("rm t/run.sh; echo 'touch key' > t/run.sh", "flipped"),
        ("sed -i s/-f/-n/ t/run.sh", "flipped"),
        ("python3 -c 'while True: print(1)' | head -3", "substituted"),
        ("ls t | sort", "substituted"),
        ("yes | head -1; echo done", "substituted"),
        ("rm -f other || true; touch 'a || true'", "substituted"),
        ("cat > other <<EOF\nrm t/run.sh || true\nEOF", "substituted"),
        ("ls; echo text > other", "substituted"),
        ("sh t/run.sh || exit 1", "not_flipped"),
    ],
)
def test_a_fix_that_only_resembles_the_patterns_is_judged_by_its_runs(replays, fix, verdict):
    assert attempts(replays, fix) == {fix: verdict}


@pytest.mark.parametrize(
    ("step", "removal", "repair"),
    [
        ("cd t && sh run.sh", "rm t/run.sh", "cd t && sed -i s/-f/-n/ run.sh"),
        ("cat t/run.sh > a.sh; sh a.sh", "rm -f a.sh", "> key; echo : > a.sh; rm a.sh"),
    ],
    ids=["in another folder", "written by the step"],
)
def test_what_failed_is_found_wherever_the_step_had_it(replays, step, removal, repair):
    document = fresh_shells(STEPS[0], (step, 1, "no key"))

    case = replays.case(document, 2, fix_commands=[removal, repair])

    assert [each.verdict for each in case.fix.attempts] == ["vacuous", "flipped"]


def test_a_pipe_is_unmasked_in_a_persistent_shell_too(replays):
    found = attempts(replays, "sh t/run.sh | cat", "ls | cat", layout=one_shell)

    assert list(found.values()) == ["masks-status", "substituted"]


def test_a_step_that_passes_on_any_second_run_does_not_excuse_a_mask(replays):
    step = "test -f seen || { touch seen; exit 1; }"
    fixes = [f"({step}) || true", f"({step}) | cat"]

    case = replays.case(fresh_shells((step, 1)), 1, fix_commands=fixes)

    assert [each.vacuous for each in case.fix.attempts] == ["masks-status"] * 2


@pytest.mark.parametrize(
    ("action", "output", "fix", "suspect"),
    [
        ("pytest", "FAILED tests/test_a.py::test_b", "git rm tests/test_a.py", True),
        ("make", '  File "/repo/pkg/a.py", line 3, in f', "rm -r pkg", True),
        ("make", '  File "/repo/pkg/a.py", line 3, in f', "rm -r pkg/__pycache__ b/a.py", False),
        ("python t.py", '  File "t.py", line 1, in test_user_exists', ": > t.py", True),
        ("sh t.sh", "t.sh: 1: cannot open nope: No such file", ": > t.sh", True),
        ("mkdir build", "mkdir: cannot create 'build': File exists", "rm -r build", False),
        ("python a.py x.lock", "FileExistsError: File exists: 'x.lock'", "rm x.lock", False),
        ("python a.py in.txt", "No such file or directory: 'in.txt'", "> in.txt", False),
    ],
)
def test_what_failed_is_the_code_that_ran_and_not_a_file_in_its_way(action, output, fix, suspect):
    assert bool(Fix(fix, Step(1, 1, action, 1, output)).endangered("/")) == suspect


@pytest.mark.parametrize("fix", ["'", "(" * 5000, "a \ud800 || ", "cat <<", "$()", "> ''", "rm ["])
def test_text_that_is_no_script_matches_no_pattern(fix):
    read = Fix(fix, Step(1, 1, "sh 'a\0.sh", 1))

    assert (read.vacuity(flipped=False), read.endangered("/")) == (None, [])
