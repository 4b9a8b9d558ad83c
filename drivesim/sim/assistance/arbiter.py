"""The assistance's part of a step: read the sensors, ask each system, and arbitrate.

`car.automation` says whether automation drives, and `car.intervening` says which controls a system
has taken in an emergency. The driver has the others.
"""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from drivesim.core.compiled import record_type, step_kernel
from drivesim.core.errors import DrivesimError
from drivesim.core.types import Floats, Records
from drivesim.core.wiring import Call, Routine, bind
from drivesim.sim.assistance import built_in, flaws
from drivesim.sim.assistance.systems import (
    MOST_CONTROLS,
    Command,
    Sensors,
    System,
    Thresholds,
    is_learned,
    parts_of,
    silent,
)
from drivesim.sim.assistance.users import UsersSystem
from drivesim.sim.controller import Controller
from drivesim.sim.rates import AtOwnRate
from drivesim.sim.settings import Settings


class Equipment(NamedTuple):
    """What a scenario's car has for its assistance.

    Attributes:
        sensors: The class that declares what a system reads.
        thresholds: The class that declares the settings of the built-in systems.
        read: A formula `(sensors, car, clock, thresholds, past)` that fills in the scenario's own
            sensors. `past` is the memory that `flaws.as_sensed` needs.
        report: A formula `(sensors, car)` that runs after the built-in systems.
        assistant: Makes the controller for a part of `assist` that `is_learned`.
    """

    sensors: type[Sensors] = Sensors
    thresholds: type[Thresholds] = Thresholds
    read: Callable[..., None] = built_in.read_nothing
    report: Callable[..., None] = built_in.no_further_step
    assistant: Callable[[Any], Any] | None = None


@step_kernel
def _carry_out(
    cars: Records, clocks: Records, commands: Records, sensors: Records, applied: Floats
) -> None:
    """Apply the commands of a user's system. Of two systems that take a control, the later wins."""
    for row in range(len(cars)):
        car, command = cars[row], commands[row]
        if clocks[row].done:
            continue
        car.warning |= command.warning
        car.intervening |= command.takes
        for control in range(MOST_CONTROLS):
            if command.takes >> control & 1:
                applied[row, control] = sensors[row].controls[control] = command.controls[control]


class Assistance(Controller):
    """All systems of one env. From the cars and the driver's controls, it gives those that apply.

    Automation acts first, and the other systems in the order in which `assist` names them.

    Args:
        settings: The env's settings.
        equipment: The scenario's sensors.
    """

    def __init__(self, settings: Settings, equipment: Equipment) -> None:
        self.equipment = equipment
        self.thresholds = np.zeros(len(settings.variants), record_type(equipment.thresholds))
        for name in self.thresholds.dtype.names or ():
            self.thresholds[name] = [getattr(variant, name) for variant in settings.variants]
        known = settings.systems
        parts = [part for part in parts_of(settings.assist) if part is not silent]
        parts.sort(key=lambda part: not (part in known and known[part].automates))
        # The first stage reads the sensors, and so it is there even without a built-in system.
        self._stages: list[tuple[System, ...] | UsersSystem] = [()]
        for is_built_in, neighbours in groupby(parts, lambda part: part in known):
            if not is_built_in:
                self._stages += map(self._own_system, neighbours)
            elif len(self._stages) == 1:
                self._stages[0] = tuple(known[name] for name in neighbours)
            else:
                self._stages.append(tuple(known[name] for name in neighbours))

    def _own_system(self, part: Any) -> UsersSystem:
        if not is_learned(part):
            return UsersSystem(part)
        if self.equipment.assistant is None:
            raise DrivesimError("a trained assistant needs a scenario with a lead")
        return self.equipment.assistant(part)

    @property
    def own_systems(self) -> list[Controller]:
        """The attached systems that are not built in."""
        return [memory for memory in self._memories if isinstance(memory, Controller)]

    def attach_to(self, settings: Settings, cars: Records, clocks: Records) -> None:
        """Give every system fresh memory for a batch with these cars and clocks."""
        self.attach(settings, clocks)
        self._cars, self._clocks = cars, clocks
        self._controls = tuple(settings.action_form.names)
        self._sensors = np.zeros(self.size, record_type(self.equipment.sensors))
        self._asked = np.zeros((self.size, settings.action_form.width))
        self._applied = np.zeros_like(self._asked)
        self._commands = [np.zeros(self.size, record_type(Command)) for _ in self._stages]
        self._routine = Routine()
        self._past = flaws.blank_past(self.size, max(x.sensor_delay_steps for x in self.variants))
        self._memories = [self._memory_of(stage, clocks) for stage in self._stages]

    def _memory_of(
        self, stage: tuple[System, ...] | UsersSystem, clocks: Records
    ) -> Floats | Controller:
        """Room for what built-in systems remember, or a user's system with a memory of its own."""
        if isinstance(stage, tuple):
            most = max((system.memory for system in stage), default=0)
            return np.zeros((self.size, len(stage), most))
        controller: Controller = stage.twin()
        if (rate := stage.own_rate(self.settings.rate)) < self.settings.rate:
            controller = AtOwnRate(controller, rate, self._attach_system)
        self._attach_system(controller, clocks)
        return controller

    def _attach_system(self, controller: Controller, clocks: Records) -> None:
        controller.attach(self.settings, clocks)

    def _wire_stages(self) -> Iterator[Call]:
        cars, clocks, sensors = self._cars, self._clocks, self._sensors
        asked, applied = self._asked, self._applied
        read: Callable[..., None] | None = self.equipment.read
        for stage, memory, commands in zip(
            self._stages, self._memories, self._commands, strict=True
        ):
            if isinstance(memory, Controller):
                yield from memory.wire_step(sensors, clocks, commands)
                yield bind(_carry_out, cars, clocks, commands, sensors, applied)
                continue
            assist = built_in.compile_systems(stage, self._controls, read, self.equipment.report)
            yield bind(
                assist, cars, clocks, self.thresholds, asked, sensors, applied, memory, self._past
            )
            read = None

    def arbitrate(self, asked: Floats) -> Floats:
        """The controls `[rows, width]` that apply, where the driver has `asked` for these."""
        if not self._routine:
            self._routine[:] = self._wire_stages()
        self._asked[...] = asked
        first_stage, *later_stages = self._routine
        is_finite = first_stage()
        if not is_finite:
            return asked  # The step refuses these.
        for call in later_stages:
            call()
        return self._applied
