"""A Kalman belief kept in the fields of a record, for the env and the drivers alike."""

from drivesim.core import kalman, lateral
from drivesim.core.compiled import Record, formula
from drivesim.core.kalman import Pair

FIELDS = "offset_mean heading_mean offset_variance cross_variance heading_variance"


@formula
def store(belief: Record, mean: Pair, covariance: kalman.Covariance) -> None:
    belief.offset_mean, belief.heading_mean = mean
    belief.offset_variance, belief.cross_variance, belief.heading_variance = covariance


@formula
def track(
    belief: Record,
    before: tuple[float, float, float],
    rate: float,
    gain: float,
    disturbance: Pair,
    reading: Pair,
    noise: Pair,
) -> None:
    """Filter one step. `before` is the wheel angle, speed and curvature at its start."""
    wheel, speed, curvature = before
    offset, heading, _ = lateral.advance(
        belief.offset_mean, belief.heading_mean, wheel, rate, speed, curvature, gain
    )
    mean = (offset, heading)
    covariance = (belief.offset_variance, belief.cross_variance, belief.heading_variance)
    covariance = kalman.predict(covariance, speed, disturbance)
    if noise[0] < kalman.UNSEEN:
        covariance, weights = kalman.correct(covariance, noise)
        mean = kalman.blend(mean, reading, weights)
    store(belief, mean, covariance)
