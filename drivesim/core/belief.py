"""A Kalman belief kept in the fields of a record, for the env and the drivers alike."""

from drivesim.core import kalman, lateral
from drivesim.core.compiled import formula
from drivesim.core.kalman import Pair


class Belief:
    """What a driver takes the car's place in the lane to be."""

    offset_mean: float  # m
    heading_mean: float  # rad
    offset_variance: float  # m²
    cross_variance: float  # m·rad
    heading_variance: float  # rad²


@formula
def store(belief: Belief, mean: Pair[float], covariance: kalman.Covariance[float]) -> None:
    """Set the belief to this mean and covariance."""
    belief.offset_mean, belief.heading_mean = mean
    belief.offset_variance, belief.cross_variance, belief.heading_variance = covariance


@formula
def track(
    belief: Belief,
    before: tuple[float, float, float],
    rate: float,
    gain: float,
    disturbance: Pair[float],
    reading: Pair[float],
    noise: Pair[float],
    dt: float,
) -> None:
    """Filter one step. `before` is the wheel angle, speed and curvature at its start."""
    wheel, speed, curvature = before
    offset, heading, _ = lateral.advance(
        belief.offset_mean, belief.heading_mean, wheel, rate, speed, curvature, gain, dt
    )
    mean = (offset, heading)
    covariance = (belief.offset_variance, belief.cross_variance, belief.heading_variance)
    covariance = kalman.predict(covariance, speed * dt, disturbance)
    if noise[0] < kalman.UNSEEN:
        covariance, weights = kalman.correct(covariance, noise)
        mean = kalman.blend(mean, reading, weights)
    store(belief, mean, covariance)
