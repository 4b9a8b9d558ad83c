"""The Kalman filter on offset and heading, written out in scalars so that it runs anywhere.

The wheel angle is known exactly, so it needs no place in the covariance.
"""

from drivesim.core.compiled import formula
from drivesim.core.types import Floats

type Pair[N] = tuple[N, N]
"""One number for the offset and one for the heading."""

type Covariance[N] = tuple[N, N, N]
"""The variance of the offset, its covariance with the heading, and the variance of the heading."""

UNSEEN = 1e12
"""The sensor SD of something that is not seen. It is finite so that gradients stay finite."""

BAND_96 = 2.0537489106318225
"""The half-width, in SDs, of the central 96% of a normal distribution."""


@formula
def predict[N: (float, Floats)](
    covariance: Covariance[N], distance: N | float, disturbance: Pair[N | float]
) -> Covariance[N]:
    """The covariance after a step of `distance` metres with disturbances of these SDs."""
    offset, cross, heading = covariance
    return (
        offset + distance * (2 * cross + distance * heading) + disturbance[0] ** 2,
        cross + distance * heading,
        heading + disturbance[1] ** 2,
    )


@formula
def correct[N: (float, Floats)](
    covariance: Covariance[N], noise: Pair[N | float]
) -> tuple[Covariance[N], tuple[Pair[N], Pair[N]]]:
    """The covariance after a reading with SDs `noise`, and the gain matrix by rows."""
    offset, cross, heading = covariance
    # The floor lets a perfect sensor read a perfectly known state.
    offset_noise, heading_noise = noise[0] ** 2 + 1e-30, noise[1] ** 2 + 1e-30
    offset_total, heading_total = offset + offset_noise, heading + heading_noise
    scale = 1 / (offset_total * heading_total - cross**2)
    top = ((offset * heading_total - cross**2) * scale, cross * offset_noise * scale)
    bottom = (cross * heading_noise * scale, (heading * offset_total - cross**2) * scale)
    after = (top[0] * offset_noise, top[1] * heading_noise, bottom[1] * heading_noise)
    return after, (top, bottom)


@formula
def blend[N: (float, Floats)](
    mean: Pair[N], reading: Pair[N], gain: tuple[Pair[N], Pair[N]]
) -> Pair[N]:
    """The mean after a reading."""
    offset, heading = reading[0] - mean[0], reading[1] - mean[1]
    return (
        mean[0] + gain[0][0] * offset + gain[0][1] * heading,
        mean[1] + gain[1][0] * offset + gain[1][1] * heading,
    )


@formula
def covariance_along[N: (float, Floats)](
    covariance: Covariance[N], first: Pair[N], second: Pair[N]
) -> N:
    """The covariance of first · (offset, heading) with second · (offset, heading)."""
    offset, cross, heading = covariance
    mixed = first[0] * second[1] + first[1] * second[0]
    return first[0] * second[0] * offset + mixed * cross + first[1] * second[1] * heading


@formula
def variance_along[N: (float, Floats)](covariance: Covariance[N], direction: Pair[N]) -> N:
    """The variance of direction · (offset, heading)."""
    return covariance_along(covariance, direction, direction)
