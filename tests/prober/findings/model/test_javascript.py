"""The model path on TypeScript and JavaScript projects, with scripted replies."""

import json

import pytest

from tests.prober.support.repositories import git, repository, write
from tests.support.stand_ins.model_server import MODEL, Says

FILLER = "".join(f"// filler {number}\n" for number in range(10))
TYPED = "export const total = (p: number[]): number => %s.reduce((a, b) => a + b, 0);\n"
PLAIN = "exports.total = (p) => %s.reduce((a, b) => a + b, 0);\n"
NODE = "import test from 'node:test';\n"
CHECK = "test('total', () => { if (total([2, 2]) !== %d) throw new Error('wrong'); });\n"
IMPORT = "import { total } from '../src/cart';\n"
REQUIRE = "const { total } = require('../src/cart');\n"
# The runner, the test script, the development dependencies, the suffix, and a test's first lines.
PROJECTS = {
    "vitest": (
        "Vitest",
        "vitest",
        {"vitest": "4"},
        "ts",
        f"import {{ test }} from 'vitest';{IMPORT}",
    ),
    "tsx": ("node --test", "node --import tsx --test", {"tsx": "4"}, "ts", NODE + IMPORT),
    "jest": ("Jest", "jest", {"jest": "30"}, "js", REQUIRE),
    "node": (
        "node --test",
        "node --test",
        {},
        "js",
        f"const test = require('node:test');{REQUIRE}",
    ),
}


@pytest.mark.parametrize(
    "project",
    ["node", *(pytest.param(p, marks=pytest.mark.exhaustive) for p in ("vitest", "tsx", "jest"))],
)
def test_a_claim_is_probed_repaired_and_narrowed(warm_reproof, model_server, tmp_path, project):
    runner, script, tools, suffix, start = PROJECTS[project]
    code, file = TYPED if suffix == "ts" else PLAIN, f"src/cart.{suffix}"
    manifest = {"scripts": {"test": script}, "devDependencies": tools}
    base = {
        "package.json": json.dumps(manifest),
        file: f"// old\n{FILLER}{code % 'p'}",
        f"test/cart.test.{suffix}": f"{start}// the example\n",
    }
    head = {file: f"// new\n{FILLER}{code % '[...new Set(p)]'}"}
    repo = write(repository(tmp_path / "repo", base=base), head)
    claims = write(tmp_path, {"c": json.dumps([{"file": file, "line": 1, "message": "m"}])}) / "c"
    drafts = f"{start}require('/opt/x');", start + CHECK % 4
    model_server.script = [Says({"test_file": text}) for text in drafts]

    flags = f"--findings={claims}", f"--model={MODEL}", f"--out={tmp_path / 'out'}"
    (row,) = warm_reproof.json("probe", repo, *flags, "--narrow-seconds=600")["findings"]

    assert (row["verdict"], row["runner"], row["repairs"]) == ("reproduced", runner, 1), row
    assert [(hunk["file"], hunk["line"]) for hunk in row["cause"]["hunks"]] == [(file, 12)]
    brief = model_server.requests[0]["messages"][0]["content"]
    assert "// the example" in brief
    assert f"{runner} runs it" in brief
    git(repo, "apply", tmp_path / "out/patches/given-1.patch")
    assert (repo / f"test/reproof-cart_given_1.test.{suffix}").read_text() == drafts[1]


@pytest.mark.exhaustive
def test_the_budget_names_an_intent_that_it_left(warm_reproof, model_server, tmp_path):
    repo = repository(tmp_path / "repo", base={"src/cart.js": PLAIN % "p"})
    write(repo, {"src/cart.js": PLAIN % "[...new Set(p)]"})
    write(tmp_path, {"c": '[{"file": "src/cart.js", "message": "m"}]', "text": "Tidy up"})
    costly = Says({"test_file": PROJECTS["node"][-1] + CHECK % 4})
    costly.usage = {"output_tokens": 16_000}
    model_server.script = [costly]

    flags = "--findings=c", "--description=text", f"--model={MODEL}", "--budget=0.16"
    ran = warm_reproof.run("probe", repo, *flags, cwd=tmp_path, status=1)

    assert "the budget ran out before these were done: the intent of given-1" in ran.stdout
    assert "reproduced  1 proven finding" in ran.stdout
