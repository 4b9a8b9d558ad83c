"""The one compiled loop that reads a car's sensors and applies its built-in systems."""

from collections.abc import Callable, Sequence
from functools import cache

from drivesim.core.clock import Clock
from drivesim.core.compiled import formula, step_kernel
from drivesim.core.types import Floats, Records
from drivesim.sim import stepping
from drivesim.sim.assistance.systems import MOST_CONTROLS, Sensors, System, Thresholds

type _Apply = Callable[[Sensors, stepping.Car, Floats, Thresholds], None]


@formula
def _apply_none(sensors: Sensors, car: stepping.Car, memory: Floats, limits: Thresholds) -> None:
    pass


def _followed_by(earlier: _Apply, system: System, place: int, controls: Sequence[str]) -> _Apply:
    """A formula that applies the earlier systems, and then the one at this place in the list."""
    rule, warning = system.rule, system.warning
    has_control = system.control is not None
    control = controls.index(system.control) if system.control else 0
    intervening = 1 << control if has_control and not system.automates else 0

    @formula
    def apply(sensors: Sensors, car: stepping.Car, memory: Floats, limits: Thresholds) -> None:
        earlier(sensors, car, memory, limits)
        acts, value = rule(sensors, sensors.controls[control], memory[place], limits)
        if acts:
            car.warning |= warning
            car.intervening |= intervening
            if has_control:
                sensors.controls[control] = value

    return apply


@formula
def no_further_step(sensors: Sensors, car: stepping.Car) -> None:
    """For a car whose systems have nothing to report besides their warnings."""


@formula
def read_nothing(
    sensors: Sensors, car: stepping.Car, clock: Clock, limits: Thresholds, past: Floats
) -> None:
    """For a car without sensors of its own."""


@cache
def compile_systems(
    systems: tuple[System, ...],
    controls: tuple[str, ...],
    read: Callable[..., None] | None,
    report: Callable[..., None],
) -> Callable[..., bool]:
    """The loop over all rows for some systems, in the order in which they act.

    Args:
        systems: The systems.
        controls: The names of the scenario's controls.
        read: The formula that fills in the sensors. Without it, the loop carries on from the
            sensors and the controls that earlier systems have left.
        report: The formula that writes what the systems have found into the car's state.
    """
    apply_all: _Apply = _apply_none
    for place, system in enumerate(systems):
        apply_all = _followed_by(apply_all, system, place, controls)
    is_first, read_sensors = read is not None, read or read_nothing

    def assist(
        cars: Records,
        clocks: Records,
        thresholds: Records,
        asked: Floats,
        sensors: Records,
        applied: Floats,
        memory: Floats,
        past: Floats,
    ) -> bool:
        """Fill `applied`, unless one of the driver's controls is not finite."""
        if not stepping.all_finite(asked):
            return False
        width = asked.shape[1]
        for row in range(len(cars)):
            car, clock, own = cars[row], clocks[row], sensors[row]
            if clock.done:
                continue
            limits = thresholds[clock.variant]
            if clock.step == 0:
                memory[row] = 0
            if is_first:
                car.warning = car.intervening = 0
                own.time, own.gaze = clock.step / limits.rate, car.gaze
                for control in range(min(width, MOST_CONTROLS)):
                    own.controls[control] = asked[row, control]
                read_sensors(own, car, clock, limits, past[row])
            apply_all(own, car, memory[row], limits)
            report(own, car)
            for control in range(width):
                is_shared = control < MOST_CONTROLS
                applied[row, control] = own.controls[control] if is_shared else asked[row, control]
        return True

    # The same rules make another kernel where the controls are in another order.
    assist.__qualname__ += "_".join(("", *controls, str(is_first)))
    return step_kernel(assist, [read_sensors, report, *(system.rule for system in systems)])
