"""The measures of a drive behind a lead car."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from drivesim.core import longitudinal
from drivesim.core.compiled import formula, record_type, step_kernel
from drivesim.core.types import Array, Flags, Floats, Ints, Record, Records
from drivesim.scenarios.car_following import injury
from drivesim.sim.measures import Columns, Intervene, Measured, Measures, Spread, travelled
from drivesim.sim.metric import Group, Metric, Rank
from drivesim.sim.simulation import Simulation

LONGEST_TTC = 60.0  # s
SLOWEST_FOR_HEADWAY = 1.0  # m/s
LEAD_BRAKING = 1.5  # m/s², from which the lead counts as braking
BRAKING = 2.0  # m/s², from which the follower does
HARD_BRAKING = 4.0  # m/s²

_LONGEST_COMPARED_TTC = 30.0  # s


class _Sums:
    """What is added up over one drive."""

    min_ttc: float  # s
    gaps: float  # m, summed over the steps
    speeds: float  # m/s, summed over the steps
    jerk: float  # m/s³, summed over the steps
    jerk_squares: float
    slowest: float  # m/s
    fastest: float  # m/s
    nearest: float  # m
    farthest: float  # m
    most_closing: float  # m/s, the lowest relative speed
    most_opening: float  # m/s, the highest relative speed
    peak_deceleration: float  # m/s²
    lead_onset: float  # s at which the lead last began to brake
    time_to_brake: float  # s
    hard_braking_at: float  # s
    moving: int  # steps that were fast enough to have a headway
    lead_braking: bool


@formula
def _add_braking(sums: _Sums, own: float, lead: float, time: float) -> None:
    """Take in both cars' decelerations (m/s²) in the step that begins at `time`."""
    if lead >= LEAD_BRAKING and not sums.lead_braking:
        sums.lead_onset = time
    # A lead that has begun to brake counts as braking until it has nearly let go.
    sums.lead_braking = lead >= (LEAD_BRAKING / 3 if sums.lead_braking else LEAD_BRAKING)
    if own >= BRAKING > sums.peak_deceleration:
        sums.time_to_brake = time - sums.lead_onset
    if own >= HARD_BRAKING > sums.peak_deceleration:
        sums.hard_braking_at = time
    sums.peak_deceleration = max(sums.peak_deceleration, own)


@formula
def _add_extremes(sums: _Sums, now: Record) -> None:
    opening = now.lead_speed - now.speed
    if now.gap < -opening * sums.min_ttc:
        sums.min_ttc = now.gap / -opening
    sums.slowest = min(sums.slowest, now.speed)
    sums.fastest = max(sums.fastest, now.speed)
    sums.nearest = min(sums.nearest, now.gap)
    sums.farthest = max(sums.farthest, now.gap)
    sums.most_closing = min(sums.most_closing, opening)
    sums.most_opening = max(sums.most_opening, opening)


@step_kernel
def _sum_up(
    steps: Records, lengths: Ints, collided: Flags, rate: int, all_sums: Records, headways: Floats
) -> None:
    """Fill `all_sums`, and list each drive's headways at the start of its row of `headways`."""
    for row in range(len(lengths)):
        sums = all_sums[row]
        sums.min_ttc = 0.0 if collided[row] else LONGEST_TTC
        sums.slowest = sums.nearest = sums.most_closing = np.inf
        sums.most_opening = -np.inf
        sums.lead_onset = sums.time_to_brake = sums.hard_braking_at = np.nan
    for step in range(headways.shape[1]):
        for row in range(len(lengths)):
            # The step of a collision is cut short, so it gives no jerk or headway.
            if step > lengths[row] - collided[row]:
                continue
            now = steps[step, row]
            sums = all_sums[row]
            _add_extremes(sums, now)
            if now.speed > SLOWEST_FOR_HEADWAY:
                headways[row, sums.moving] = now.gap / now.speed
                sums.moving += 1
            if step >= 1:
                before = steps[step - 1, row]
                sums.speeds += before.speed
                sums.gaps += before.gap
                own = (before.speed - now.speed) * rate
                lead = (before.lead_speed - now.lead_speed) * rate
                _add_braking(sums, own, lead, (step - 1) / rate)
                if step >= 2:
                    jerk = (now.speed - 2 * before.speed + steps[step - 2, row].speed) * rate**2
                    sums.jerk += jerk
                    sums.jerk_squares += jerk**2


