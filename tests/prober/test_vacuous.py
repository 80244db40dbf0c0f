from reproof.prober.vacuous import vacuous_tests

SOURCE, VERSION = "source text", "a version string"
PYTHON = """
import inspect, pathlib, numpy, pytest, calc
from importlib.metadata import version
from packaging.version import Version

TEXT = open(calc.__file__).read()
def body(): return inspect.getsource(calc.add)

def test_constant(): assert "+" in TEXT
def test_helper(): assert "+" in body()
def test_path(): assert "+" in pathlib.Path("src/calc.py").read_text()
def test_attribute(): assert calc.__version__ == "1"
class TestMetadata:
    def test_it(self): assert version("calc") == "1"

@pytest.mark.skipif(numpy.__version__ < "2", reason="old")
def test_behaviour(): assert calc.add(1, 2) == 3
def test_data(): assert calc.load(open("rows.csv")) and Version("1").major
def test_script(): subprocess.run(["python", "calc.py"], check=True)
"""
JAVASCRIPT = """
const { add } = require('../calc');
const pkg = require('../package.json');
const text = fs.readFileSync(path.join(__dirname, '../calc.js'), 'utf8');
describe('calc', () => {
  it('reads', () => { assert.match(text, /plus/) });
  it('prints', () => { assert.ok(add.toString().includes('+')) });
  it('is old', () => { assert.equal(pkg.version, '1.0.0') });
  it('adds', () => { const sum = add(1, 2); assert.equal(sum.toString(), parse('1.0').version) });
});
"""


def test_python_tests_that_read_source_or_a_version_are_told_from_the_others():
    expected = {
        **dict.fromkeys(["test_constant", "test_helper[1-a::b]", "test_path"], SOURCE),
        **dict.fromkeys(["test_attribute", "TestMetadata::test_it"], VERSION),
    }
    tests = [*expected, "test_behaviour", "test_data", "test_script"]
    assert vacuous_tests("t.py", PYTHON, tests, {"src/calc.py", "rows.csv"}) == expected


def test_javascript_tests_likewise():
    expected = {"calc > reads": SOURCE, "calc > prints": SOURCE, "calc > is old": VERSION}
    tests = [*expected, "calc > adds"]
    assert vacuous_tests("t.js", JAVASCRIPT, tests, {"calc.js"}) == expected


def test_a_test_that_cannot_be_found_answers_for_the_whole_file():
    assert vacuous_tests("t.py", PYTHON + "?", ["test_behaviour"], ()) == {"test_behaviour": SOURCE}
