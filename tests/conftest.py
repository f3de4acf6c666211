import os
import socket
from contextlib import nullcontext

import pytest
import torch

from dropedge_lab.ops.device import plain_path


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("no CUDA device")


@pytest.fixture(autouse=True)
def _seeded_on_one_thread():
    torch.set_num_threads(1)
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def _fixed_width(monkeypatch):
    """Messages wrap at the terminal's width, which must not decide a test."""
    monkeypatch.setenv("COLUMNS", "100")


@pytest.fixture(params=["fast", "plain"])
def path(request):
    """Runs the test on the kernels, and on the PyTorch code that other devices use."""
    with plain_path() if request.param == "plain" else nullcontext():
        yield request.param


@pytest.fixture(scope="session", autouse=True)
def closed_url():
    """A loopback port that refuses connections. It stands in for GitHub throughout."""
    with socket.socket() as reserved, pytest.MonkeyPatch.context() as patch:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        for collection in ("PLANETOID", "HETEROPHILOUS", "GNN_BENCHMARK"):
            patch.setenv(f"DROPEDGE_LAB_{collection}_URL", url)
        patch.setenv("no_proxy", f"127.0.0.1,{os.environ.get('no_proxy', '')}")
        yield url
