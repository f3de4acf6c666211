"""Our part of the descriptions of a sweep's run and of its experiment, which the user edits too.

MLflow's editor saves a whole text, however old. So our part says nothing that can change: it has
only links and pictures. We write only when it is missing or names another run, and replace only
what is, to the letter, ours.
"""

import re
from collections.abc import Callable, Iterable

from dropedge_lab.lab.storage.dashboard import SWEEPS_VIEW, experiment_page, run_page
from dropedge_lab.lab.storage.pictures import STATE_PICTURE, TABLE_PICTURE

DESCRIPTION_TAG = "mlflow.note.content"
REPORT = "report.html"
# MLflow would cut a longer text, and the end is the user's.
_LONGEST = 8000
_ANY_ID = "ANYID"

# Version 0.2 kept its text itself in the description, between these comments.
_OLD_MARKER = (
    r"<!-- (?:(?:state|table|command), by dropedge-lab|end of (?:state|table|command)) -->"
)
_OLD_SECTION = r"(?s)<!-- (\w+), by dropedge-lab -->(.*?)<!-- end of \1 -->"
_OLD_NEWS = (
    r"\[The latest sweep\]\(#/experiments/\S+\) · "
    r"|\*\*Running:\*\* \d+/\d+ trainings done(, about [\d hmins]+ left)?\."
    r"|Training now:\n(\n    .* (seed|trial)=\d+ .*)+"
    r"|No winner has been rerun yet, so there is no table\."
)
_OLD_REST = "*From an earlier description, and not kept up to date:*"


def of_sweep(experiment_id: str, run_id: str) -> list[str]:
    report = run_page(experiment_id, run_id, REPORT)
    return [
        f"**[Open the report]({report})**",
        _picture(run_id, STATE_PICTURE),
        _picture(run_id, TABLE_PICTURE),
    ]


def of_experiment(experiment_id: str, run_id: str) -> list[str]:
    """`run_id` is its latest sweep's."""
    latest, every = run_page(experiment_id, run_id), experiment_page(experiment_id, SWEEPS_VIEW)
    return [f"[All sweeps]({every}) · [The latest]({latest}) {_picture(run_id, STATE_PICTURE)}"]


def with_ours(text: str, paragraphs: list[str]) -> str:
    """The description, with these paragraphs in place of any others of ours."""
    if paragraphs and all(each in text for each in paragraphs):
        return text
    for each in (*of_experiment(_ANY_ID, _ANY_ID), *of_sweep(_ANY_ID, _ANY_ID)):
        text = re.sub(re.escape(each).replace(_ANY_ID, r"\w+") + r"(\r?\n){0,2}", "", text)
    whole = "\n\n".join(filter(None, [*paragraphs, text]))
    return whole if len(whole) <= _LONGEST else text


def without_old_text(text: str, written: Callable[[], Iterable[str]]) -> str:
    """Take out version 0.2's comments, and the lines between them that it is known to have written.

    written: gives the texts that the ledger has. Any other line may be the user's, and stays.
    """
    if not re.search(_OLD_MARKER, text):
        return text
    known = {line for each in written() for line in each.splitlines() if line}

    def rest(section: re.Match[str]) -> str:
        lines = re.sub(_OLD_NEWS, "", section[2]).splitlines()
        kept = "\n".join(line for line in lines if line.replace("&emsp;", "") not in known)
        return f"{_OLD_REST}\n{kept}" if kept.strip() else ""

    text = re.sub(_OLD_MARKER, "", re.sub(_OLD_SECTION, rest, text))
    return re.sub(r"\n{3,}", "\n\n", text).strip("\n")


def _picture(run_id: str, path: str) -> str:
    return f"![](get-artifact?path={path}&run_uuid={run_id})"
