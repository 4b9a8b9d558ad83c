"""What one drive behind a lead car amounts to."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from drivesim.core import longitudinal
from drivesim.core.compiled import Array, formula, kernel, record_type
from drivesim.sim.measures import Columns, Intervene, Measured, Measures, Spread, travelled
from drivesim.sim.metric import Metric
from drivesim.sim.simulation import Simulation

LONGEST_TTC = 60.0  # s
_LONGEST_COMPARED = 30.0  # s to collision
SLOWEST_FOR_HEADWAY = 1.0  # m/s
LEAD_BRAKING, BRAKING, HARD_BRAKING = 1.5, 2.0, 4.0  # m/s²


class _Sums:
    min_ttc: float
    jerk: float
    jerk_squares: float
    slowest: float
    fastest: float
    nearest: float
    farthest: float
    most_closing: float
    most_opening: float
    peak_deceleration: float
    lead_onset: float  # s at which the lead last began to brake
    time_to_brake: float
    hard_braking_at: float
    moving: int  # steps with a headway
    lead_braking: bool


@formula
def _add_braking(total: _Sums, own: float, lead: float, time: float) -> None:
    """Take in one step's decelerations (m/s²), which hold from `time` on."""
    if lead >= LEAD_BRAKING and not total.lead_braking:
        total.lead_onset = time
    total.lead_braking = lead >= (LEAD_BRAKING / 3 if total.lead_braking else LEAD_BRAKING)
    if own >= BRAKING > total.peak_deceleration:
        total.time_to_brake = time - total.lead_onset
    if own >= HARD_BRAKING > total.peak_deceleration:
        total.hard_braking_at = time
    total.peak_deceleration = max(total.peak_deceleration, own)


@kernel
def _sum_up(
    steps: Array, lengths: Array, collided: Array, rate: int, sums: Array, headways: Array
) -> None:
    for row in range(len(lengths)):
        total = sums[row]
        total.min_ttc = 0.0 if collided[row] else LONGEST_TTC
        total.slowest = total.nearest = total.most_closing = np.inf
        total.most_opening = -np.inf
        total.lead_onset = total.time_to_brake = total.hard_braking_at = np.nan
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
            if step >= 1:
                before = steps[step - 1, row]
                own, lead = before.speed - now.speed, before.lead_speed - now.lead_speed
                _add_braking(total, own * rate, lead * rate, (step - 1) / rate)
            if step >= 2:
                jerk = (
                    now.speed - 2 * steps[step - 1, row].speed + steps[step - 2, row].speed
                ) * rate**2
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


