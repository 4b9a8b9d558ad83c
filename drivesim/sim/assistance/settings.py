"""The settings of automation, driver monitoring and sensors, which the scenarios share."""

import math
from collections.abc import Iterator
from typing import Any, ClassVar, Literal, Self

from pydantic import model_validator

from drivesim.core import attend
from drivesim.core.checked import number, setting
from drivesim.core.errors import DrivesimError
from drivesim.core.gaze import TARGETS
from drivesim.sim.assistance import automation, flaws, monitoring
from drivesim.sim.assistance.systems import is_users, parts_of
from drivesim.sim.needs import Need
from drivesim.sim.settings import Settings
from drivesim.sim.values import MAX_SPEED, Moment

# Each rule's own longest glance (s), look that resets it (s) and least speed (m/s).
_USUAL_THRESHOLDS = {
    "ncap": (3.0, 2.0, 20 / 3.6),
    "addw": (3.5, 0.0, 20 / 3.6),
    "r171": (5.0, 0.2, 0.0),
    "attend": (attend.FULL, 0.0, 0.0),
}
_SETTINGS_OF_RULE = {
    "ncap": ("dms_total", "dms_window"),
    "addw": ("dms_angle", "dms_slow_glance", "dms_fast_speed"),
    "r171": ("dms_escalation", "dms_demand", "dms_stop"),
}
_OF_SUPERVISING = ("reliance", "reach_time", "trust")


def delay_setting(device: str) -> Any:
    """Declare the delay of a sensor."""
    return number(0.0, f"age of what the {device} reports", "seconds", 0, 1)


def dropout_setting(device: str) -> Any:
    """Declare the dropout of a sensor."""
    return number(0.0, f"time for which the {device} repeats its last report", "a share", 0, 1)


