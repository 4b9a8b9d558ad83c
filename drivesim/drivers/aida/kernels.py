"""AIDA's step as compiled loops over the rows of a batch."""

from typing import Any

import numpy as np

from drivesim.core import rows
from drivesim.core.compiled import fast_kernel, formula, step_kernel
from drivesim.core.gaze import TARGETS
from drivesim.core.types import Floats, Ints, Records
from drivesim.drivers.aida import body, inference, step
from drivesim.drivers.aida.body import Habits, Mood, Sight, Traits
from drivesim.drivers.following.timing import RATE

UNSEEN, EXACT = len(TARGETS), len(TARGETS) + 1
"""The views of the lead that come after those from each glance target."""

GAP, RELATIVE_SPEED, INVERSE_TAU, LEAD_ACCELERATION, DOUBT, SEEN, GAZE = range(7)
"""The columns of the table `lead`, which holds what reaches the driver after their delay."""


class Driver:
    """One row's `Traits` and `Mood`, and the state of the car and the foot."""

    own_gap_scale: np.float32
    alarm: np.float32
    braking_limit: float  # m/s²
    gap_scale: np.float32
    unease: np.float32  # m/s
    speed: np.float32  # m/s
    acceleration: np.float32  # m/s², the car's in the last step.
    step: int  # The last step at which the driver thought.
    foot: float  # m/s², what the driver's own foot asks for.


@formula
def _unpack(driver: Any, lead: Floats, row: int) -> tuple[Traits[float], Mood[float], Sight[float]]:
    traits = Traits(driver.own_gap_scale, driver.alarm, driver.braking_limit)
    sight = Sight(
        lead[row, GAP],
        lead[row, RELATIVE_SPEED],
        lead[row, INVERSE_TAU],
        lead[row, LEAD_ACCELERATION],
        lead[row, DOUBT],
        driver.speed,
        driver.acceleration,
    )
    return traits, Mood(driver.gap_scale, driver.unease), sight


@fast_kernel
def think(
    scratch: rows.Scratch,
    chances: Floats,
    drivers: Records,
    beliefs: Floats,
    clocks: Records,
    signals: Floats,
    speed_column: int,
    lead: Floats,
    views: Ints,
    evidence_of: Ints,
    belief_hold: float,
    habits: Habits,
    bells: Floats,
    evidence: Floats,
    *tables: Floats,
) -> None:
    """Update `beliefs[row]`, and put the actions' probabilities into `chances[row]`.

    A row that sees the lead from one of the `views` weighs it by `evidence[n]`, where n is
    `evidence_of[variant, view]`. `tables` are the other fields of `inference.Plan`.
    """
    for row in range(len(drivers)):
        rows.clear(scratch)
        driver, clock, speed = drivers[row], clocks[row], signals[row, speed_column]
        if clock.done and 0 < clock.step <= driver.step:
            continue  # The row rests, and has nothing new to think about.
        driver.step = clock.step
        driver.acceleration = (speed - driver.speed) * np.float32(RATE) if clock.step else 0
        driver.speed = speed
        traits, mood, sight = _unpack(driver, lead, row)
        plan = inference.Plan(evidence[evidence_of[clock.variant, views[row]]], *tables)
        hold = belief_hold if views[row] == UNSEEN else 0.0
        belief, mood, policy = step.think(
            np,
            scratch,
            habits,
            traits,
            plan,
            bells,
            beliefs[row],
            mood,
            sight,
            clock.step == 0,
            hold,
        )
        driver.gap_scale, driver.unease = mood
        for state in range(len(belief)):
            beliefs[row, state] = belief[state]
        for action in range(len(policy)):
            chances[row, action] = policy[action]


@step_kernel
def note_views(views: Ints, lead: Floats, clocks: Records, delays: Floats) -> None:
    """Write from where each row saw the lead. An episode's first reading is exact."""
    for row in range(len(lead)):
        views[row] = EXACT
        if clocks[row].step > delays[row]:
            views[row] = int(lead[row, GAZE]) if lead[row, SEEN] else UNSEEN


@step_kernel
def press(drivers: Records, clocks: Records, lead: Floats, wanted: Floats, habits: Habits) -> None:
    """Move each row's foot towards the `wanted` acceleration, and write there what it asks for."""
    for row in range(len(drivers)):
        driver = drivers[row]
        traits, mood, sight = _unpack(driver, lead, row)
        # A driver who takes over from the recorded person finds the pedal where the person left it.
        foot = driver.acceleration if clocks[row].person_drove else driver.foot
        wanted[row] = body.press(np, habits, traits, mood, sight, foot, wanted[row])
        driver.foot = body.eased(np, wanted[row], sight.speed)
