"""Running a slower controller inside a faster loop, such as a 10 Hz follower at 25 Hz."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from drivesim.core.compiled import kernel
from drivesim.core.random import stream
from drivesim.core.types import Array, Flags, Floats, Ints, Records
from drivesim.sim.controller import Controller


@kernel
def _tick(own: Records, clocks: Records, members: Flags, purpose: int) -> None:
    """Move the slower controller's clocks on to its next decision."""
    for row in range(len(own)):
        clock, own_clock = clocks[row], own[row]
        if not members[row]:
            # A row of another beat starts once, so that its memory is valid, and then rests.
            own_clock.step = min(own_clock.step + 1, 1)
            own_clock.done = True
            continue
        own_step = 0 if clock.step == 0 else own_clock.step + (not clock.done)
        own[row] = clock
        own_clock.step = own_step
        if purpose:
            own_clock.key = stream(clock.key, purpose)


class AtOwnRate[Slower: Controller](Controller):
    """Lets a controller decide at the first step at or after each of its own ticks.

    Its controls are held in between. Each row's ticks count from the start of that row's episode,
    so an episode is the same whatever runs beside it. Rows whose ticks fall on the same steps share
    a *beat*, and each beat that occurs gets its own twin of the controller.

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
        self._steps_per_tick = float(ratio)
        self._period = ratio.numerator  # The pattern of ticks repeats after this many steps.
        self._beat_of = np.zeros(self.size, np.int64)
        self._beats: dict[int, tuple[Slower, Records]] = {}
        self._members: dict[int, Flags] = {}
        self._step = 0
        self._earlier: Array | None = None
        self._held: Array | None = None

    def begin(self, rows: Ints, signals: Array, clocks: Records) -> None:
        if len(rows) == self.size:
            self._step = 0
        beat = self._step % self._period
        self._beat_of[rows] = beat
        if beat not in self._beats:
            controller = self.controller.twin() if self._beats else self.controller
            own_clocks = clocks.copy()
            self._attach(controller, own_clocks)
            own_clocks["step"] = -1
            self._beats[beat] = controller, own_clocks
        self._members = {int(beat): self._beat_of == beat for beat in np.unique(self._beat_of)}

    def controller_of(self, row: int) -> Slower:
        """The twin that decides for this row."""
        return self._beats[self._beat_of[row]][0]

    def decide(self, signals: Array, clocks: Records) -> Array:
        for beat, members in self._members.items():
            steps_late = (self._step - beat) % self._period % self._steps_per_tick
            if steps_late >= 1 - 1e-9:
                continue
            controller, own_clocks = self._beats[beat]
            _tick(own_clocks, clocks, members, self._purpose)
            controls = controller.control(self._at_tick(signals, steps_late), own_clocks)
            if self._held is None or len(self._members) == 1:
                self._held = controls.copy()
            else:
                self._held[members] = controls[members]
        self._step += 1
        self._earlier = signals
        assert self._held is not None
        return self._held

    def _at_tick(self, signals: Array, steps_late: float) -> Array:
        """The signals as they were at a tick between the last step and this one."""
        if self._smooth is None or self._earlier is None or not steps_late:
            return signals
        return signals + np.float32(steps_late) * self._smooth * (self._earlier - signals)
