"""What a sweep says before it trains: how much there is to do, and what it does again."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from dropedge_lab.lab.config.schema import Options
from dropedge_lab.lab.execution.hardware import Slot
from dropedge_lab.lab.sweep.catalogue import Catalogue
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.lab.sweep.study import Study
from dropedge_lab.records import NO_METHOD, NO_SEARCH, Plan
from dropedge_lab.remarks import say
from dropedge_lab.report.aggregate.rows import frozen
from dropedge_lab.report.aggregate.style import PLAIN

_MOST_NAMES = 4


def outline(
    name: str, studies: Sequence[Study], left: int, options: Options, slots: Sequence[Slot]
) -> str:
    running = [study for study in studies if not study.cell.skipped]
    cells = len({id(study.cell.shared) for study in running})
    reused = sum(study.reused for study in studies)
    devices = ", ".join(dict.fromkeys(slot.device for slot in slots))
    where = options.cluster or f"workers {len(slots)} on {devices}"
    text = f"{name}: cells {cells}, trainings to do {left}, done before {reused}; {where}."
    if short := sorted(
        {s.cell.method for s in running if s.cell.tuned and s.trials < options.trials}
    ):
        text += f"\nFewer trials, having tried every setting there is: {', '.join(short)}."
    searches = len({study.repeat for study in studies})
    if searches < options.repeats and any(study.trials for study in studies):
        text += f"\nEach repeat needs a seed of its own, so this is repeats={searches}."
    for cell in {s.cell.graph.name: s.cell for s in running if s.cell.takes_all_splits}.values():
        if cell.tuned and searches < (count := cell.graph.split.count):
            text += (
                f"\nEach search has a split of its own, so this uses {searches} of the {count} "
                f"splits of {cell.graph.name}; repeats={count} uses all."
            )
    firsts = {study.definition.key for study in studies if study.reused and not study.repeat}
    repeated = {study.definition.key for study in studies if study.reused and study.repeat}
    if searches > 1 and firsts - repeated:
        text += f"\nA stored search is the first of {searches}, with its share of the seeds."
    return text


def note_restarts(studies: Sequence[Study], catalogue: Catalogue, plans: Sequence[Plan]) -> None:
    """Say which stored studies are trained again, and why. `plans` are the experiment's."""
    earlier = defaultdict(set)
    for plan in plans:
        earlier[_spot(plan)].add(plan.first_study)
    causes, assumed = defaultdict(list), 0
    for study in (each for each in studies if not (each.repeat or each.cell.skipped)):
        if stored := catalogue.stored(study.key):
            assumed += not stored.knows_space
            continue
        # Only a search takes another's place in a table; plain runs stand side by side.
        replaced = earlier[_spot(study.plans()[0])] if study.protocol != NO_SEARCH else ()
        if why := catalogue.why_again(study.definition, study.cell, replaced):
            causes[why].append(cell_name(study.cell, study.cell.method))
    for why, names in causes.items():
        more = f" and {len(names) - _MOST_NAMES} more" * (len(names) > _MOST_NAMES)
        say(f"Training {', '.join(names[:_MOST_NAMES])}{more} again, since {why}.")
    if causes:
        say(
            "The earlier runs stay in the store and still predict, but a new search takes their "
            "place in the table; another name=… keeps both tables."
        )
    if assumed:
        say(
            f"Going on with {assumed} stored searches that did not record their space. All their "
            "trials lie in this one; if you have widened it, add fresh=true."
        )


def _spot(plan: Plan) -> Hashable:
    return plan.dataset, plan.split, plan.model, plan.depth, plan.method, frozen(plan.axes)


def cell_name(cell: Cell, method: str = NO_METHOD) -> str:
    """Such as `gcn_b-4 with dropedge on cora`."""
    if cell.is_candidate:
        return f"{cell.title} on {cell.graph.name}"
    model = PLAIN.labelled(f"{cell.names['model']}-{cell.config.depth}", cell.axes)
    arm = f" with {method}" * (method != NO_METHOD)
    return f"{model}{arm} on {cell.graph.name}"
