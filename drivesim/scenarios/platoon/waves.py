"""The size of the waves in each car's speed."""

import numpy as np

from drivesim.core.compiled import kernel
from drivesim.core.types import Floats, Ints

TREND_TIME = 30.0  # s; a wave is what is left of a speed without its centred mean over this time.


@kernel
def speed_statistics(speeds: Floats, lengths: Ints, reach: int) -> tuple[Floats, Floats, Floats]:
    """Each car's mean speed, its SD, and the SD of its waves, all in m/s.

    The waves' SD is NaN for a drive that is too short to have a centred mean.

    Args:
        speeds: `[step, car]`.
        lengths: Each car's steps. A car with fewer than none has no statistics.
        reach: The steps on each side of the centred mean.
    """
    count, width = len(lengths), 2 * reach + 1
    sums, squares, window, waves, wave_squares = np.zeros((5, count))
    for step in range(lengths.max() + 1):
        for car in range(count):
            if step > lengths[car]:
                continue
            # Counting from the first speed keeps the SD of a steady car at exactly 0.
            first = speeds[0, car]
            speed = speeds[step, car] - first
            sums[car] += speed
            squares[car] += speed**2
            window[car] += speed - (speeds[step - width, car] - first if step >= width else 0.0)
            if step >= width - 1:
                wave = speeds[step - reach, car] - first - window[car] / width
                waves[car] += wave
                wave_squares[car] += wave**2
    samples = np.where(lengths >= 0, lengths + 1.0, np.nan)
    centred = np.where(samples > width, samples - width + 1.0, np.nan)
    speed_variance = squares / samples - (sums / samples) ** 2
    wave_variance = wave_squares / centred - (waves / centred) ** 2
    return (
        speeds[0] + sums / samples,
        np.sqrt(np.abs(speed_variance)),
        np.sqrt(np.abs(wave_variance)),
    )
