"""`dropedge-lab train`: one training; with `-m`, a grid or a search."""

from typing import Any

from dropedge_lab.cli.main import Call
from dropedge_lab.cli.output import Output
from dropedge_lab.cli.settings import refuse
from dropedge_lab.errors import check_count
from dropedge_lab.lab.config.arm import check_all_read, usual_table
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.config.schema import COMPARISONS
from dropedge_lab.remarks import say

_SWEEP_ONLY = "trials seeds repeats protocol search prune vary_split minutes cluster table"


def run(call: Call) -> int:
    if call.multirun:
        from dropedge_lab.cli.sweep import run_sweep

        return run_sweep(call, None)
    composer = Composer.create(call.config_dirs)
    values = composer.parse_fixed(call.arguments, "add -m to sweep over them")
    if (stop_after := values.pop("stop_after", None)) is not None:
        check_count("stop_after", stop_after)
    refuse(values, [*_SWEEP_ONLY.split(), *COMPARISONS], "applies to sweeps; add -m")
    return _train(composer, values, Output(composer.config(values), "train"), stop_after)


def _train(
    composer: Composer, values: dict[str, Any], output: Output, stop_after: int | None
) -> int:
    # Imported late, so that a misspelt setting is refused at once.
    from dropedge_lab.lab.runs.train import train_once
    from dropedge_lab.lab.sweep.cell import Cell
    from dropedge_lab.lab.sweep.ignored import note_ignored, without_ignored
    from dropedge_lab.lab.sweep.imbalance import collapse_warning
    from dropedge_lab.tasks.metrics import METRICS

    cell = Cell(composer, values, table=usual_table(values))
    check_all_read(composer, values, [cell.method])
    note_ignored([without_ignored(cell)])
    if cell.config.dry_run:
        cell.check()
        trial = cell.trial()
        settings = {"dataset": cell.names["dataset"], **cell.data_settings(), **trial.settings()}
        output.write_data(settings, list(settings.items()))
        return 0

    run_id, job, outcome = train_once(cell, stop_after)
    metrics, metric = outcome.metrics, cell.metric
    if outcome.diverged:
        say("The loss became non-finite; these are the scores of the best epoch before that.")
    if warning := collapse_warning(cell, metrics):
        say(warning)
    rows = [("run", job.name), ("run id", run_id)]
    for name, key in ({"accuracy": "acc"} | {metric: "score"}).items():
        scores = [(part, metrics.get(f"{part}_{key}")) for part in ("val", "test")]
        text = METRICS[name].text
        rows += [(f"{part} {name}", text(score, 2)) for part, score in scores if score is not None]
    rows.append(("best epoch", f"{metrics['best_epoch']} of {metrics['epochs']}"))
    rows.append(("seconds", f"{metrics['seconds']:.1f}"))
    data = {"run_id": run_id, "metric": metric, "test_acc": None, "test_score": None, **metrics}
    output.write_data(data | {"diverged": outcome.diverged}, rows)
    return 0
