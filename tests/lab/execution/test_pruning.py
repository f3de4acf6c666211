from dataclasses import replace

import numpy as np
import pytest

from dropedge_lab import Epoch
from dropedge_lab.lab.execution.pruning import PruningCallback, checkpoints, progress

EPOCHS = 400


def curve(top, start, rise, creep=0.0):
    """Flat at 30% until `start`, then up to `top` in `rise` epochs. The loss creeps meanwhile."""
    index = np.arange(EPOCHS)
    scores = np.interp(index, [start, start + rise], [0.3, top])
    losses = 2.2 - scores - creep * np.minimum(index, start)
    return [Epoch(i, 0, losses[i], scores[i], scores[i]) for i in index]


def reached(epochs, pruned=False):
    return progress([epoch.val_score for epoch in epochs], checkpoints(EPOCHS), pruned=pruned)


def epochs_run(epochs, earlier, chance=0.3):
    pruner = PruningCallback(earlier, EPOCHS, checkpoints(EPOCHS), chance)
    done = next((epoch.index + 1 for epoch in epochs if pruner(epoch)), EPOCHS)
    assert pruner.pruned == (done < EPOCHS)
    return done


FAST = reached(curve(0.85, 0, 15))


@pytest.mark.parametrize("start", [0, 30, 100])
def test_a_slow_starter_that_ends_better_beats_a_fast_one(start):
    assert epochs_run(curve(0.88, start, 100, creep=5e-4), [FAST] * 5) == EPOCHS


@pytest.mark.parametrize(
    ("trial", "stopped"),
    [
        (curve(0.8, 0, 15), 40),  # Fast, and stuck lower.
        (curve(0.8, 0, 100), 160),  # Slow, and stuck lower.
        (curve(0.3, 0, 1), 40),  # Collapsed.
        (curve(0.9, 390, 10, creep=5e-4), 140),  # Its grace runs out.
    ],
)
def test_a_trial_that_would_not_catch_the_leader_is_stopped(trial, stopped):
    assert epochs_run(trial, [FAST]) == stopped


@pytest.mark.parametrize(
    ("trial", "decay", "chance", "stopped"),
    [
        (curve(0.88, 80, 20), 0.99, 0.3, EPOCHS),  # As with batch normalisation.
        (curve(0.88, 80, 20), 1.0, 0.3, 40),
        (curve(0.3, 0, 1), 1.0, 0.3, 40),  # Collapsed.
        (curve(0.3, 0, 1), 0.99, 0.3, 140),  # Its grace runs out.
        (curve(0.8, 0, 15), 0.99, 0.3, 40),  # Overfitting.
    ],
)
def test_a_trial_at_chance_is_spared_while_its_training_loss_falls(trial, decay, chance, stopped):
    epochs = [replace(epoch, train_loss=decay**epoch.index) for epoch in trial]
    assert epochs_run(epochs, [FAST], chance) == stopped


def test_a_trial_needs_a_better_earlier_one_to_be_stopped():
    trial = curve(0.85, 0, 15)
    for earlier in ([], [[]], [FAST], [reached(curve(0.5, 0, 15)[:60], pruned=True)]):
        assert epochs_run(trial, earlier) == EPOCHS


def test_one_that_ran_out_of_patience_still_sets_the_bar():
    leader = curve(0.85, 0, 15)[:50]
    assert reached(leader) == FAST
    assert len(reached(leader, pruned=True)) == 2


@pytest.mark.parametrize("epochs", [1, 2, 7, 400])
def test_no_trial_is_judged_at_its_last_epoch(epochs):
    assert all(0 < end < epochs for end in checkpoints(epochs))


def test_no_trial_is_stopped_during_its_warm_up():
    def stopped(warmup):
        pruner = PruningCallback([FAST], EPOCHS, checkpoints(EPOCHS), 0.1, warmup)
        return next(epoch.index + 1 for epoch in curve(0.5, 0, 15) if pruner(epoch))

    assert stopped(0) < EPOCHS // 2 < stopped(EPOCHS // 2)
