"""What one drive behind a lead car amounts to."""

import numpy as np

from drivesim.core.compiled import Array, kernel, record_type
from drivesim.core.longitudinal import RATE

LONGEST_TTC = 60.0  # s
SLOWEST_FOR_HEADWAY = 1.0  # m/s

_SUMS = record_type(
    "min_ttc jerk jerk_squares slowest fastest nearest farthest most_closing most_opening", "moving"
)


@kernel
def _sum_up(steps: Array, lengths: Array, collided: Array, sums: Array, headways: Array) -> None:
    for row in range(len(lengths)):
        total = sums[row]
        total.min_ttc = 0.0 if collided[row] else LONGEST_TTC
        total.slowest = total.nearest = total.most_closing = np.inf
        total.most_opening = -np.inf
    for step in range(lengths.max() + 1):
        for row in range(len(lengths)):
            # The step of a collision is cut short, so it gives no jerk or headway.
            if step > lengths[row] - collided[row]:
                continue
            now, total = steps[step, row], sums[row]
            opening = now.lead_speed - now.speed
            if now.gap < -opening * total.min_ttc:
                total.min_ttc = now.gap / -opening
            if now.speed > SLOWEST_FOR_HEADWAY:
                headways[row, total.moving] = now.gap / now.speed
                total.moving += 1
            if step >= 2:
                jerk = (
                    now.speed - 2 * steps[step - 1, row].speed + steps[step - 2, row].speed
                ) * RATE**2
                total.jerk += jerk
                total.jerk_squares += jerk**2
            total.slowest, total.fastest = (
                min(total.slowest, now.speed),
                max(total.fastest, now.speed),
            )
            total.nearest, total.farthest = (
                min(total.nearest, now.gap),
                max(total.farthest, now.gap),
            )
            total.most_closing = min(total.most_closing, opening)
            total.most_opening = max(total.most_opening, opening)


def measure_following(
    steps: Array, lengths: Array, collided: Array
) -> tuple[dict[str, Array], dict[str, tuple[Array, Array]]]:
    """Measures per episode up to its first contact, and the lowest and highest values it met."""
    sums = np.zeros(len(lengths), _SUMS)
    headways = np.full((len(lengths), lengths.max() + 1), np.inf, np.float32)
    _sum_up(steps, lengths, np.ascontiguousarray(collided), sums, headways)
    headways.sort()
    moving, rows = sums["moving"], np.arange(len(lengths))
    middle = (headways[rows, (moving - 1) // 2].astype(float) + headways[rows, moving // 2]) / 2
    jerks = np.where(lengths - collided > 1, lengths - collided - 1, np.nan)
    measures = {
        "start_speed": steps["speed"][0].copy(),
        "min_gap": np.where(collided, 0.0, sums["nearest"]),
        "min_ttc": sums["min_ttc"],
        "time_headway": np.where(moving > 0, middle, np.nan),
        "jerk_sd": np.sqrt(
            np.maximum(sums["jerk_squares"] / jerks - (sums["jerk"] / jerks) ** 2, 0)
        ),
    }
    met = {
        "speed": (sums["slowest"], sums["fastest"]),
        "gap": (sums["nearest"], sums["farthest"]),
        "relative_speed": (sums["most_closing"], sums["most_opening"]),
    }
    return measures, met
