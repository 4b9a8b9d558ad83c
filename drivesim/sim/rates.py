"""Running a slower controller inside a faster loop, such as a 10 Hz follower at 25 Hz."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache, lru_cache, partial

import numpy as np

from drivesim.core.compiled import step_kernel
from drivesim.core.random import stream
from drivesim.core.types import Array, Floats, Ints, Records
from drivesim.core.wiring import Call, Routine, bind, copying, copying_columns
from drivesim.sim.controller import Controller


@step_kernel
def _tick(own: Records, clocks: Records, beat_of: Ints, beat: int, purpose: int) -> None:
    """Move the slower controller's clocks on to its next decision."""
    for row in range(len(own)):
        clock, own_clock = clocks[row], own[row]
        if beat_of[row] != beat:
            # A row of another beat starts once, so that its memory is valid, and then rests.
            own_clock.step = min(own_clock.step + 1, 1)
            own_clock.done = True
            continue
        own_step = 0 if clock.step == 0 else own_clock.step + (not clock.done)
        own[row] = clock
        own_clock.step = own_step
        if purpose:
            own_clock.key = stream(clock.key, purpose)


@step_kernel
def _interpolate(at_tick: Floats, signals: Floats, earlier: Floats, shares: Floats) -> None:
    """Move each column of the signals back by its share of the way to the step before."""
    for row in range(len(signals)):
        for column in range(len(shares)):
            now = signals[row, column]
            at_tick[row, column] = now + shares[column] * (earlier[row, column] - now)


class AtOwnRate[Slower: Controller](Controller):
    """Lets a controller decide at the first step at or after each of its own ticks.

    In between, the controls are left as they are, so their array must outlast a step. Each row's
    ticks count from the start of that row's episode, so an episode is the same whatever runs beside
    it. Rows whose ticks fall on the same steps share a *beat*, and each beat that occurs gets its
    own twin of the controller.

    Args:
        controller: The slower controller.
        rate: Its decisions per second.
        attach: Attaches the controller, or a twin of it, to some clocks.
        smooth: Which columns of the signals are interpolated back to the moment of the tick.
        purpose: If not 0, the controller draws from this stream and not from the episode's key.
    """

    def __init__(
        self,
        controller: Slower,
        rate: float,
        attach: Callable[[Slower, Records], None],
        smooth: Floats | None = None,
        purpose: int = 0,
    ) -> None:
        self.controller = controller
        self.rate = rate
        self._attach = attach
        self._smooth = smooth
        self._purpose = purpose

    def prepare(self) -> None:
        ratio = Fraction(self.settings.rate / self.rate).limit_denominator(100)
        self._period = ratio.numerator  # The pattern of ticks repeats after this many steps.
        # For each step of that pattern that follows a tick, by how much of a step it is late.
        lateness = {step: step % ratio for step in range(self._period)}
        self._lateness = {step: float(late) for step, late in lateness.items() if late < 1}
        self._beat_of = np.zeros(self.size, np.int64)
        self._beats: dict[int, tuple[Slower, Records]] = {}
        self._beats_in_use: tuple[int, ...] = ()
        self._step = 0
        if self._smooth is not None:
            self._earlier = np.zeros((self.size, len(self._smooth)), np.float32)

    def begin(self, rows: Ints, signals: Array, clocks: Records) -> None:
        if len(rows) == self.size:
            self._step = 0
        beat = self._step
        self._beat_of[rows] = beat
        if beat not in self._beats:
            controller = self.controller.twin() if self._beats else self.controller
            own_clocks = clocks.copy()
            self._attach(controller, own_clocks)
            own_clocks["step"] = -1
            self._beats[beat] = controller, own_clocks
        self._beats_in_use = tuple(np.unique(self._beat_of).tolist())

    def controller_of(self, row: int) -> Slower:
        """The twin that decides for this row."""
        return self._beats[self._beat_of[row]][0]

    def wire(self, signals: Array, clocks: Records, controls: Array) -> Iterator[Call]:
        at_tick = signals if self._smooth is None else np.zeros_like(signals)
        decided = np.zeros_like(controls)

        @cache
        def sampling(steps_late: float) -> Call:
            """The call that finds the signals as they were `steps_late` of a step ago."""
            assert self._smooth is not None
            shares = np.float32(steps_late) * self._smooth
            return bind(_interpolate, at_tick, signals, self._earlier, shares)

        @cache
        def deciding(beat: int) -> list[Call]:
            """The calls with which this beat's twin decides."""
            controller, own_clocks = self._beats[beat]
            tick = bind(_tick, own_clocks, clocks, self._beat_of, beat, self._purpose)
            return [tick, *controller.wire_step(at_tick, own_clocks, decided)]

        def hold(beat: int) -> None:
            """Take what was decided for the rows of this beat, and leave the others."""
            members = self._beat_of == beat
            controls[members] = decided[members]

        @lru_cache(256)
        def routine_at(step: int, beats: tuple[int, ...]) -> Routine:
            """What there is to do at this step of the pattern."""
            routine = Routine()
            for beat in beats:
                steps_late = self._lateness.get((step - beat) % self._period)
                if steps_late is None:
                    continue
                if self._smooth is not None:
                    routine.append(sampling(steps_late))
                holding = copying(decided, controls) if len(beats) == 1 else partial(hold, beat)
                routine += [*deciding(beat), holding]
            return routine

        def decide() -> None:
            routine_at(self._step, self._beats_in_use).run()
            self._step = (self._step + 1) % self._period

        yield decide
        if self._smooth is not None:
            yield copying_columns(signals, self._earlier)
