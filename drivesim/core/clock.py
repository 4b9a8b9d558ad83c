"""A row's clock: which episode the row is in, how far, and what every controller is told of it."""

from typing import Annotated

import numpy as np

from drivesim.core.compiled import formula, kernel, record_type, step_kernel
from drivesim.core.random import Key, bits, choice, normal, stream
from drivesim.core.types import Floats, Ints, Records


class Clock:
    """The fields of one row's clock."""

    episode: int
    step: int
    root: Key  # The seed.
    key: Key  # The key of this episode's random streams, which follows from the two above.
    variant: Annotated[int, np.int32]  # Which combination of the drawn settings the episode has.
    done: bool
    evaluation: bool  # Whether the episode is one of `evaluate`'s, and not of a Gymnasium loop.
    alerted: bool  # Whether a warning or a threat is holding a person's eyes on the road.
    warned: bool  # Whether that alert comes from a collision warning.
    automated: bool  # Whether automation is driving, as far as the driver is told.
    reliance: Annotated[
        float, np.float32
    ]  # What automation now adds to a person's log odds of looking away.
    person_drove: bool  # Whether the recorded person made the last step in the driver's place.


CLOCK = record_type(Clock)


@formula
def begin_episode(clock: Clock) -> None:
    """Move a clock to the start of its next episode."""
    clock.episode += 1
    clock.key = bits(stream(clock.root, int(clock.evaluation)), clock.episode)
    clock.step = 0
    clock.done = clock.alerted = clock.warned = clock.person_drove = False


@step_kernel
def count_starting(clocks: Records) -> int:
    """How many rows are at the start of an episode."""
    count = 0
    for row in range(len(clocks)):
        count += clocks[row].step == 0
    return count


@kernel
def step_normals(clocks: Records, purpose: int, count: int) -> Floats:
    """Standard normal draws `[count, rows]` for the step that each row is at."""
    draws = np.empty((count, len(clocks)))
    for row in range(len(clocks)):
        key = stream(clocks[row].key, purpose)
        for n in range(count):
            draws[n, row] = normal(key, clocks[row].step * count + n)
    return draws


@kernel
def episode_choices(clocks: Records, purpose: int, count: int) -> Ints:
    """For each row's episode, a random whole number below `count`."""
    drawn = np.empty(len(clocks), np.int64)
    for row in range(len(clocks)):
        drawn[row] = choice(stream(clocks[row].key, purpose), 0, count)
    return drawn
