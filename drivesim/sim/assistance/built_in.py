"""Built-in systems as one controller, whose rules are compiled into a single loop."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from drivesim.core.compiled import formula, step_kernel
from drivesim.core.types import Floats, Records
from drivesim.sim.assistance.systems import MEMORY, Command, Sensors, System, Thresholds
from drivesim.sim.controller import Controller

type _Apply = Callable[[Sensors, Command, Floats, Thresholds], None]


@formula
def _clear(sensors: Sensors, command: Command, memory: Floats, thresholds: Thresholds) -> None:
    command.warning = command.takes = 0


def _followed_by(earlier: _Apply, system: System, place: int, controls: Sequence[str]) -> _Apply:
    """A formula that applies the earlier systems, and then the one at this place in the list."""
    rule, warning = system.rule, system.warning
    control = controls.index(system.control) if system.control else 0
    takes = 1 << control if system.control else 0

    @formula
    def apply(sensors: Sensors, command: Command, memory: Floats, thresholds: Thresholds) -> None:
        earlier(sensors, command, memory, thresholds)
        acts, value = rule(sensors, sensors.controls[control], memory[place], thresholds)
        if acts:
            command.warning |= warning
            command.takes |= takes
            if takes:
                command.controls[control] = value

    return apply


@cache
def _compile(systems: tuple[System, ...], controls: tuple[str, ...]) -> Callable[..., None]:
    apply_all: _Apply = _clear
    for place, system in enumerate(systems):
        apply_all = _followed_by(apply_all, system, place, controls)

    def decide(
        sensors: Records, clocks: Records, memory: Floats, thresholds: Records, commands: Records
    ) -> None:
        for row in range(len(sensors)):
            apply_all(sensors[row], commands[row], memory[row], thresholds[clocks[row].variant])

    # The same rules make another kernel where the controls are in another order.
    decide.__qualname__ += "_".join(("", *controls))
    return step_kernel(decide, [system.rule for system in systems])


class BuiltInSystems(Controller):
    """Some built-in systems, in the order in which they act.

    Args:
        systems: The systems.
        thresholds: Their settings, with one record for each variant.
    """

    def __init__(self, systems: Sequence[System], thresholds: Records) -> None:
        self.systems = tuple(systems)
        self.thresholds = thresholds

    def prepare(self) -> None:
        self._controls = tuple(self.settings.action_form.names)
        self._memory = self.remember(np.float64, (len(self.systems), MEMORY))
        self._commands = self.remember(Command)

    def decide(self, signals: Records, clocks: Records) -> Records:
        kernel = _compile(self.systems, self._controls)
        kernel(signals, clocks, self._memory, self.thresholds, self._commands)
        return self._commands
