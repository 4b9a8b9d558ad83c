"""The compiled loops that start and step a batch, written once for all scenarios.

A scenario gives five formulas, each for one row, and `compile_kernels` builds the loops around
them. A step runs look → move → score → sense. The argument `tables` is the tuple of the
scenario's own tables, such as its roads.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from drivesim.core.clock import begin_episode
from drivesim.core.compiled import step_kernel
from drivesim.core.random import VARIANT, choice, stream
from drivesim.core.types import Array, Flags, Floats, Ints, Records
from drivesim.sim import eyes, stepping
from drivesim.sim.reporting import Report

BAD_ACTION = -1
"""What a step returns, before it changes anything, for an action that is not finite."""


class Kernels(NamedTuple):
    """A scenario's two compiled loops. `Simulation` calls them."""

    start: Callable[..., None]
    step: Callable[..., int]


def compile_kernels(
    report: Report,
    *,
    place: Callable[..., None],
    first_sight: Callable[..., None],
    move: Callable[..., tuple[bool, Any]],
    score: Callable[..., float],
    sense: Callable[..., None],
) -> Kernels:
    """Build a scenario's loops from its formulas.

    Args:
        report: What a vector env reports of each row.
        place: `(row, car, clock, world, options, tables)` puts the car at its start.
        first_sight: `(observations, row, car, clock, world, tables)` writes the first observation.
        move: `(controls, row, car, clock, world, tables)` moves the car through one step. It
            returns whether the episode ends, and any facts of the motion that the next two need.
        score: `(car, world, motion)` sets the scenario's terms of the reward and returns their sum.
        sense: `(observations, row, car, clock, world, motion, tables)` writes the observation.
    """
    write_report = report.write

    def start(
        rows: Ints,
        options: Records,
        open_variants: Ints,
        cars: Records,
        clocks: Records,
        worlds: Records,
        durations: Floats,
        person_gaze: Ints,
        observations: Floats,
        words: Floats,
        flags: Flags,
        memory: tuple[Floats, Flags],
        *tables: Array,
    ) -> None:
        """Begin the next episode in each of `rows`, under one of the `open_variants`."""
        for row in rows:
            car, clock = cars[row], clocks[row]
            begin_episode(clock)
            clock.variant = open_variants[choice(stream(clock.key, VARIANT), 0, len(open_variants))]
            world = worlds[clock.variant]
            car.track = stepping.pick_track(clock, world)
            place(row, car, clock, world, options[0], tables)
            stepping.engage(car, clock, world)
            eyes.start(car, clock, world, durations, person_gaze)
            first_sight(observations, row, car, clock, world, tables)
            write_report(words, flags, memory, row)

    def step(
        first: int,
        stop: int,
        ended: Ints,
        controls: Floats,
        cars: Records,
        clocks: Records,
        worlds: Records,
        durations: Floats,
        person_gaze: Ints,
        observations: Floats,
        words: Floats,
        flags: Flags,
        memory: tuple[Floats, Flags],
        *tables: Array,
    ) -> int:
        """Advance the unfinished rows from `first` to `stop`, and count those that end.

        The rows that end are listed in `ended[first:]`.
        """
        if not stepping.all_finite(controls):
            return BAD_ACTION
        gaze_column = np.uint64(controls.shape[1] - 1)
        finished = 0
        for row in range(stop):  # Counting from 0 spares every check for a negative index.
            car, clock = cars[row], clocks[row]
            if row < first or clock.done:
                continue
            world = worlds[np.uint64(clock.variant)]
            if world.is_assisted:
                stepping.count_assistance(car)
                eyes.hear_warnings(car, clock, world)
                if world.warns:
                    observations[row, -1] = car.warning
            if world.has_gaze:
                eyes.look(car, clock, world, durations, person_gaze, controls[row, gaze_column])
            # Behind a recorded lead a drive goes on after a collision, but it earns nothing more.
            had_collided = car.collided
            ends, motion = move(controls, row, car, clock, world, tables)
            if not had_collided:
                stepping.settle(car, clock, world, score(car, world, motion))
            stepping.tick(car, clock, world, ends)
            sense(observations, row, car, clock, world, motion, tables)
            clock.alerted = eyes.is_alerted(car, clock)
            write_report(words, flags, memory, row)
            ended[first + finished] = row
            finished += clock.done
        return finished

    return Kernels(
        step_kernel(start, (place, first_sight)), step_kernel(step, (move, score, sense))
    )
