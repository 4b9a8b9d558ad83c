"""Whether and when the driver takes over from automation."""

import numpy as np

from drivesim.core.types import Array, Records
from drivesim.sim.metric import SHARE, Group, Metric, Rank

METRICS = {
    "takeover_rate": Metric(
        "Drivers who take over from the automation",
        SHARE,
        "rate",
        "took_over",
        meaning="The share of episodes in which the driver ends the automation by braking or "
        "steering, before any collision.",
        group=Group.ASSISTANCE,
        rank=Rank.ANSWER,
        noun="the share of drivers who took over",
    ),
    "takeover_time": Metric(
        "Take-over time, median",
        "s",
        "median",
        "takeover_time",
        meaning="The time from the request or the silent failure until the driver has the "
        "controls. Drivers who took over earlier, or never, are left out.",
        group=Group.ASSISTANCE,
        rank=Rank.ANSWER,
        noun="the median take-over time",
    ),
}


def measure_takeovers(cars: Records, lengths: Array, rate: int) -> dict[str, Array]:
    """The measures behind `METRICS`, from the cars after drives of these `lengths` in steps."""
    handover, takeover = cars["handover_step"], cars["takeover_step"]
    took_over = (takeover > 0) & (takeover <= lengths)
    seconds = np.where(took_over & (handover > 0), (takeover - handover) / rate, np.nan)
    return {"took_over": took_over, "takeover_time": seconds}