class FollowingMeasures(Measures):
    """Gaps, headways and smoothness up to the first contact, and errors against a recorded person.

    The worst drive has the hardest collision, else the largest ADE or the least time to collision.
    """

    metrics: ClassVar = {
        "impact_speed": Metric(
            "Impact speed", "m/s", "mean", "impact_speed", rare=10, rare_at_most="start_speed"
        ),
        "ade_iqm": Metric("ADE-IQM", "m", "iqm", "ade"),
        "mae_iqm": Metric("MAE-IQM, offline", "m/s²", "iqm", "mae"),
        "min_ttc": Metric(
            "Minimum time to collision, median", "s", "median", "min_ttc", most=LONGEST_TTC
        ),
        "time_headway": Metric("Time headway, median", "s", "median", "time_headway"),
        "peak_deceleration": Metric(
            "Peak deceleration, median", "m/s²", "median", "peak_deceleration"
        ),
        "time_to_brake": Metric("Time to brake, median", "s", "median", "time_to_brake"),
        "jerk_sd": Metric("Jerk SD", "m/s³", "mean", "jerk_sd"),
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
        "ttc": Spread("Time to collision", "s", (0, _LONGEST_COMPARED)),
        "acceleration": Spread("Acceleration", "m/s²", (-9.01, 3.99)),
        "jerk": Spread("Jerk", "m/s³", (-10.025, 9.975)),
    }
    units: ClassVar = {"speed": "m/s", "relative_speed": "m/s", "gap": "m"}

    def of_steps(self, steps: Array, lengths: Array, collided: Array) -> Measured:
        sums = np.zeros(len(lengths), record_type(_Sums))
        headways = np.full((len(lengths), lengths.max() + 1), np.inf, np.float32)
        _sum_up(steps, lengths, np.ascontiguousarray(collided), self.settings.rate, sums, headways)
        headways.sort()
        moving, rows = sums["moving"], np.arange(len(lengths))
        middle = (headways[rows, (moving - 1) // 2].astype(float) + headways[rows, moving // 2]) / 2
        jerks = np.where(lengths - collided > 1, lengths - collided - 1, np.nan)
        measures = {
            "start_speed": steps["speed"][0].copy(),
            "min_gap": np.where(collided, 0.0, sums["nearest"]),
            "min_ttc": sums["min_ttc"],
            "time_headway": np.where(moving > 0, middle, np.nan),
            "peak_deceleration": sums["peak_deceleration"],
            "time_to_brake": sums["time_to_brake"],
            "hard_braking_at": sums["hard_braking_at"] + self.settings.warm_up,
            "jerk_sd": np.sqrt(
                np.maximum(sums["jerk_squares"] / jerks - (sums["jerk"] / jerks) ** 2, 0)
            ),
        }
        extremes = {
            "speed": (sums["slowest"], sums["fastest"]),
            "gap": (sums["nearest"], sums["farthest"]),
            "relative_speed": (sums["most_closing"], sums["most_opening"]),
        }
        return Measured(measures, extremes)

    def samples(self, steps: Array) -> Columns:
        """Changes are taken over a tenth of a second, or the nearest to that."""
        gap, speed, lag = steps["gap"], steps["speed"], round(self.settings.rate / 10)
        ttc, per_second = gap / (speed - steps["lead_speed"]), self.settings.rate / lag
        acceleration = (speed[lag:] - speed[:-lag]) * per_second
        return {
            "headway": np.where(speed > SLOWEST_FOR_HEADWAY, gap / speed, np.nan),
            "ttc": np.where((ttc > 0) & (ttc < _LONGEST_COMPARED), ttc, np.nan),
            "acceleration": acceleration,
            "jerk": (acceleration[lag:] - acceleration[:-lag]) * per_second,
        }

    def of_simulation(self, simulation: Simulation, collided: Array) -> Columns:
        names = ("impact_time", "impact_speed")
        return {name: np.where(collided, simulation.cars[name], np.nan) for name in names}

    def against_person(
        self, simulation: Simulation, steps: Array, shadow: Callable[[Intervene], object]
    ) -> Columns:
        """The error of position when driving, and of acceleration when shadowing the person."""
        person, windows = self.settings.windows.columns, simulation.cars["track"]
        recorded = np.diff(person["speed"][windows]).T * self.settings.rate
        pedal = self.settings.action_form.names.index("pedal")
        errors, start = np.zeros(simulation.size), self.settings.warm_up_steps

        def follow_person(step: int, controls: Array) -> Array:
            if step >= start and np.isfinite(controls).all():
                demand = longitudinal.pedal_to_acceleration(controls[:, pedal].clip(-1, 1))
                errors[:] += np.abs(demand - recorded[step])
                controls[:, pedal] = longitudinal.acceleration_to_pedal(recorded[step])
            return controls

        shadow(follow_person)
        ade = np.abs(steps["gap"].T - person["gap"][windows])[:, start + 1 :].mean(axis=1)
        return {"ade": ade, "mae": errors / (len(recorded) - start)}

    def ends_in_collision(self, last: Mapping[str, Array]) -> Array:
        return last["gap"] <= 0

    def recorded_scenery(self, columns: Columns) -> dict[str, Any]:
        columns["distance"] = travelled(columns["speed"], self.settings.rate)
        return {}

    def badness(self, columns: Mapping[str, Array]) -> Array:
        return columns["ade"] if "ade" in columns else -columns["min_ttc"]

    def harm(self, columns: Mapping[str, Array]) -> Array:
        """A recording tells no impact speed, so there the earliest collision is the worst."""
        return columns["impact_speed"] if "impact_speed" in columns else super().harm(columns)
