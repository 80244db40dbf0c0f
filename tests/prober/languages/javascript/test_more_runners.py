"""Mocha, AVA, tap, tape, uvu and old releases of Jest and Vitest, for real, on the same cases."""

import json
import re
from dataclasses import replace

import pytest

from reproof.prober.probe.verdict import why_unusable
from tests.prober.support.installed_sides import InstalledSides, installed_sides, statuses

pytestmark = pytest.mark.xdist_group("javascript-more-runners")

# Each defines `check(name, body)` and `skip(name, body)`. A body gets `same(a, b)`.
GLOBALS = """const same = require('assert').strictEqual;
    const check = (name, body) => it(name, async () => { await body(same); }), skip = it.skip;"""
PRELUDES = {
    "mocha": GLOBALS,
    "jest": GLOBALS,
    "vitest": f"import {{ it, describe, beforeEach, afterEach }} from 'vitest'; {GLOBALS}",
    "ava": """const test = require('ava'), skip = test.serial.skip;
        const check = (name, body) =>
          test.serial(name, async (t) => { await body((a, b) => t.is(a, b)); t.pass(); });""",
    "tap": """const tap = require('tap'), skip = (name) => tap.test(name, { skip: true });
        const check = (name, body) =>
          tap.test(name, async (t) => { await body((a, b) => t.equal(a, b)); t.pass('ran'); });""",
    "tape": """const test = require('tape'), skip = test.skip;
        const check = (name, body) => test(name, (t) => {
          const result = body((a, b) => t.equal(a, b));
          return result instanceof Promise ? result : t.end();
        });""",
    "uvu": """const { test } = require('uvu'), skip = test.skip;
        const check = (name, body) => test(name, () => body(require('uvu/assert').is));
        process.nextTick(test.run);""",
}
# These would run other files, or none, or stop at a failure. They also load `flag.js`.
SETTINGS = {
    "mocha": {
        ".mocharc.yml": "{spec: other.js, grep: other, bail: true, timeout: 1, require: ./flag.js}"
    },
    "jest": {"jest.config.js": "module.exports = { bail: 1, setupFiles: ['./flag.js'] };"},
    "vitest": {"vitest.config.mjs": "export default { test: { setupFiles: ['./flag.js'] } };"},
    "ava": {
        "ava.config.cjs": "module.exports ="
        " { files: ['other.js'], match: ['other'], failFast: true, require: ['./flag.js'] };"
    },
}
SCRIPTS = {
    "tap": "node -r ./flag.js node_modules/.bin/tap",
    "tape": "tape -r ./flag.js other.js",
    "uvu": "uvu -r ./flag.js",
}
RARER = (
    "mocha@6",
    "ava@6",
    "ava@3",
    "tap@14",
    "tap@21",
    "tape@5",
    "uvu@0.5",
    "jest@26",
    "vitest@0.28",
)
RELEASES = ["mocha@11", *(pytest.param(name, marks=pytest.mark.exhaustive) for name in RARER)]


@pytest.fixture(scope="module", params=RELEASES)
def project(request, tmp_path_factory, warm_cache):
    name, _, version = request.param.partition("@")
    script = f"TZ=Asia/Tokyo {SCRIPTS.get(name, name)}"
    base = {
        "package.json": json.dumps(
            {"scripts": {"test": script}, "devDependencies": {name: version}}
        ),
        "flag.js": "globalThis.configured = true;",
        "other.js": "throw new Error('ran');",
        "uses.js": "require('./gone');",
        "gone.js": "",
        **SETTINGS.get(name, {}),
    }
    home = tmp_path_factory.mktemp("home")
    with installed_sides(home, warm_cache, base, {"gone.js": None}, {"a.js": ""}) as installed:
        head = replace(installed.sides.head, deleted=("gone.js",))
        yield name, InstalledSides(installed.task, replace(installed.sides, head=head))


@pytest.fixture
def run(project):
    name, installed = project
    return lambda text: installed.run("deep/my probe.js", PRELUDES[name] + text)


@pytest.mark.exhaustive
def test_each_test_has_its_own_status_whatever_is_configured(run):
    ran = run("""
        check('failed: unequal', (same) => same(1, 2));
        check('failed: throws', () => { throw new Error('broken'); });
        check('failed: rejects', async () => { throw new Error('broken'); });
        check('failed: deleted module', () => require('../uses.js'));
        check('passed: waits', () => new Promise((done) => setTimeout(done, 20)));
        check('passed: configured', (same) => same(globalThis.configured, true));
        check('passed: time zone', (same) => same(new Date(0).getHours(), 9));
        check('error: no module', () => require('not-installed'));
        skip('skipped: it', () => {});
    """)
    found = statuses(ran)
    assert (len(found), found) == (9, {name: name.partition(":")[0] for name in found})
    assert why_unusable(ran) is None


@pytest.mark.parametrize(
    ("statement", "is_own"),
    [
        ("require('../uses.js')", True),
        ("require('../other.js')", True),
        ("require('absent')", False),
    ],
)
def test_a_load_error_is_the_projects_own_unless_a_dependency_is_missing(run, statement, is_own):
    ran = run(f"{statement}; check('it', () => {{}});")
    assert "did not load" in (why_unusable(ran) or ""), ran.outcome.text
    assert ran.report.load_error_is_own is is_own, ran.report


@pytest.mark.parametrize("code", [0, 1])
def test_leaving_the_process_is_no_result(run, code):
    ran = run(f"check('a', () => {{}}); check('b', () => {{ process.exit({code}); }});")
    # Node-tap reports the broken plan itself, and exits 1.
    reason = "exited early|disagrees with exit code"
    assert re.search(reason, why_unusable(ran) or ""), (ran.report, ran.outcome.text)


def test_an_unhandled_rejection_is_a_failure(project, run):
    ran = run("""
        check('first', () => {});
        check('it', async () => {
          Promise.reject(new Error('stray'));
          await new Promise((done) => setTimeout(done, 50));
        });
        check('last', () => {});
    """)
    assert why_unusable(ran) is None, (ran.report, ran.outcome.text)
    assert ("failed" in statuses(ran).values()) is (ran.outcome.exit_code == 1)
    assert ran.outcome.exit_code == 1 or project[0] == "mocha"  # Mocha 6 lets it pass


HOOKS = {
    "mocha": "describe('a', () => { HOOK(broken); check('it', () => {}); });",
    "ava": "test.HOOK(broken); check('it', () => {});",
    "uvu": "test.HOOK(broken); check('it', () => {});",
}
HOOKS |= dict.fromkeys(("jest", "vitest"), HOOKS["mocha"])


@pytest.mark.parametrize("hook", ["beforeEach", "afterEach"])
def test_a_broken_hook_is_not_the_tests_failure(project, run, hook):
    if project[0] not in HOOKS:
        pytest.skip("it reports no hooks")
    name = hook.replace("Each", ".each") if project[0] == "uvu" else hook
    broken = "const broken = () => { throw new Error('broken'); };"
    ran = run(broken + HOOKS[project[0]].replace("HOOK", name))
    assert set(statuses(ran).values()) == {"error"}
