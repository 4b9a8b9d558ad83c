"""What the agents that are made of other agents share."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

import cloudpickle

from drivesim.core.errors import unknown
from drivesim.core.types import Floats, Records
from drivesim.core.wiring import Call, Routine
from drivesim.drivers.base import Agent
from drivesim.sim.controller import Controller
from drivesim.sim.settings import Settings


class Part(Controller):
    """An agent inside another, with the settings that it is told.

    Args:
        agent: A lane keeper, a follower, or a member of a line-up.
        told: The settings of that agent's own scenario.
        variants: The same for each variant of the drive.
    """

    def __init__(self, agent: Agent, told: Settings, variants: Sequence[Settings]) -> None:
        self.agent = agent
        self.told = told
        self.told_variants = variants

    def attach_to(self, clocks: Records) -> None:
        """Let the agent take its seat in a batch with these clocks."""
        self.agent.attach(self.told, clocks, self.told_variants)

    def wire_step(self, signals: Floats, clocks: Records, controls: Floats) -> Iterator[Call]:
        with self.agent.running():
            routine = Routine(self.agent.wire_step(signals, clocks, controls))

        def run_users_code() -> None:
            with self.agent.running():
                routine.run()

        yield from [run_users_code] if self.agent.runs_user_code else routine

    def twin(self) -> Self:
        return type(self)(self.agent.twin(), self.told, self.told_variants)

    def columns_in(self, names: Sequence[str], renamed: dict[str, str]) -> list[int]:
        """Where the agent's signals are among the named signals of the whole drive."""
        own = [column.name for column in self.told.columns]
        if self.agent.reads_percepts:
            own += self.told.percepts
        return [names.index(renamed.get(name, name)) for name in own]


class Composite(Agent):
    """An agent made of other agents, which each get the driver settings that they have.

    Args:
        parts: The agents, already loaded.
    """

    def __init__(self, parts: Sequence[Agent]) -> None:
        super().__init__()
        self._parts = tuple(parts)
        self._follow_parts()

    @classmethod
    def of(cls, parts: Sequence[Agent]) -> Composite:
        """The agent of this kind that has these parts."""
        return cls(parts)

    def _follow_parts(self) -> None:
        self.reads_percepts = any(part.reads_percepts for part in self._parts)
        self.supervises = all(part.supervises for part in self._parts)
        self.is_learner = any(part.is_learner for part in self._parts)
        self.settings_read = tuple(key for part in self._parts for key in part.settings_read)

    def _with_parts(self, parts: Sequence[Any]) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _parts=tuple(parts))
        return twin

    def __copy__(self) -> Self:
        return self._with_parts([copy.copy(part) for part in self._parts])

    @property
    def parts(self) -> tuple[Agent, ...]:
        return self._parts

    @property
    def option_names(self) -> set[str]:
        return {name for part in self._parts for name in part.option_names}

    def with_options(self, **options: Any) -> Self:
        if strange := options.keys() - self.option_names:
            raise unknown("setting", min(strange), sorted(self.option_names))

        def changed(part: Agent) -> Agent:
            own = {key: value for key, value in options.items() if key in part.option_names}
            return part.with_options(**own)

        twin = self._with_parts([changed(part) for part in self._parts])
        twin.release()
        twin._follow_parts()
        return twin

    @property
    def runs_user_code(self) -> bool:
        return super().runs_user_code or any(part.runs_user_code for part in self._parts)

    @property
    def fitted_ranges(self) -> dict[str, list[float]]:
        """Where two parts have a range for one quantity, that of the later part counts."""
        return {name: span for part in self._parts for name, span in part.fitted_ranges.items()}

    def running(self) -> AbstractContextManager[None]:
        return nullcontext()  # Each part runs in its own context.

    def portable(self) -> Agent | bytes:
        if not self.runs_user_code:
            return self
        packed = [part.portable() for part in self._parts]
        for part, package in zip(self._parts, packed, strict=True):
            if part.runs_user_code and not isinstance(package, bytes):
                return self  # That part cannot be pickled.
        return cloudpickle.dumps(_Packed(type(self), packed, self.name, self.deterministic))

    def fingerprint(self) -> Any:
        prints = [part.fingerprint() for part in self._parts]
        return None if None in prints else [prints, self.deterministic]


class _Packed:
    """Unpickles as the agent with these parts. A user's own part travels as its own pickle."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, self.arguments


def _unpack(kind: type[Composite], parts: list[Any], name: str, deterministic: bool) -> Composite:
    whole = kind.of(
        [cloudpickle.loads(part) if isinstance(part, bytes) else part for part in parts]
    )
    whole.name, whole.deterministic = name, deterministic
    return whole
