"""Gives a study the fonts of Windows and macOS, with which most authors draw their figures.

A picture does not say which font it has, so only a run can show whether these fit. A font changes
no number and no curve, so choosing one by the outcome cannot make a wrong figure pass.
"""

import re
from dataclasses import replace

from reproof.researcher.study.environment.building import add_fonts
from reproof.researcher.study.runs.execution import Study
from reproof.shared.jobs.context.installs import InstallError
from reproof.shared.jobs.context.task_context import RequestT

# Seaborn's styles ask for Arial. So does R, but each system draws its letters differently anyway.
_ASKS_FOR_ONE = re.compile(
    r"(?i)seaborn|arial|times new roman|courier new|verdana|georgia|trebuchet|comic sans"
)
_NOTE = "Microsoft's core fonts, such as Arial, were added, because the figures have them."


def with_core_fonts(study: Study[RequestT], phase: str) -> Study[RequestT] | None:
    """Return None if the code would not use them, or if they cannot be installed."""
    scripts = study.code.scripts.values()
    if study.own_layout or not any(_ASKS_FOR_ONE.search(script.text) for script in scripts):
        return None
    try:
        environment = add_fonts(study.task, study.environment, phase)
    except InstallError:
        return None
    needs = replace(study.needs, notes=[*study.needs.notes, _NOTE])
    return replace(study, environment=environment, needs=needs)
