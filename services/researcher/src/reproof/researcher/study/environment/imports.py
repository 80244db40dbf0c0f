"""Finds the packages and programs that a study's code uses, whether it lists them or not."""

import ast
import re
import sys
import warnings
from collections.abc import Mapping, Sequence

from reproof.researcher.study.contents.code import Script, StudyCode
from reproof.researcher.study.contents.files import stem_of, suffix_of, table_of
from reproof.researcher.study.environment.install_commands import (
    r_packages_installed,
    read_commands,
)
from reproof.researcher.study.environment.needs import Needs

_PACKAGE_OF_MODULE = {
    "Bio": "biopython",
    "IPython": "ipython",
    "PIL": "pillow",
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "community": "python-louvain",
    "cv2": "opencv-python-headless",
    "dateutil": "python-dateutil",
    "docx": "python-docx",
    "dotenv": "python-dotenv",
    "fitz": "pymupdf",
    "git": "gitpython",
    "imblearn": "imbalanced-learn",
    "mpl_toolkits": "matplotlib",
    "pkg_resources": "setuptools<81",
    "pptx": "python-pptx",
    "pylab": "matplotlib",
    "pywt": "pywavelets",
    "ruamel": "ruamel.yaml",
    "shapefile": "pyshp",
    "skbio": "scikit-bio",
    "skfuzzy": "scikit-fuzzy",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "skopt": "scikit-optimize",
    "sksurv": "scikit-survival",
    "umap": "umap-learn",
    "yaml": "pyyaml",
}
# Python's own modules, some of them from other versions, and those that no index has.
_NEVER_INSTALLED = sys.stdlib_module_names | {
    *("ConfigParser", "Queue", "StringIO", "Tkinter", "cPickle", "cStringIO", "urllib2"),
    *("urlparse", "distutils", "imp", "google", "matlab", "arcpy", "__main__"),
}
_IMPORT = re.compile(
    r"(?m)^[ \t]*(?:from +(\w+)[\w.]* +import\b|import +([\w., ]+?) *(?:[#;].*)?$)"
)
_DOCSTRING = re.compile(r'(?s)""".*?"""|\'\'\'.*?\'\'\'')
_R_USE = re.compile(
    r"""\b(?:library|require|requireNamespace)\(\s*["']?([\w.]+)["']?\s*(?:\)|,(?![^)]*character))"""
    r"|(?<![\w.:])([A-Za-z][\w.]+):::?[\w.]"
)
_MODULES_BY_USE = {
    r"(read|to)_excel|ExcelWriter|ExcelFile": ("openpyxl",),
    r"\.xls\b": ("xlrd",),
    r"(read|to)_hdf|HDFStore": ("tables",),
    r"(read|to)_(parquet|feather)": ("pyarrow",),
    r"to_latex|\.style\.": ("jinja2",),
    r"to_markdown": ("tabulate",),
    r"read_html": ("lxml",),
    r"\.write_image\(": ("kaleido",),
    r"%matplotlib|%pylab|\.(plot|hist)[(.]": ("matplotlib",),
}
_MODULES_BY_COMMAND = {
    r"jupyter[ -]nbconvert|-m nbconvert": ("nbconvert", "ipykernel"),
    r"jupyter[ -]execute(?!.*kernel_name=ir)|run-notebook python": ("ipykernel",),
    r"\bpapermill ": ("papermill", "ipykernel"),
    r"\bipython ": ("IPython",),
    r"\bsnakemake ": ("snakemake",),
    r"\bpytest\b": ("pytest",),
    r"\bscons\b": ("SCons",),
}
_TOOLS = {r"jupyter[ -]execute|run-notebook": "nbclient", r"\bdvc (repro|exp)": "dvc"}
_PROGRAMS = {
    r"\bmake ": "make",
    r"\bdvc (repro|exp)": "git",
    r"\bpandoc\b|rmarkdown::|\brender\(": "pandoc",
    r"\bquarto[ :]": "quarto",
}


