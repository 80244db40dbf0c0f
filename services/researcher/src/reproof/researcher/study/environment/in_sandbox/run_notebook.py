"""Runs a notebook in place: `run-notebook KERNEL FILE`. An empty kernel means the notebook's own.

`jupyter execute` saves nothing if a cell fails. This saves the outputs of the cells before it.
"""

import sys
from importlib import import_module


def main(kernel: str, path: str) -> None:
    nbclient, nbformat = import_module("nbclient"), import_module("nbformat")
    notebook = nbformat.read(path, as_version=4)
    try:
        nbclient.NotebookClient(notebook, kernel_name=kernel).execute()
    except nbclient.exceptions.CellExecutionError as error:
        sys.exit(str(error))
    finally:
        nbformat.write(notebook, path)


if __name__ == "__main__":
    main(*sys.argv[1:])
