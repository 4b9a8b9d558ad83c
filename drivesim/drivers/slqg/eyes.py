"""The SLQG driver's glance policy, lent to drivers who have none of their own."""

import copy

import numpy as np

from drivesim.core.compiled import Array, kernel, record_type
from drivesim.core.gaze import NO_TASK, ROAD, TARGETS
from drivesim.core.random import GLANCES, stream, uniform
from drivesim.drivers.registry import drivers
from drivesim.drivers.slqg.agent import Slqg
from drivesim.drivers.slqg.linear import nearest_speed
from drivesim.drivers.slqg.steering import RATE
from drivesim.scenarios.driving.settings import PLANNED_SPEEDS as SPEEDS
from drivesim.scenarios.lane_keeping.settings import LaneKeepingSettings
from drivesim.sim.eyes import alerted
from drivesim.sim.settings import Settings
from drivesim.sim.stepping import Alert


class Gaze(Alert):
    """What borrowed eyes carry from one step to the next."""

    dwell: int  # steps away


@kernel
def _choose(
    gazes: Array,
    clocks: Array,
    observations: Array,
    levels: Array,
    warnings: Array,
    alert: tuple[int, int],
    switches: Array,
    actions: Array,
) -> None:
    for row in range(len(gazes)):
        gaze, seen, step = gazes[row], observations[row], clocks[row].step
        if step == 0:
            gaze.dwell = gaze.alert_until = 0
        away = seen.gaze != ROAD
        gaze.dwell = min(gaze.dwell + 1, switches.shape[3] - 1) * away
        display = min(max(int(seen.display) - 1, 0), len(switches) - 1)
        chance = switches[display, nearest_speed(SPEEDS, seen.speed), levels[row], gaze.dwell]
        look_away = seen.display != NO_TASK and away != (
            uniform(stream(clocks[row].key, GLANCES), 3 * step) < chance
        )
        if len(warnings):
            look_away &= not alerted(gaze, warnings[row] > 0, step, alert[0], alert[1])
        actions[row, -1] = 1.0 if look_away else -1.0


def _at_rate(switches: Array, rate: int) -> Array:
    """Chances `[..., d]` per step of a slower scenario, for glances of the same lengths."""
    ratio, steps = RATE / rate, np.arange(switches.shape[-1])
    lasted = np.cumprod(np.where(steps > 0, 1 - switches, 1), axis=-1)
    # A glance ends at the step that is nearest to its drawn length.
    edges = np.append(0, np.arange(1.5 * ratio, steps[-1] + ratio, ratio) - 0.5)
    lasted = np.apply_along_axis(lambda shares: np.interp(edges, steps, shares), -1, lasted)
    back = 1 - lasted[..., 1:] / np.maximum(lasted[..., :-1], 1e-300)
    return np.concatenate([1 - (1 - switches[..., :1]) ** ratio, back], axis=-1)


class BorrowedEyes:
    """Weighs the task against the lead, and against keeping a straight lane.

    Args:
        settings: The env's, for its displays and the limits of its eyes.
    """

    gazes: Array

    def __init__(self, settings: Settings) -> None:
        eyes = settings.model_dump(include={"eccentricity", "gaze_shift", "shortest_look"})
        tables = []
        for display in (settings.display,) if settings.data is None else TARGETS[1:]:
            driver = drivers()["slqg"].build()
            assert isinstance(driver, Slqg)
            driver.has_lead = True
            road = {"display": display, "speed": SPEEDS, "curvature": 0}
            driver.plan_for(LaneKeepingSettings.checked(eyes | road))
            tables.append(_at_rate(driver.tables.switches[0, 0, :, 0, 0], settings.rate))
        self.settings, self._switches = settings, np.array(tables)

    @classmethod
    def for_rows(
        cls, settings: Settings, size: int, earlier: BorrowedEyes | None
    ) -> BorrowedEyes | None:
        """Fresh eyes that keep an `earlier` plan, or None if the env moves them or has no task."""
        if not (settings.has_task and settings.glances == "agent"):
            return None
        eyes = copy.copy(earlier) if earlier and earlier.settings is settings else cls(settings)
        eyes.gazes = np.zeros(size, record_type(Gaze))
        return eyes

    def choose(
        self, observations: Array, levels: Array, warnings: Array, clocks: Array, actions: Array
    ) -> None:
        """Fill in the gaze of `actions`, from named observations and the leads' urgency levels."""
        alert = self.settings.alert_steps
        _choose(self.gazes, clocks, observations, levels, warnings, alert, self._switches, actions)
