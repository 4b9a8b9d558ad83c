"""The classic laws as agents."""

from typing import Any, ClassVar

import numpy as np

from drivesim.agents.classic import laws
from drivesim.agents.following import delay
from drivesim.agents.following.follower import Follower
from drivesim.checked import Checked, number
from drivesim.core.compiled import Array, kernel


def _parameter(meaning: str, unit: str, low: float, high: float) -> Any:
    """Declare a parameter, with the bounds within which a fit searches."""
    return number(..., meaning, unit, 0.001, 1000, json_schema_extra={"bounds": [low, high]})


class ClassicOptions(Checked):
    """What every classic law has."""

    reaction_time: float = number(
        0.0, "age of the readings that it acts on", "seconds", 0, delay.LONGEST
    )

    @classmethod
    def bounds(cls) -> dict[str, list[float]]:
        """The law's own parameters in order, with the limits of a fit."""
        extras: dict[str, Any] = {name: x.json_schema_extra for name, x in cls.model_fields.items()}
        return {name: extra["bounds"] for name, extra in extras.items() if extra}


class IdmOptions(ClassicOptions):
    """The Intelligent Driver Model's parameters."""

    desired_speed: float = _parameter("speed on a free road", "m/s", 36, 45)
    time_headway: float = _parameter("headway that it keeps", "seconds", 0.6, 3)
    standstill_gap: float = _parameter("gap in a queue", "metres", 1, 6)
    acceleration: float = _parameter("hardest acceleration", "m/s²", 0.5, 3)
    deceleration: float = _parameter("comfortable braking", "m/s²", 1, 4)


class FvdOptions(ClassicOptions):
    """The full velocity difference model's parameters."""

    time_headway: float = _parameter("headway that it keeps", "seconds", 0.6, 3)
    standstill_gap: float = _parameter("gap in a queue", "metres", 1, 8)
    relaxation: float = _parameter("pull towards the speed that suits the gap", "1/s", 0.01, 2)
    matching: float = _parameter("pull towards the lead's speed", "1/s", 0.05, 2)


class GippsOptions(ClassicOptions):
    """The parameters of Gipps's model."""

    foresight: float = _parameter("time that it allows itself to react", "seconds", 0.3, 3)
    standstill_gap: float = _parameter("gap in a queue", "metres", 1, 8)
    acceleration: float = _parameter("hardest acceleration", "m/s²", 0.3, 3)
    deceleration: float = _parameter("hardest braking that it plans with", "m/s²", 0.5, 6)
    lead_deceleration: float = _parameter("hardest braking that it expects", "m/s²", 0.5, 8)


@kernel
def _accelerations(law: int, parameters: Array, observations: Array) -> Array:
    accelerations = np.empty(len(observations))
    for row in range(len(observations)):
        seen = observations[row]
        accelerations[row] = laws.acceleration(
            law, parameters, seen.gap, seen.relative_speed, seen.speed
        )
    return accelerations


class Classic(Follower):
    """Applies a law to what it saw a reaction time ago."""

    law: ClassVar[int]
    options_type: ClassVar[type[ClassicOptions]]

    def configure(self) -> None:
        self._parameters = np.array([getattr(self.options, name) for name in self.options.bounds()])

    def prepare(self) -> None:
        super().prepare()
        self._delay = delay.Delay(self._shape, self.options.reaction_time)
        self.needs_every_step = self.options.reaction_time > 0 or self.moves_eyes

    def accelerate(self, observations: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        seen = self.named(self._delay(observations, clocks))
        return _accelerations(self.law, self._parameters, seen)


class Idm(Classic):
    """The Intelligent Driver Model."""

    kinds, law, options_type = ("idm",), laws.IDM, IdmOptions


class Fvd(Classic):
    """The full velocity difference model."""

    kinds, law, options_type = ("fvd",), laws.FVD, FvdOptions


class Gipps(Classic):
    """Gipps's safe-distance model."""

    kinds, law, options_type = ("gipps",), laws.GIPPS, GippsOptions