def _medians(values: Floats, counts: Ints) -> Floats:
    """The median of the `counts` finite values in each row, which is sorted in place."""
    values.sort()
    rows = np.arange(len(values))
    middle = (values[rows, (counts - 1) // 2].astype(float) + values[rows, counts // 2]) / 2
    return np.where(counts > 0, middle, np.nan)


class FollowingMeasures(Measures):
    """Gaps, headways and smoothness up to the first contact, and errors against a recorded person.

    The worst drive has the hardest collision, or else the largest ADE or least time to collision.
    """

    metrics: ClassVar = {
        **injury.METRICS,
        "impact_speed": Metric(
            "Impact speed in the collisions, mean",
            "m/s",
            "mean",
            "impact_speed",
            rare=10,
            rare_at_most="start_speed",
            meaning="How much faster the car is than the car ahead when it hits it, averaged "
            "over the collisions only.",
            group=Group.CRASHES,
            noun="the mean impact speed",
        ),
        "ade_iqm": Metric(
            "Position error against the person, ADE-IQM",
            "m",
            "iqm",
            "ade",
            meaning="The mean distance between the agent's car and the recorded person's, behind "
            "the same lead (average displacement error). The middle half of the episodes "
            "is averaged (interquartile mean).",
            group=Group.REALISM,
            rank=Rank.ANSWER,
            noun="the position error against the person",
        ),
        "mae_iqm": Metric(
            "Acceleration error against the person, MAE-IQM",
            "m/s²",
            "iqm",
            "mae",
            meaning="The mean absolute error in acceleration when the agent is shown the "
            "recorded person's own history. The middle half of the episodes is averaged "
            "(interquartile mean).",
            group=Group.REALISM,
            noun="the acceleration error against the person",
        ),
        "min_ttc": Metric(
            "Minimum time to collision, median",
            "s",
            "median",
            "min_ttc",
            most=LONGEST_TTC,
            meaning="Time to collision is the gap over the closing speed. This is the median of "
            "each episode's lowest value, which is 0 in a collision and at most 60 s.",
            group=Group.FOLLOWING,
            noun="the median of the minimum time to collision",
        ),
        "time_headway": Metric(
            "Time headway, median",
            "s",
            "median",
            "time_headway",
            meaning="The gap to the car ahead over the car's own speed, at speeds above 1 m/s. "
            "This is the median of each episode's median.",
            group=Group.FOLLOWING,
            noun="the median time headway",
        ),
        "peak_deceleration": Metric(
            "Peak deceleration, median",
            "m/s²",
            "median",
            "peak_deceleration",
            meaning="The median of each episode's hardest braking.",
            group=Group.FOLLOWING,
            noun="the median peak deceleration",
        ),
        "time_to_brake": Metric(
            "Time to brake after the lead does, median",
            "s",
            "median",
            "time_to_brake",
            meaning="The time from when the car ahead brakes at 1.5 m/s² until the driver first "
            "brakes at 2 m/s².",
            group=Group.FOLLOWING,
            rank=Rank.DETAIL,
            noun="the time to brake",
        ),
        "jerk_sd": Metric(
            "Standard deviation of jerk",
            "m/s³",
            "mean",
            "jerk_sd",
            meaning="Jerk is the rate at which acceleration changes. A lower standard deviation "
            "within an episode means a smoother ride.",
            group=Group.FOLLOWING,
            rank=Rank.DETAIL,
            noun="the standard deviation of jerk",
        ),
    }
    headline: ClassVar = ("collision_rate", "min_ttc", "time_headway", "ade_iqm")
    checked: ClassVar[tuple[str, ...]] = ("time_headway", "peak_deceleration")
    spreads: ClassVar = {
        "ade": "Position error, ADE (m)",
        "mae": "Acceleration error, MAE (m/s²)",
        "min_ttc": "Minimum time to collision (s)",
        "time_headway": "Time headway (s)",
    }
    distributions: ClassVar = {
        "headway": Spread("Time headway", "s", (0, 8)),
        "ttc": Spread("Time to collision", "s", (0, _LONGEST_COMPARED_TTC)),
        "acceleration": Spread("Acceleration", "m/s²", (-9.01, 3.99)),
        "jerk": Spread("Jerk", "m/s³", (-10.025, 9.975)),
    }
    units: ClassVar = {"speed": "m/s", "relative_speed": "m/s", "gap": "m"}

    def of_steps(self, steps: Records, lengths: Ints, collided: Flags) -> Measured:
        sums = np.zeros(len(lengths), record_type(_Sums))
        headways = np.full((len(lengths), lengths.max() + 1), np.inf, np.float32)
        _sum_up(steps, lengths, np.ascontiguousarray(collided), self.settings.rate, sums, headways)
        jerk_count = np.where(lengths - collided > 1, lengths - collided - 1, np.nan)
        jerk_variance = sums["jerk_squares"] / jerk_count - (sums["jerk"] / jerk_count) ** 2
        measures = {
            "start_speed": steps["speed"][0].copy(),
            "distance": sums["speeds"] / self.settings.rate,
            "mean_gap": sums["gaps"] / np.maximum(lengths - collided, 1),
            "min_gap": np.where(collided, 0.0, sums["nearest"]),
            "min_ttc": sums["min_ttc"],
            "time_headway": _medians(headways, sums["moving"]),
            "peak_deceleration": sums["peak_deceleration"],
            "time_to_brake": sums["time_to_brake"],
            "hard_braking_at": sums["hard_braking_at"] + self.settings.warm_up,
            "jerk_sd": np.sqrt(np.maximum(jerk_variance, 0)),
        }
        extremes = {
            "speed": (sums["slowest"], sums["fastest"]),
            "gap": (sums["nearest"], sums["farthest"]),
            "relative_speed": (sums["most_closing"], sums["most_opening"]),
        }
        return Measured(measures, extremes)

    def samples(self, steps: Records) -> Columns:
        """Acceleration and jerk are differences over the number of steps nearest to 0.1 s."""
        gap, speed = steps["gap"], steps["speed"]
        lag = round(self.settings.rate / 10)
        per_second = self.settings.rate / lag
        ttc = gap / (speed - steps["lead_speed"])
        acceleration = (speed[lag:] - speed[:-lag]) * per_second
        return {
            "headway": np.where(speed > SLOWEST_FOR_HEADWAY, gap / speed, np.nan),
            "ttc": np.where((ttc > 0) & (ttc < _LONGEST_COMPARED_TTC), ttc, np.nan),
            "acceleration": acceleration,
            "jerk": (acceleration[lag:] - acceleration[:-lag]) * per_second,
        }

    def of_simulation(self, simulation: Any, collided: Flags) -> Columns:
        names = ("impact_time", "impact_speed")
        impact = {name: np.where(collided, simulation.cars[name], np.nan) for name in names}
        found = impact | simulation.severity(collided)
        if self.settings.drives_cases:
            found["resolved"] = simulation.cars["resolved"] | collided
        return found

    def against_person(
        self, simulation: Simulation, steps: Records, shadow: Callable[[Intervene], object]
    ) -> Columns:
        """ADE is the error of position in the agent's own drive.

        MAE is the error of acceleration in a second drive, in which the car moves as the person's
        did, so that the agent always sees the person's history.
        """
        person = self.settings.windows.columns
        windows = simulation.cars["track"]
        recorded = np.diff(person["speed"][windows]).T * self.settings.rate
        pedal = self.settings.action_form.names.index("pedal")
        start = self.settings.warm_up_steps
        errors = np.zeros(simulation.size)

        def follow_person(step: int, controls: Floats) -> Floats:
            if step >= start and np.isfinite(controls).all():
                demand = longitudinal.pedal_to_acceleration(controls[:, pedal].clip(-1, 1))
                errors[:] += np.abs(demand - recorded[step])
                controls[:, pedal] = longitudinal.acceleration_to_pedal(recorded[step])
            return controls

        shadow(follow_person)
        ade = np.abs(steps["gap"].T - person["gap"][windows])[:, start + 1 :].mean(axis=1)
        return {"ade": ade, "mae": errors / (len(recorded) - start)}

    def ends_in_collision(self, last: Mapping[str, Array]) -> Flags:
        return last["gap"] <= 0

    def recorded_scenery(self, columns: Columns) -> dict[str, Any]:
        columns["distance"] = travelled(columns["speed"], self.settings.rate)
        return {}

    def badness(self, columns: Mapping[str, Array]) -> Floats:
        return columns["ade"] if "ade" in columns else -columns["min_ttc"]

    def harm(self, columns: Mapping[str, Array]) -> Floats:
        """A recording tells no impact speed, so there the earliest collision is the worst."""
        return columns["impact_speed"] if "impact_speed" in columns else super().harm(columns)
