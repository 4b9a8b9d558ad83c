"""The assistance's part of a step: read the sensors, ask each system, and arbitrate.

`car.intervening` says which controls the assistance has taken. The driver has the others.
"""

from collections.abc import Callable
from functools import cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from drivesim.core.compiled import formula, record_type, step_kernel
from drivesim.core.types import Floats, Records
from drivesim.sim import stepping
from drivesim.sim.assistance.built_in import BuiltInSystems
from drivesim.sim.assistance.systems import (
    MOST_CONTROLS,
    Sensors,
    Thresholds,
    parts_of,
    silent,
)
from drivesim.sim.assistance.users import UsersSystem
from drivesim.sim.controller import Controller
from drivesim.sim.rates import AtOwnRate
from drivesim.sim.settings import Settings


@formula
def _read_nothing(sensors: Sensors, car: stepping.Car, thresholds: Thresholds) -> None:
    pass


class Equipment(NamedTuple):
    """What a scenario's car has for its assistance.

    Attributes:
        sensors: The class that declares what a system reads.
        thresholds: The class that declares the settings of the built-in systems.
        read: A formula `(sensors, car, thresholds)` that fills in the scenario's own sensors.
    """

    sensors: type[Sensors] = Sensors
    thresholds: type[Thresholds] = Thresholds
    read: Callable[..., None] = _read_nothing


@cache
def _sensing_kernel(read: Callable[..., None]) -> Callable[..., bool]:
    def sense(
        cars: Records,
        clocks: Records,
        thresholds: Records,
        asked: Floats,
        sensors: Records,
        applied: Floats,
    ) -> bool:
        """Fill the sensors and give the driver every control, unless an action is not finite."""
        if not stepping.all_finite(asked):
            return False
        for row in range(len(cars)):
            car, clock, own = cars[row], clocks[row], sensors[row]
            own.time = clock.step / thresholds[0].rate
            own.gaze = car.gaze
            read(own, car, thresholds[clock.variant])
            for control in range(asked.shape[1]):
                applied[row, control] = asked[row, control]
                if control < MOST_CONTROLS:
                    own.controls[control] = asked[row, control]
            if not clock.done:
                car.warning = car.intervening = 0
        return True

    return step_kernel(sense, [read])


@step_kernel
def _arbitrate(
    cars: Records, clocks: Records, commands: Records, sensors: Records, applied: Floats
) -> None:
    """Carry out one controller's commands. Of two systems that take a control, the later wins."""
    for row in range(len(cars)):
        car, command = cars[row], commands[row]
        if clocks[row].done:
            continue
        car.warning |= command.warning
        car.intervening |= command.takes
        for control in range(MOST_CONTROLS):
            if command.takes >> control & 1:
                applied[row, control] = sensors[row].controls[control] = command.controls[control]


class Assistance:
    """The systems of one env, in the order in which they act.

    Args:
        settings: The env's settings.
        equipment: The scenario's sensors.
    """

    def __init__(self, settings: Settings, equipment: Equipment) -> None:
        self.settings = settings
        self.equipment = equipment
        self.thresholds = np.zeros(len(settings.variants), record_type(equipment.thresholds))
        for name in self.thresholds.dtype.names or ():
            self.thresholds[name] = [getattr(variant, name) for variant in settings.variants]
        self._systems: list[Controller] = []
        parts = [part for part in parts_of(settings.assist) if part is not silent]
        for is_built_in, neighbours in groupby(parts, lambda part: part in settings.systems):
            if is_built_in:
                systems = [settings.systems[name] for name in neighbours]
                self._systems.append(BuiltInSystems(systems, self.thresholds))
            else:
                self._systems += map(UsersSystem, neighbours)

    def attach(self, clocks: Records) -> None:
        """Give every system fresh memory for a batch with these clocks."""
        self._sensors = np.zeros(len(clocks), record_type(self.equipment.sensors))
        self._applied = np.zeros((len(clocks), self.settings.action_form.width))
        self._controllers = [self._at_own_rate(system.twin()) for system in self._systems]
        for controller in self._controllers:
            self._attach(controller, clocks)

    def _attach(self, controller: Controller, clocks: Records) -> None:
        controller.attach(self.settings, clocks)

    def _at_own_rate(self, system: Controller) -> Controller:
        rate = self.settings.rate
        if isinstance(system, UsersSystem) and system.own_rate(rate) < rate:
            return AtOwnRate(system, system.own_rate(rate), self._attach)
        return system

    def act(self, cars: Records, clocks: Records, asked: Floats) -> Floats:
        """The controls `[rows, width]` that are applied when the driver asks for these."""
        sensors, applied = self._sensors, self._applied
        sense = _sensing_kernel(self.equipment.read)
        if not sense(cars, clocks, self.thresholds, asked, sensors, applied):
            return asked  # The step refuses these.
        for controller in self._controllers:
            _arbitrate(cars, clocks, controller.control(sensors, clocks), sensors, applied)
        return applied
