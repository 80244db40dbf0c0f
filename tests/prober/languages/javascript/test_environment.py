"""Real installs, of the smallest packages that will do."""

import gzip
import json
import socket
from functools import partial

import pytest

from reproof.prober.execution.sides import SideError
from reproof.prober.probe.verdict import why_unusable
from reproof.shared.archives import archive_of
from tests.prober.support.installed_sides import installed_sides, statuses

exhaustive = pytest.mark.exhaustive
ANSWER = "module.exports = {};".format
PASSED, FAILED = {"it": "passed"}, {"it": "failed"}


def manifest(**fields):
    return json.dumps(fields)


def probe(expression):
    return f"require('node:test')('it', () => require('node:assert').equal({expression}, 1));"


def both(installed, path, text):
    runs = [installed.run(path, text, side) for side in ("base", "head")]
    assert [*map(why_unusable, runs)] == [None, None], [ran.outcome.text for ran in runs]
    return [*map(statuses, runs)]


def written_lock(installed, name):
    with installed.task.sandboxes.open(installed.sides.base.environment, "read") as session:
        return session.read(f"/project/{name}", 1 << 20)


@pytest.fixture
def prepared(tmp_path, warm_cache):
    return partial(installed_sides, tmp_path / "home", warm_cache, probes={"p.js": ""})


@pytest.mark.parametrize(
    ("manager", "lock"),
    [
        ("npm@11.0.0", "package-lock.json"),
        pytest.param("pnpm@10.18.0", "pnpm-lock.yaml", marks=exhaustive),
        pytest.param("yarn@1.22.22", "yarn.lock", marks=exhaustive),
        pytest.param("yarn@4.9.2", "yarn.lock", marks=exhaustive),
    ],
)
@pytest.mark.exhaustive
def test_a_workspace_has_each_sides_own_code_and_its_dependencies_are_cached(
    prepared, manager, lock
):
    sibling = "*" if manager.startswith(("npm", "yarn@1")) else "workspace:*"
    top = manifest(private=True, workspaces=["packages/*"], packageManager=manager)
    base = {
        "package.json": f"{top}\r\n".encode("utf-8-sig"),
        "pnpm-workspace.yaml": "packages: ['packages/*']" if "pnpm" in manager else None,
        "packages/a/package.json": manifest(name="@x/a", version="1.0.0", dependencies={"ms": "2"}),
        "packages/a/index.js": ANSWER("require('ms')('1ms')"),
        "packages/b/package.json": manifest(
            name="b", version="1.0.0", dependencies={"@x/a": sibling}
        ),
    }
    base["packages/unused/package.json"] = manifest(name="c", dependencies={"x": "file:absent"})
    prepared = partial(prepared, probes={"packages/b/p.js": ""})
    with prepared(base, {"packages/a/index.js": ANSWER(2)}) as installed:
        assert both(installed, "packages/b/p.js", probe("require('@x/a')")) == [PASSED, FAILED]
        assert installed.sides.head.environment.modules == {"ms@2.1.3"}
        assert written_lock(installed, lock)
    with prepared(base | {"packages/a/index.js": ANSWER(3)}, {"README": ""}) as installed:
        assert set(installed.built) <= {"base.sources", "head.sources"}


@pytest.mark.parametrize(
    ("manager", "lock"),
    [
        ("npm@11.0.0", "package-lock.json"),
        pytest.param("pnpm@10.18.0", "pnpm-lock.yaml", marks=exhaustive),
    ],
)
@pytest.mark.exhaustive
def test_without_a_lock_only_an_edited_range_gets_a_new_release(prepared, manager, lock):
    # The base's exact `ms` stands for time passing: `debug` also allows a newer one.
    wanting = partial(manifest, packageManager=manager)
    base = {
        "package.json": wanting(dependencies={"debug": "4.1.1", "ms": "2.1.1", "isarray": "2.0.1"})
    }
    head = {"package.json": wanting(dependencies={"debug": "4.1.1", "isarray": "^2.0.1"})}
    with prepared(base, head) as installed:
        assert installed.sides.notes == ("The sides' dependencies differ: isarray 2.0.1 → 2.0.5.",)
        locked = {"package.json": wanting(dependencies={"debug": "4.1.1"})}
        locked[lock] = written_lock(installed, lock)
    with prepared(locked, {}) as installed:
        assert installed.sides.head.environment.modules == {"debug@4.1.1", "ms@2.1.1"}


