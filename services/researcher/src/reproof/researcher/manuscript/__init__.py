"""What the platform checks in a paper: its numbers, its build and its citations.

Each piece takes a study's files as a mapping from a relative path, such as `manuscript/main.tex`.
"""

from importlib.resources import files

CLASS_FILE = "manuscript/reproof.cls"
# Under code/, because a re-execution gets nothing else but data/.
STYLE_FILE = "code/reproof.mplstyle"


def templates() -> dict[str, bytes]:
    """Our LaTeX class and plot style, by their paths in a workspace.

    `\\documentclass{reproof}` loads amsmath, amssymb, booktabs, caption, graphicx, hyperref,
    natbib and the metric macros, sets the bibliography style, and looks for figures in
    `results/figures/` too. Plots use `plt.style.use("code/reproof.mplstyle")`.
    """
    styles = files(__package__) / "styles"
    return {
        path: (styles / path.partition("/")[2]).read_bytes() for path in (CLASS_FILE, STYLE_FILE)
    }
