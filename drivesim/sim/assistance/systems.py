"""What an assistance system is made of, and how the setting `assist` names systems."""

import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple

from drivesim.core.compiled import formula
from drivesim.core.errors import DrivesimError, unknown
from drivesim.core.types import Floats
from drivesim.core.user_code import names_code

MEMORY = 4
"""How many numbers a system may remember for each row, unless it declares more."""

MOST_CONTROLS = 4

COLLISION_WARNING, LANE_WARNING, OWN_WARNING = 1, 2, 4
TAKEOVER_REQUEST, ATTENTION_WARNING, URGENT_WARNING, DISPLAY_LOCKED = 8, 16, 32, 64
"""The bits of the `warning` code."""

WARNINGS = {
    COLLISION_WARNING: "Collision warning",
    LANE_WARNING: "Lane warning",
    OWN_WARNING: "Warning",
    TAKEOVER_REQUEST: "Take over now",
    ATTENTION_WARNING: "Watch the road",
    URGENT_WARNING: "Watch the road now",
    DISPLAY_LOCKED: "Display locked",
}

_PACKAGES = {"l2": ["acc", "lcc"]}  # Names that stand for several systems.
_SPEED_TOLERANCE = 0.005  # m/s, so that 10 km/h counts however it was rounded.


class Sensors:
    """What a system reads of one row, in SI units. Each scenario adds its own fields."""

    time: float
    gaze: int
    controls: Annotated[Floats, (MOST_CONTROLS,)]  # As the driver and earlier systems left them.


class Thresholds:
    """The settings that built-in systems read. Each scenario adds fields named as its settings."""

    rate: float


class Command:
    """What a user's system asks for in one row."""

    warning: int  # A bit for each warning.
    takes: int  # A bit for each control that the system takes from the driver.
    controls: Annotated[Floats, (MOST_CONTROLS,)]  # The values of the controls that it takes.


class System(NamedTuple):
    """A built-in system, which either gives a warning or takes a control.

    Attributes:
        rule: A formula `(sensors, asked, memory, thresholds)` for one row. `asked` is the driver's
            value of the control. The rule returns whether the system acts, and its own value.
        warning: The bit of the warning that it gives while it acts.
        control: The name of the control that it takes while it acts.
        automates: Whether it works that control all the time, and not only in emergencies.
        devices: What it senses with: any of "radar", "camera" and "tracker".
        memory: How many numbers it remembers for each row.
    """

    rule: Callable[..., tuple[bool, float]]
    warning: int = 0
    control: str | None = None
    automates: bool = False
    devices: tuple[str, ...] = ()
    memory: int = MEMORY


@formula
def has_lasted(memory: Floats, holds: bool, seconds: float, rate: float) -> bool:
    """Whether a condition has held for longer than a latency. `memory[0]` counts its steps."""
    memory[0] = memory[0] + 1 if holds else 0
    return memory[0] > round(seconds * rate)


@formula
def is_fast_enough(speed: float, least: float) -> bool:
    """Whether the car drives at a system's least speed (m/s) or faster."""
    return speed >= least - _SPEED_TOLERANCE


def silent(sensors: Any, controls: Any) -> tuple[bool, Any]:
    """A system that does nothing. It gives observations a `warning` column that stays at 0."""
    return False, controls


def learner(sensors: Any, controls: Any) -> tuple[bool, Any]:
    """Stands in `assist` for the learner of `Assistant-v0`."""
    return False, controls


def is_learned(part: Any) -> bool:
    """Whether a part of `assist` is a learner, or a file that one has saved."""
    return part is learner or (isinstance(part, str) and part.lower().endswith(".zip"))


def parts_of(assist: Any) -> list[Any]:
    """The names, or the one function, that the setting `assist` holds."""
    if assist is None:
        return []
    if callable(assist):
        return [assist]
    names = [part.strip() for part in assist.split("+")]
    return [part for name in names for part in _PACKAGES.get(name, [name])]


def is_users(part: Any) -> bool:
    """Whether a part of `assist` is the user's own code."""
    return part is not silent and (callable(part) or names_code(part))


def may_read_settings(part: Any) -> bool:
    """Whether a part of `assist` is a user's function that takes, or may take, the `settings`."""
    if callable(part):
        return "settings" in inspect.signature(part).parameters
    return is_users(part) and not is_learned(part)  # Its file has not been imported.


def check_names(assist: Any, built_in: Mapping[str, System], scenario: str) -> None:
    """Refuse a built-in system that this scenario does not have."""
    packages = {name: parts for name, parts in _PACKAGES.items() if {*parts} <= built_in.keys()}
    for name in [] if callable(assist) else map(str.strip, assist.split("+")):
        if name in _PACKAGES.keys() - packages.keys():
            raise DrivesimError(
                f"{name} is {' and '.join(_PACKAGES[name])} together, which {scenario} does not "
                "have; use the scenario driving"
            )
        if not (is_users(name) or name in built_in or name in packages):
            raise unknown(f"assistance in {scenario}", name, [*built_in, *packages])
    named = [part for part in parts_of(assist) if part in built_in]
    if repeated := [part for part in named if named.count(part) > 1]:
        raise DrivesimError(f"assist={assist} has {repeated[0]} twice")
