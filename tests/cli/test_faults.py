"""What the commands do about a model that misbehaves, or a GPU that cannot start."""

import signal

import pytest
import torch

from tests.lab.harness import TOY, mlflow_runs, planned

MOODY = [*TOY, "model=moody"]


@pytest.fixture
def broken_gpu(monkeypatch):
    """The command counts a card that no process can start, as with a driver that is too old."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "99")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)


@pytest.mark.slow
def test_train_obeys_its_time_limit_and_records_the_failure(cli, store):
    words = ["model.mood=frozen", "trial_minutes=0.005", f"store={store}"]
    status, output, error = cli("train", *MOODY, *words)
    assert (status, output, "ran past trial_minutes=0.005" in error) == (1, "", True)
    assert [run.info.status for run in mlflow_runs(store, "train")] == ["FAILED"]


@pytest.mark.slow
def test_train_gives_the_same_result_within_a_time_limit(cli, store):
    outputs = [cli("train", *TOY, f"store={store}", *more)[1] for more in ([], ["trial_minutes=9"])]
    plain, limited = ([line for line in text.splitlines() if "%" in line] for text in outputs)
    assert plain == limited != []


@pytest.mark.slow
def test_a_sweep_stops_a_slow_trial_and_trains_it_once_the_limit_is_gone(cli, store):
    command = ["train", "-m", *MOODY, "model.mood=slow", "workers=1", f"store={store}"]
    status, _, error = cli(*command, "trial_minutes=0.001")
    assert (status, "ran past trial_minutes" in error) == (1, True)
    status, output, error = cli(*command)
    assert (status, "to do 1" in error, "failed" in output) == (0, True, False)


@pytest.mark.slow
def test_a_sweep_past_its_minutes_says_what_to_do_about_a_hang(start, store):
    words = ["model.mood=frozen", "minutes=0.3", "workers=1", f"store={store}"]
    driver = start("train", "-m", *MOODY, *words)
    assert any("Time is up" in line and "trial_minutes" in line for line in driver.stderr)
    driver.send_signal(signal.SIGINT)
    driver.communicate(timeout=120)
    assert driver.returncode == 130


@pytest.mark.slow
def test_a_gpu_that_cannot_start_ends_a_sweep_with_one_message(cli, store, broken_gpu):
    status, _, error = cli("train", "-m", *TOY, "seed=range(4)", "device=cuda", f"store={store}")
    assert (status, error.count("The GPU cannot start"), "device=cpu" in error) == (1, 1, True)
    assert not any(run.data.tags.get("reason") for run in mlflow_runs(store, "multirun"))
    assert sum(study.reruns_left for study in planned(store, "seed=range(4)").studies) == 4


@pytest.mark.skipif(torch.cuda.is_available(), reason="this process may have started the GPU")
def test_train_names_a_gpu_that_cannot_start_and_records_nothing(cli, tmp_path, broken_gpu):
    status, _, error = cli("train", *TOY, "device=cuda", f"store={tmp_path}/new")
    assert (status, "The GPU cannot start" in error, "Traceback" in error) == (1, True, False)
    assert not (tmp_path / "new").exists()


def test_a_model_with_too_many_columns_is_refused_before_training(cli, store, diary):
    status, _, error = cli("train", *MOODY, "model.mood=wide", f"store={store}")
    assert (status, "3 classes; got 4 columns" in error, diary()) == (2, True, [])


def test_a_model_that_exits_is_a_failure(cli, store):
    status, _, error = cli("train", *MOODY, "model.mood=exits", f"store={store}")
    assert (status, "sys.exit(0)" in error) == (1, True)
    assert [run.info.status for run in mlflow_runs(store, "train")] == ["FAILED"]


def test_an_exit_outside_training_is_a_failure_too(cli, store):
    status, _, error = cli("train", *MOODY, "model.mood=exits_at_once", f"store={store}")
    assert (status, "of toys.py called sys.exit(0)" in error) == (1, True)


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("trial_minutes=0", "trial_minutes must be above 0"),
        ("name=' '", "name must be printable"),
        ("name='a\tb'", "name must be printable"),
        ("name='caf\udce9'", "name must be printable"),
    ],
)
def test_a_bad_limit_or_name_is_refused(cli, word, message):
    status, _, error = cli("train", *TOY, word)
    assert (status, message in error) == (2, True), error