@exhaustive
def test_both_sides_fall_back_to_runtime_dependencies_and_say_so(prepared):
    wanting = partial(manifest, dependencies={"ms": "2.1.1"})
    base = {"package.json": wanting(devDependencies={"isarray": "2.0.5"})}
    head = {"package.json": wanting(devDependencies={"tool": "file:absent.tgz"})}
    with prepared(base, head, probes={"p.js": "require('isarray'), require('tool')"}) as installed:
        (note,) = installed.sides.notes
        assert note.startswith("Both sides have only their runtime dependencies. The head's")
        assert installed.sides.base.environment.modules == {"ms@2.1.1"}


@exhaustive
def test_only_the_development_dependency_that_does_not_exist_is_lost(prepared):
    base = {"package.json": manifest(devDependencies={"isarray": "2.0.5", "ms": "99.0.0"})}
    with prepared(base, {}, probes={"p.js": "require('isarray'), require('ms')"}) as installed:
        (note,) = installed.sides.notes
        assert note == "Both sides go without ms, which could not be fetched."
        assert installed.sides.base.environment.modules == {"isarray@2.0.5"}


def tarball(name, script):
    files = {"package.json": manifest(name=name, version="1.0.0", scripts={"install": script})}
    archive = archive_of({f"package/{path}": text.encode() for path, text in files.items()})
    return gzip.compress(archive.read(), mtime=0)


@exhaustive
@pytest.mark.parametrize("manager", ["npm@11.0.0", "pnpm@9.15.2", "yarn@1.22.22", "yarn@4.9.2"])
def test_an_install_script_that_fails_loses_only_its_own_package(prepared, manager):
    tools = {"browser": "file:./browser.tgz", "native": "file:./native.tgz"}
    base = {
        "package.json": manifest(packageManager=manager, devDependencies=tools),
        "browser.tgz": tarball("browser", "exit 1"),
        "native.tgz": tarball("native", "node -p \"'module.exports = 1'\" > index.js"),
    }
    with prepared(base, {}, probes={"p.js": "require('browser'), require('native')"}) as installed:
        assert installed.sides.notes == ("browser is left out, because its install script failed.",)
        assert statuses(installed.run("p.js", probe("require('native')"))) == PASSED


@exhaustive
def test_a_lock_files_downloads_come_from_the_configured_registry(prepared):
    lock = '# yarn lockfile v1\n\nms@^2.1.1:\n  version "2.1.1"\n'
    lock += '  resolved "http://127.0.0.1:PORT/ms/-/ms-2.1.1.tgz"\n'
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        base = {
            "package.json": manifest(dependencies={"ms": "^2.1.1"}),
            "yarn.lock": lock.replace("PORT", str(closed.getsockname()[1])),
        }
        with prepared(base, {}) as installed:
            assert installed.sides.head.environment.modules == {"ms@2.1.1"}


@exhaustive
@pytest.mark.parametrize(("pin", "runs_node_test"), [("16", False), ("22", True)])
def test_both_sides_run_on_the_node_that_the_head_pins(prepared, pin, runs_node_test):
    base = {"package.json": manifest(devDependencies={"mocha": "10"}), ".nvmrc": "18"}
    check = f"require('assert').match(process.version, /^v{pin}/)"
    with prepared(base, {".nvmrc": pin}) as installed:
        assert both(installed, "p.js", f"it('it', () => {check})") == [PASSED, PASSED]
        ran = installed.run("p.js", probe(f"+process.version.startsWith('v{pin}')"))
        assert statuses(ran) == (PASSED if runs_node_test else FAILED)


