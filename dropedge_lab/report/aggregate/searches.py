"""Rows of searched cells: the reruns of each arm's current winner, and never its trials."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from dropedge_lab.records import CONFIRM, FAILED, NO_METHOD, SEARCH, Place, Plan, Record
from dropedge_lab.report.aggregate.rows import (
    DROPPED,
    NOT_RUN,
    OK,
    PARTIAL,
    SKIPPED,
    Row,
    frozen,
    original_of,
    position,
    tally,
)


def searched_rows(records: Sequence[Record], plans: Sequence[Plan]) -> list[Row]:
    """One row for each arm's latest plan. Both arguments are in order of time."""
    trials: dict[Hashable, list[Record]] = defaultdict(list)
    reruns: dict[Hashable, list[Record]] = defaultdict(list)
    for record in records:
        if record.stage == SEARCH:
            trials[_cell(record), record.study].append(record)
        elif record.stage == CONFIRM:
            reruns[_arm(record), record.study, record.winner].append(record)

    # Reruns that come with no plan, as from an exported file, stand for their own.
    implied = sorted((runs[-1] for runs in reruns.values()), key=lambda run: run.time)
    history: dict[Hashable, list[Plan]] = defaultdict(list)
    latest: dict[Hashable, dict[int, Plan]] = defaultdict(dict)
    winners: dict[Hashable, str] = {}
    for plan in [*map(_implied_plan, implied), *plans]:
        history[_arm(plan)].append(plan)
        latest[_arm(plan), plan.first_study][plan.repeat] = plan
        if plan.winner:
            winners[_arm(plan), plan.study] = plan.winner

    def search_row(plan: Plan) -> Row:
        # While a search is being extended, its last winner stands.
        winner = winners.get((_arm(plan), plan.study), "")
        runs, seeds = reruns[_arm(plan), plan.study, winner], {*plan.own_seeds}
        own = [run for run in runs if run.seed in seeds or not seeds]
        return _row(plan, winner, trials[_cell(plan), plan.study], own)

    def arm_row(plan: Plan) -> Row:
        repeats = sorted(latest[_arm(plan), plan.first_study].items())
        # Leave out searches planned with another `repeats`: they were given other seeds.
        kept = (each for _, each in repeats if each.repeats == plan.repeats)
        return _joined([search_row(replace(each, setup=plan.setup)) for each in kept])

    def current(plans: list[Plan]) -> Plan:
        """A result from other settings stands until the new ones have something to show."""
        last = plans[-1]
        earlier = {plan.first_study: plan for plan in plans if plan.setup not in ("", last.setup)}
        if not earlier or arm_row(last).status != NOT_RUN:
            return last
        finished = (plan for plan in earlier.values() if arm_row(plan).n)
        return max(finished, key=lambda plan: plan.time, default=last)

    return [arm_row(plan) for plan in _label_setups([*map(current, history.values())])]


def _row(plan: Plan, winner: str, trials: list[Record], reruns: list[Record]) -> Row:
    state = tally(reruns, plan.seeds)
    if plan.skipped:
        state = {"status": SKIPPED}
    elif plan.dropped:
        state = {"status": DROPPED, "reason": plan.dropped}
    elif not reruns and trials and all(trial.status == FAILED for trial in trials):
        state = {"status": FAILED, "reason": f"every trial failed: {trials[0].reason}"}
    elif state["status"] == OK and winner != plan.winner and len(trials) < plan.trials:
        state["status"] = PARTIAL
    sample = trials[0] if trials else min(reruns, key=lambda run: run.seed, default=None)
    return Row(
        **position(plan),
        **state,
        axes={**plan.axes, "setup": plan.setup} if plan.setup else plan.axes,
        method=plan.method,
        beside=plan.beside,
        study=plan.study,
        repeat=plan.repeat,
        winner=winner,
        time=max([plan.time, *(run.time for run in reruns)]),
        drop_rate=reruns[0].drop_rate if reruns else None,
        search=tuple(trials),
        budget=plan.trials if plan.winner else 0,
        data_hash=sample.data_hash if sample else "",
        command=plan.command,
    )


def _joined(parts: list[Row]) -> Row:
    """One row for the searches of one arm."""
    first = next((part for part in parts if part.n), parts[0])
    if len(parts) == 1:
        return first
    state = tally((run for part in parts for run in (*part.runs, *part.failures)), 0)
    runs = state["runs"]
    statuses = {part.status for part in parts}
    mixed = PARTIAL if runs else NOT_RUN
    reason = first.reason if len(statuses) == 1 and not runs else _first_reason(parts)
    return replace(
        first,
        study=first.first_study,
        repeat=0,
        status=first.status if len(statuses) == 1 else mixed,
        reason=state["reason"] or reason,
        drop_rate=first.drop_rate if len({run.drop_rate for run in runs}) == 1 else None,
        runs=runs,
        failures=state["failures"],
        search=tuple(trial for part in parts for trial in part.search),
        time=max(part.time for part in parts),
        data_hash=max(part.data_hash for part in parts),
        parts=tuple(parts),
    )


def _first_reason(parts: list[Row]) -> str:
    for number, part in enumerate(parts, 1):
        if part.reason:
            cause = "dropped from the race at " * (part.status == DROPPED) + part.reason
            return f"in search {number} of {len(parts)}, {cause}"
    return ""


def _label_setups(plans: list[Plan]) -> list[Plan]:
    """Blank each backbone's latest setup, and name its others `earlier-1`, `earlier-2`…

    Searched depths and depths that run a recipe are labelled apart, so neither outdates the other.
    A method is labelled with its original arm, whatever axes and trials it has of its own.
    """
    originals: dict[Hashable, list[Plan]] = defaultdict(list)
    for plan in plans:
        if plan.method == NO_METHOD:
            originals[*position(plan).values()].append(plan)
    setups: dict[Hashable, dict[str, str]] = defaultdict(dict)
    labelled = []
    for plan in sorted(plans, key=lambda each: -each.time):
        nearby = [] if plan.method == NO_METHOD else originals[*position(plan).values()]
        anchor = original_of(plan, nearby) or plan
        labels = setups[_cell(replace(anchor, depth=0)), anchor.beside, anchor.trials > 0]
        if not plan.skipped:
            labels.setdefault(plan.setup, f"earlier-{len(labels)}" if labels else "")
        labelled.append(replace(plan, setup="" if plan.skipped else labels[plan.setup]))
    return labelled


def _implied_plan(run: Record) -> Plan:
    return Plan(
        **position(run),
        axes=run.axes,
        method=run.method,
        beside=run.beside,
        study=run.study,
        repeat=run.repeat,
        repeats=0,
        winner=run.winner,
        time=run.time,
    )


def _cell(place: Place) -> Hashable:
    return *position(place).values(), frozen(place.axes)


def _arm(place: Place) -> Hashable:
    return _cell(place), place.method, place.beside
