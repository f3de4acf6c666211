"""What a process does before its first trial, so that no trial is timed or blamed for it."""

from functools import cache
from importlib import import_module

from dropedge_lab.errors import DropEdgeLabError


class DeviceError(DropEdgeLabError):
    """The GPU cannot start. That is the machine's failure, so no trial is recorded as failed."""

    @classmethod
    def because(cls, cause: str) -> "DeviceError":
        # The later lines of PyTorch's messages are advice on debugging kernels.
        first_line = cause.strip().partition("\n")[0].rstrip(".")
        return cls(
            f"The GPU cannot start: {first_line}. Add device=cpu, or check that the GPU is free "
            "and that its driver suits this build of PyTorch."
        )


def check_device(device: str) -> None:
    """Raise DeviceError unless it computes. PyTorch also counts the GPUs that it cannot use."""
    import torch

    if device != "cpu":
        try:
            ones = torch.ones(2, 2, device=device)
            (ones @ ones).cpu()
        except Exception as error:
            raise DeviceError.because(str(error) or type(error).__name__) from None


@cache
def warm_up(device: str, *, is_network: bool = True) -> None:
    """Start the device, and import the code that a training needs."""
    from dropedge_lab.lab.execution.provenance import provenance

    check_device(device)
    if not is_network:
        import_module("lightgbm")
    import_module("dropedge_lab.training.fit")
    provenance(device)
