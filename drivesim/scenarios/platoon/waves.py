"""The size of the waves in each car's speed."""

import numpy as np

from drivesim.core.compiled import step_kernel
from drivesim.core.types import Floats, Ints

TREND_TIME = 30.0  # s; a wave is what is left of a speed without its centred mean over this time.

_SPEEDS, _SQUARES, _WINDOW, _WAVES, _WAVE_SQUARES = _SUMS = range(5)


@step_kernel
def _sum_up(speeds: Floats, lengths: Ints, reach: int, sums: Floats) -> None:
    """Fill `sums[sum, car]`. Counting from the first speed keeps a steady car's SD at exactly 0."""
    width = 2 * reach + 1
    for step in range(len(speeds)):
        for car in range(len(lengths)):
            if step > lengths[car]:
                continue
            first = speeds[0, car]
            speed = speeds[step, car] - first
            leaving = speeds[step - width, car] - first if step >= width else 0.0
            sums[_SPEEDS, car] += speed
            sums[_SQUARES, car] += speed**2
            sums[_WINDOW, car] += speed - leaving
            if step >= width - 1:
                wave = speeds[step - reach, car] - first - sums[_WINDOW, car] / width
                sums[_WAVES, car] += wave
                sums[_WAVE_SQUARES, car] += wave**2


def _sd(total: Floats, squares: Floats, count: Floats) -> Floats:
    return np.sqrt(np.abs(squares / count - (total / count) ** 2))


def speed_statistics(speeds: Floats, lengths: Ints, reach: int) -> tuple[Floats, Floats, Floats]:
    """Each car's mean speed, its SD, and the SD of its waves, all in m/s.

    The waves' SD is NaN for a drive that is too short to have a centred mean.

    Args:
        speeds: `[step, car]`.
        lengths: Each car's steps. A car with fewer than none has no statistics.
        reach: The steps on each side of the centred mean.
    """
    sums = np.zeros((len(_SUMS), len(lengths)))
    _sum_up(speeds, lengths, reach, sums)
    samples = np.where(lengths >= 0, lengths + 1.0, np.nan)
    centred = np.where(samples > 2 * reach + 1, samples - 2 * reach, np.nan)
    return (
        speeds[0] + sums[_SPEEDS] / samples,
        _sd(sums[_SPEEDS], sums[_SQUARES], samples),
        _sd(sums[_WAVES], sums[_WAVE_SQUARES], centred),
    )
