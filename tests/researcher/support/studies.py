import io
import json
import shutil
import tarfile

from reproof.researcher.study.contents.code import StudyCode
from reproof.researcher.study.contents.files import StudyFiles
from reproof.researcher.study.options import RunOptions
from reproof.researcher.study.planning import choose_steps, plan_study
from reproof.shared.archives import archive_of
from tests.support.shared_data import ROOT

NORRIS = ROOT / "examples" / "norris"


def study(folder, script, claimed=None):
    """A folder that claims these metrics, and that has this as its reproduce.sh."""
    for name in ("code", "data", "results"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / "code/reproduce.sh").write_text(script)
    metrics = {"answer": 42} if claimed is None else claimed
    (folder / "results/metrics.json").write_text(json.dumps({"metrics": metrics}))
    return folder


def writes(**metrics):
    return f"echo '{json.dumps({'metrics': metrics})}' > results/metrics.json"


def altered_norris(folder):
    """One digit of the slope is changed, by ten times the tolerance."""
    shutil.copytree(NORRIS, folder)
    metrics = folder / "results/metrics.json"
    metrics.write_text(metrics.read_text().replace("1.00211", "1.00212"))
    return folder


def paper(body, preamble=r"\documentclass{reproof}"):
    return f"{preamble}\n\\begin{{document}}\n{body}\n\\end{{document}}\n"


def with_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def png(colour):
    from PIL import Image

    file = io.BytesIO()
    Image.new("RGB", (8, 8), colour).save(file, "PNG")
    return file.getvalue()


def code_of(files):
    """The code of a study that has these files, read from an archive in memory."""
    encoded = {n: c.encode() if isinstance(c, str) else c for n, c in files.items()}
    archive = tarfile.open(fileobj=archive_of(encoded))  # noqa: SIM115 - it is only memory
    return StudyCode(StudyFiles(None, {}, archive))


def planned(files, **flags):
    code, options = code_of(files), RunOptions(**flags)
    chosen = choose_steps(code, options, own_layout="code/reproduce.sh" in files)
    return plan_study(code, chosen, options, None, has_setup=False)


def notebook(source, printed=None, **metadata):
    output = {"output_type": "stream", "name": "stdout", "text": printed}
    cell = {"cell_type": "code", "source": source, "metadata": {}, "execution_count": 1}
    cells = [cell | {"outputs": [output] if printed else []}]
    return json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4})
