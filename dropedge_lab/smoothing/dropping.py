"""What DropEdge does to a graph's components and λ, in expectation and in samples."""

from dataclasses import dataclass
from statistics import fmean

from dropedge_lab.smoothing.theory import Smoothing

SAMPLES = 5


@dataclass(frozen=True)
class Dropping:
    """λ and the number of components at one drop rate, in the expected graph and in samples.

    lambda_lower, lambda_upper: Theorem 3's bounds on `lambda_expected_signed`.
    lambda_sampled, components_sampled: means over SAMPLES draws.
    """

    drop_rate: float
    lambda_expected: float
    lambda_expected_signed: float
    lambda_lower: float
    lambda_upper: float
    lambda_sampled: float
    lambda_sampled_min: float
    lambda_sampled_max: float
    components_expected: int
    components_sampled: float


def dropping(smoothing: Smoothing, drop_rate: float, seed: int) -> Dropping:
    expected = smoothing.expected(drop_rate)
    samples = (smoothing.sampled(drop_rate, SAMPLES * seed + each) for each in range(SAMPLES))
    values, counts = zip(*((sample.lambda_, sample.components) for sample in samples), strict=True)
    lower, upper = smoothing.bounds(drop_rate)
    return Dropping(
        drop_rate=float(drop_rate),
        lambda_expected=expected.lambda_,
        lambda_expected_signed=expected.signed_lambda,
        lambda_lower=lower,
        lambda_upper=upper,
        lambda_sampled=fmean(values),
        lambda_sampled_min=min(values),
        lambda_sampled_max=max(values),
        components_expected=expected.components,
        components_sampled=fmean(counts),
    )