class EquippedSettings(Settings):
    """The keywords of a scenario whose car can have automation and can monitor its driver."""

    always_stored: ClassVar[tuple[str, ...]] = (*Settings.always_stored, *_OF_SUPERVISING)

    failure: Literal["request", "silent"] | None = setting(
        None,
        "whether automation ends with a take-over request or fails silently",
        "none, request or silent",
    )
    failure_at: Moment | Literal["conflict"] | None = setting(
        None,
        "when automation gives up; none is as the conflict begins, or else halfway",
        "seconds from 0, or conflict",
    )
    failure_of: Literal["acc", "lcc"] | None = setting(
        None, "the half of l2 that fails silently; none is both", "acc, lcc or none"
    )
    handover_time: float = number(
        10.0, "time after a request at which the car stops itself", "seconds", 0, 60
    )
    reliance: float = number(
        0.5,
        "what each automated control adds to a modelled driver's log odds of looking away",
        "",
        0,
        5,
    )
    reach_time: float = number(
        0.73, "median time in which a modelled driver gets back to the controls", "seconds", 0, 10
    )
    trust: float = number(
        1.0,
        "how wrong the automation must seem before a modelled driver takes over",
        "a factor",
        0.01,
        100,
    )

    dms_rule: Literal["ncap", "addw", "r171", "attend"] = setting(
        "ncap", "the rule by which dms warns", "ncap, addw, r171 or attend"
    )
    dms_glance: float | None = number(
        None, "length of a glance at which dms warns; none is the rule's own", "seconds", 0.1, 60
    )
    dms_reset: float | None = number(
        None, "look at the road that resets dms; none is the rule's own", "seconds", 0, 10
    )
    dms_speed: float | None = number(
        None, "least speed at which dms warns; none is the rule's own", "m/s", 0, MAX_SPEED
    )
    dms_total: float = number(
        10.0,
        "total time off the road within dms_window at which the rule ncap warns",
        "seconds",
        0.1,
        60,
    )
    dms_window: float = number(
        30.0, "time over which the rule ncap adds up glances", "seconds", 3, 120
    )
    dms_angle: float = number(
        30.0, "angle from the road beyond which the rule addw counts a glance", "degrees", 0, 90
    )
    dms_slow_glance: float = number(
        6.0, "length of a glance at which the rule addw warns at low speed", "seconds", 0.1, 60
    )
    dms_fast_speed: float = number(
        50 / 3.6, "speed below which the rule addw uses dms_slow_glance", "m/s", 0, MAX_SPEED
    )
    dms_escalation: float = number(
        3.0, "time from the rule r171's first warning to an urgent one", "seconds", 0, 60
    )
    dms_demand: float = number(
        8.0, "time from the rule r171's first warning to a take-over request", "seconds", 0, 60
    )
    dms_stop: float = number(
        13.0, "time from the rule r171's first warning until the car stops itself", "seconds", 0, 60
    )
    lockout_glance: float = number(
        2.0, "length of a glance at which lockout locks the display", "seconds", 0.1, 60
    )
    lockout_time: float = number(
        1.0, "length of the look at the road that unlocks the display", "seconds", 0, 60
    )

    tracker_noise: float = number(0.0, "SD of the gaze tracker's error", "degrees", 0, 45)
    tracker_delay: float = delay_setting("gaze tracker")
    tracker_dropout: float = dropout_setting("gaze tracker")

    @model_validator(mode="after")
    def _failure_can_happen(self) -> Self:
        if self.failure_at == "conflict" and not self.stages_conflict:
            raise DrivesimError(
                "failure_at=conflict needs a lead that stages one, such as lead=conflict or "
                "lead=brake; otherwise give the time in seconds"
            )
        if self.failure and self.failure_time >= self.steps / self.rate:
            raise DrivesimError(
                f"failure_at={self.failure_at:g} is after the episode's end; set a longer duration"
            )
        return self

    def needs(self) -> Iterator[Need]:
        yield from super().needs()
        automated, parts = self.automated_controls, parts_of(self.assist)
        of_automation = ("failure", "failure_at", "failure_of", "handover_time", *_OF_SUPERVISING)
        names = [name for name, system in self.systems.items() if system.automates]
        yield Need(of_automation, bool(automated), f"automation, such as assist={names[0]}")
        yield Need(("failure_at",), self.failure is not None, "failure=request or failure=silent")
        yield Need(("failure_of",), self.failure == "silent", "failure=silent")
        yield Need(("failure_of",), len(automated) > 1, "assist=l2")
        chooses_glances = self.has_task and self.glances == "agent"
        yield Need(("reliance",), chooses_glances, "a display, and glances=agent")
        demands = "dms" in parts and self.dms_rule == "r171"
        yield Need(("handover_time",), self.failure == "request" or demands, "failure=request")
        yield Need(("handover_time", "dms_stop"), "pedal" in automated, "assist=acc or assist=l2")
        yield Need(("dms_demand",), bool(automated), "automation to take over from")

        for rule, own_settings in _SETTINGS_OF_RULE.items():
            yield Need(own_settings, self.dms_rule == rule, f"dms_rule={rule}")
        yield Need(("dms_reset",), self.dms_rule != "attend", "another dms_rule than attend")
        can_look_away = bool(self.glance_targets) or self.tracker_noise > 0
        of_glances = (*self._settings_of_system("dms"), *self._settings_of_system("lockout"))
        yield Need(
            (*of_glances, "tracker_delay", "tracker_dropout"),
            can_look_away,
            "a display, such as display=N",
        )
        for device in flaws.DEVICES:
            readers = [name for name, system in self.systems.items() if device in system.devices]
            what = f"assist={' or '.join(sorted(readers))}"
            yield Need(self._settings_of_system(device), self._reads(device), what)

    def _reads(self, device: str) -> bool:
        """Whether any system that is switched on uses this sensor."""
        return any(
            is_users(part) or (part in self.systems and device in self.systems[part].devices)
            for part in parts_of(self.assist)
        )

    def in_ordinary_driving(self) -> Self:
        return self.replace(failure=None, failure_at=None) if self.failure else self

    @property
    def failure_time(self) -> float:
        """Seconds at which automation fails, or NaN for the start of the conflict."""
        if isinstance(self.failure_at, float):
            return self.failure_at
        return math.nan if self.stages_conflict else self.steps / self.rate / 2

    @property
    def failure_kind(self) -> int:
        """The code of `failure`."""
        return automation.FAILURES.index(self.failure)

    def _place_if_automated(self, control: str) -> int:
        return self.action_form.names.index(control) if control in self.automated_controls else -1

    @property
    def automated_pedal(self) -> int:
        """The pedal's place among the controls if automation works it, and otherwise -1."""
        return self._place_if_automated("pedal")

    @property
    def automated_wheel(self) -> int:
        """The wheel's place among the controls if automation works it, and otherwise -1."""
        return self._place_if_automated("steering_rate")

    @property
    def log_odds_of_looking_away(self) -> float:
        return self.reliance * len(self.automated_controls)

    @property
    def monitor_rule(self) -> int:
        """The code of `dms_rule`."""
        return monitoring.RULES.index(self.dms_rule)

    def _set_or_usual(self, value: float | None, place: int) -> float:
        return _USUAL_THRESHOLDS[self.dms_rule][place] if value is None else value

    @property
    def monitor_glance(self) -> float:
        """`dms_glance`, or the rule's own (s)."""
        return self._set_or_usual(self.dms_glance, 0)

    @property
    def monitor_reset(self) -> float:
        """`dms_reset`, or the rule's own (s)."""
        return self._set_or_usual(self.dms_reset, 1)

    @property
    def monitor_speed(self) -> float:
        """`dms_speed`, or the rule's own (m/s)."""
        return self._set_or_usual(self.dms_speed, 2)

    @property
    def tracked_angles(self) -> list[float]:
        """The degrees to each glance target, or infinity if the tracker has no zone for it."""
        zones = {"R", "N", *self.glance_targets}
        return [self.degrees_to(target) if target in zones else math.inf for target in TARGETS]

    def _flaws_of(self, device: str) -> list[float]:
        return [getattr(self, f"{device}_{flaw}", 0.0) for flaw in ("noise", "delay", "dropout")]

    @property
    def tracker_flaws(self) -> list[float]:
        """The gaze tracker's noise (degrees), delay (s) and dropout."""
        return self._flaws_of("tracker")

    @property
    def sensor_delay_steps(self) -> int:
        return round(max(self._flaws_of(device)[1] for device in flaws.DEVICES) * self.rate)