BUILT = {
    "package.json": manifest(
        name="calc", main="dist/index.js", scripts={"build": "cp src/* dist/ && test ! -e stop"}
    ),
    "src/index.js": ANSWER(1),
    "dist/index.js": ANSWER("'stale'"),
}


def test_an_entry_point_is_built_from_each_side_and_again_after_an_edit(prepared):
    text = probe("require('calc')")
    with prepared(BUILT, {"src/index.js": ANSWER(2)}) as installed:
        assert both(installed, "p.js", text) == [PASSED, FAILED]
        with installed.session() as run:
            assert statuses(run("p.js", text, {"src/index.js": ANSWER(1)})) == PASSED


@pytest.mark.exhaustive
def test_a_failed_build_leaves_no_product_on_either_side(prepared):
    with prepared(BUILT, {"src/index.js": ANSWER(2), "stop": ""}) as installed:
        assert "Neither side is built" in installed.sides.notes[0]
        for side in ("base", "head"):
            assert statuses(installed.run("p.js", probe("require('./')"), side)) == {"it": "error"}


def test_a_published_copy_of_the_project_is_not_taken_for_it(prepared):
    base = {"package.json": manifest(name="ms", dependencies={"ms": "2.1.1"}), "index.js": ""}
    with prepared(base, {}) as installed:
        ran = installed.run("p.js", probe("require('ms')('1ms')"))
        assert "ms from /project/node_modules/ms" in why_unusable(ran)


def test_a_broken_manifest_is_named(prepared):
    with (
        pytest.raises(SideError, match=r"head's project .* package\.json is not valid JSON"),
        prepared({}, {"package.json": "{"}),
    ):
        pass


@exhaustive
def test_a_package_below_the_top_gets_its_loader_set_up_and_postinstall(prepared):
    scripts = {"test": "node --import tsx --test", "postinstall": "cp ../made.ts ."}
    tools = {"tsx": "4", "linter": "file:absent.tgz"}
    base = {
        "web/package.json": manifest(scripts=scripts, devDependencies=tools),
        "web/a.ts": "export { made } from './made'; export enum A { B = 1 }",
    }
    head = {"web/a.ts": base["web/a.ts"].replace("1", "2")}
    text = "import { A, made } from './a'; " + probe("(A.B as number) * made")
    setup = ["echo 'export const made = 1' > made.ts"]
    with prepared(base, head, probes={"web/p.ts": text}, setup=setup) as installed:
        assert both(installed, "web/p.ts", text) == [PASSED, FAILED]
        assert "runtime dependencies, their test runner" in installed.sides.notes[0]


@exhaustive
@pytest.mark.parametrize("manager", ["npm@11.0.0", "pnpm@10.18.0"])
def test_a_runner_that_a_probe_imports_is_installed_if_the_project_lacks_it(prepared, manager):
    check = "test('it', () => expect(require('./a.js')).toBe(1));"
    probes = {
        "v.ts": f"import {{ test, expect }} from 'vitest'; {check}",
        "j.js": f"const {{ test, expect }} = require('@jest/globals'); {check}",
    }
    base = {"package.json": manifest(packageManager=manager), "a.js": ANSWER(1)}
    with prepared(base, {"a.js": ANSWER(2)}, probes=probes) as installed:
        for path, text in probes.items():
            assert both(installed, path, text) == [PASSED, FAILED]


def test_a_node_test_probe_loads_typescript_in_a_project_that_has_no_loader(prepared):
    base = {"src/a.ts": "export { A } from './b.js';", "src/b.ts": "export enum A { B = 1 }"}
    text = "import test from 'node:test'; import assert from 'node:assert';"
    text += "import * as a from './src/a.ts';"
    text += "test('it', () => assert.equal((a.default ?? a).A.B, 1));"
    with prepared(base, {"src/b.ts": "export enum A { B = 2 }"}) as installed:
        assert both(installed, "p.mjs", text) == [PASSED, FAILED]
