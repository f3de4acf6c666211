import signal

import pytest

from dropedge_lab.lab.execution.signals import STOPS, stopping_as_ctrl_c


@pytest.fixture(params=STOPS)
def stop(request):
    before = signal.signal(request.param, signal.SIG_DFL)
    yield request.param
    signal.signal(request.param, before)


def test_a_signal_interrupts_once_so_that_its_echo_spares_the_cleaning_up(stop):
    with stopping_as_ctrl_c():
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(stop)
        signal.raise_signal(stop)
    assert signal.getsignal(stop) == signal.SIG_DFL


def test_a_signal_that_is_ignored_as_under_nohup_stays_so(stop):
    signal.signal(stop, signal.SIG_IGN)
    with stopping_as_ctrl_c():
        assert signal.getsignal(stop) == signal.SIG_IGN
    assert signal.getsignal(stop) == signal.SIG_IGN