def read_code(code: StudyCode, scripts: Sequence[Script], needs: Needs) -> None:
    """Add what these scripts use. Commands count as a shell script."""
    local = {stem_of(path) for path in code.scripts if suffix_of(path) == ".py"}
    local |= {part for path in code.scripts if path.endswith(".py") for part in path.split("/")}
    for script in scripts:
        if "python" in script.languages:
            _read_python(script, local, needs)
        if script.languages & {"r", "shell"}:
            _read_r(script, code.r_package, needs)
        if "shell" in script.languages:
            _add_modules(_MODULES_BY_COMMAND, script.text, needs)
            needs.tools |= {tool for use, tool in _TOOLS.items() if re.search(use, script.text)}
        if script.languages & {"r", "shell"}:
            needs.programs |= {p: p for use, p in _PROGRAMS.items() if re.search(use, script.text)}
        if suffix_of(script.path) == ".ipynb":
            _read_notebook(script, needs)
        elif suffix_of(script.path) == ".qmd" and script.languages == {"python"}:
            needs.modules |= {m: package_for(m) for m in ("ipykernel", "nbclient", "yaml")}


def package_for(module: str) -> str:
    return _PACKAGE_OF_MODULE.get(module, module)


def _read_python(script: Script, local: set[str], needs: Needs) -> None:
    for single, several in _IMPORT.findall(_DOCSTRING.sub("", script.text)):
        for module in [single] if single else re.findall(r"(?:^|,) *(\w+)", several):
            if module not in local and module not in _NEVER_INSTALLED and module[0].isalpha():
                needs.modules.setdefault(module, package_for(module))
    if "pandas" in needs.modules or suffix_of(script.path) == ".ipynb":
        _add_modules(_MODULES_BY_USE, script.text, needs)
    if suffix_of(script.path) in (".py", ".ipynb") and _is_python_2(script.text):
        needs.set_python("2.7")


def _is_python_2(text: str) -> bool:
    if not re.search(r"""(?m)^[ \t]*print +["'\w]""", text):
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(re.sub(r"(?m)^([ \t]*)[%!].*", r"\1pass", text))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return "Missing parentheses" in str(error)
    return False


def _read_r(script: Script, own: str | None, needs: Needs) -> None:
    if "r" not in script.languages and not re.search(r"\bRscript\b|\bR (-|CMD)", script.text):
        return
    needs.add_r("R")
    text = re.sub(r"(?m)\s#[^\n\"']*$", "", script.text)
    used = [loaded or qualified for loaded, qualified in _R_USE.findall(text)]
    # Every R has codetools except conda's, and knitr needs it for a cached chunk.
    used += ["rmarkdown", "codetools"] * (suffix_of(script.path) in (".rmd", ".qmd"))
    used += ["lmtest"] * ("modelsummary" in used)  # without it, a table silently lacks its F test
    used += ["svglite"] * bool("ggsave" in script.names and ".svg" in text)
    for name in (*used, *r_packages_installed(text)):
        if name != own:
            needs.add_r(name)


def _read_notebook(script: Script, needs: Needs) -> None:
    language = "r" if "r" in script.languages else "python"
    name = str(table_of(script.metadata.get("kernelspec")).get("name", ""))
    for kernel in (name, "ir" if language == "r" else "python3"):
        if re.fullmatch(r"\w[\w.-]*", kernel):
            needs.kernels[kernel.lower()] = language
    if language == "r":
        needs.add_r("IRkernel")
        return
    needs.modules.setdefault("ipykernel", "ipykernel")
    version = str(table_of(script.metadata.get("language_info")).get("version", ""))
    # PyCharm writes 2.7.6 into every notebook, whichever Python runs it.
    if not (version.startswith("2") and (name == "python3" or needs.oldest_python)):
        needs.set_python(version)
    read_commands("\n".join(re.findall(r"(?m)^\s*[!%].*pip.*", script.text)), needs)


def _add_modules(table: Mapping[str, Sequence[str]], text: str, needs: Needs) -> None:
    for use, modules in table.items():
        if re.search(use, text):
            needs.modules |= {module: package_for(module) for module in modules}
