"""Tuning AIDA through the simulator, so that it drives well and not only predicts well.

Recorded windows teach it to be where the person was, and recorded near-crashes how people brake.
Simulated drives cover what recordings lack. `losses` has what is asked in each.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from drivesim.core.types import Array, Floats
from drivesim.data.recordings.dataset import Dataset
from drivesim.drivers.aida import body, inference
from drivesim.drivers.aida.fit import exercises, losses
from drivesim.drivers.aida.fit.driving import BODY, LONGEST_DELAY, Drives, drive, style_of
from drivesim.drivers.aida.fit.estimate import Driver, first_guess, map_loss, sample_features
from drivesim.drivers.following import features, mixture
from drivesim.drivers.following.fit.actions import fit_actions, with_hard_braking
from drivesim.drivers.following.fit.closed_loop import recorded_features
from drivesim.drivers.following.fit.windows import (
    Following,
    join,
    near_crashes,
    seen_ranges,
    split_windows,
)
from drivesim.drivers.following.timing import RATE
from drivesim.fitting.descent import descend
from drivesim.fitting.job import Fitted, Job

STATES = 48
STEPS = 5000
_BATCH = {
    "recorded": 32,
    "traffic": 4,
    "steady": 6,
    "gentle_stops": 5,
    "approaches": 5,
    "emergencies": 10,
    "near_crashes": 10,
}
_SIMULATED = ("traffic", "steady", "gentle_stops", "approaches", "emergencies")
_DRAWN_SHARE = 0.6
_DRAWN_LIMITS = (5.0, 8.0)  # m/s²
_STYLES = (-0.8, 1.15)  # About 0.6 to 4.4 s of headway.
_MAP_WEIGHT = 0.004
_DEGREE, _OWN_PACE, _ACTION_PACE = 3, 0.3, 0.25  # See `_changed`.
_ONLY_LONGEST = 30.0  # The log of a Poisson rate that leaves the longest horizon all the weight.
_NEGLIGIBLE = 1e-4  # Leaving out smaller weights spares a third of the time of driving.
_SPEED_BAND = 5.0  # m/s
_TAKEOVERS = (15, 28)  # Steps into a near-crash, whose hard braking starts at about step 30.

# The effects of the scorecard that the simulated drives or the settings aim at.
_TAUGHT = (
    *("emergency", "peak", "peak_mean", "peak_sd", "approach", "crawling"),
    *("open_road", "equilibrium", "own_headway", "dropping_back", "long_glances"),
)

type Parts = dict[str, Following]
"""Windows by kind, which is the name of their function in `losses`."""


def _styles(windows: Following, kinds: Array, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The style with which each window's driver starts, and the one on which they settle."""
    count, first = windows.size, np.asarray(style_of(windows))
    as_found = np.log(windows.gap[0] / body.settled_gap(windows.speed[0]))
    # Some simulated drivers have been told to keep the headway that they start with.
    keeps_pace = np.abs(windows.lead_speed[0] - windows.speed[0]) < 0.5
    is_told = np.isin(kinds, _SIMULATED) & keeps_pace & (rng.random(count) < 0.5)
    first = np.where(is_told, as_found.clip(*_STYLES), first)
    # Behind a steady lead, drivers are found away from the gap that they prefer.
    displaced = (as_found + rng.normal(-0.25, 0.55, count)).clip(*_STYLES)
    first = np.where(kinds == "steady", displaced, first)
    # The other simulated drivers drift to a headway of their own, as those of a population do.
    drifts = np.isin(kinds, _SIMULATED) & (kinds != "steady") & ~is_told
    return first, np.where(drifts, rng.normal(0, BODY["headway_spread"], count), first)


def _action_draws(steps: int, count: int, rng: np.random.Generator) -> Floats:
    """Draws `[steps, windows]` for the actions. Half of the windows take the mean action."""
    pair = mixture.first_draws((rng.normal(size=count), rng.normal(size=count)))
    draws = []
    for kick in rng.normal(size=(steps, count)):
        draws.append(pair[0])
        pair = mixture.next_draws(pair, kick)
    return np.where(rng.random(count) < 0.5, draws, 0)


def _drives(parts: Parts, rng: np.random.Generator) -> Drives:
    """All windows as one batch, each with a driver."""
    windows = join(list(parts.values()))
    kinds = np.repeat(list(parts), [part.size for part in parts.values()])
    steps, count = len(windows.gap) - 1, windows.size
    # Most drivers in emergencies differ in delay and braking limit, as those of a population do.
    is_drawn = (kinds != "recorded") & (rng.random(count) < _DRAWN_SHARE)
    delay = rng.integers(1, LONGEST_DELAY, count, endpoint=True)
    braking_limit = np.where(is_drawn, rng.uniform(*_DRAWN_LIMITS, count), BODY["braking_limit"])
    # The person in a near-crash could brake at least as hard as they did.
    braking_limit = np.maximum(braking_limit, -windows.acceleration.min(0))
    usual_speed = np.maximum(BODY["desired_speed"], windows.lead_speed.max(0) + 2)
    first_style, style = _styles(windows, kinds, rng)
    drives = Drives(
        windows,
        first_style,
        style,
        desired_speed=np.where(kinds == "approaches", windows.speed[0], usual_speed),
        delay=np.where(is_drawn, delay, round(BODY["reaction_time"] * RATE)),
        braking_limit=braking_limit,
        takeover=np.where(kinds == "near_crashes", rng.integers(*_TAKEOVERS, count), 0),
        draws=_action_draws(steps, count, rng),
        errors=rng.standard_normal((steps, 2, count)),
    )
    return jax.device_put(drives)


def _perceived(windows: Following) -> Floats:
    return recorded_features(windows, features.KNEE, jnp.exp(-style_of(windows)))


def _terms(driver: Driver, drives: Drives, sizes: dict[str, int]) -> losses.Terms:
    """Drive a batch whose windows are of these kinds, so many of each in turn, and judge it."""
    plan, windows = driver.longest_plan(), drives.windows
    driven, thoughts = drive(driver, plan, drives)
    style = -jnp.log(jax.lax.stop_gradient(thoughts.gap_scale))
    terms: losses.Terms = {}
    first = 0
    for kind, size in sizes.items():
        own = slice(first, first + size)
        first += size
        part = type(driven)(*(column[:, own] for column in driven))
        found = getattr(losses, kind)(part, windows.take(own), style[:, own])
        terms |= {f"{kind} {name}": term for name, term in found.items()}

    gap = jax.lax.stop_gradient(thoughts.seen_gap)
    motion = jax.lax.stop_gradient(thoughts.seen_motion)
    before_contact = jax.lax.cummin(jax.lax.stop_gradient(driven.gap)) > 0
    some = windows.take(np.s_[: sizes["recorded"] : 8])
    return terms | {
        "belief": losses.belief_error(thoughts.state_gap, gap, before_contact),
        "belief in motion": losses.motion_error(thoughts.state_motion, motion, before_contact),
        "map": _MAP_WEIGHT * map_loss(plan, driver.actions, _perceived(some), some.acceleration),
    }


def _changed(start: Driver, change: Driver) -> Driver:
    """The driver that the optimiser's variables stand for.

    They move the transitions mostly through polynomials over the ordered actions. Left to learn
    each action's transitions alone, the driver chatters between actions and fits worse.
    """
    count = len(start.actions.means)
    shapes = np.polynomial.legendre.legvander(np.linspace(-1, 1, count), _DEGREE)
    basis = np.hstack([shapes, _OWN_PACE * np.eye(count)])
    generative = change.generative._replace(
        transition_logits=jnp.einsum("ak,kst->ast", basis, change.generative.transition_logits)
    )
    actions = jax.tree.map(lambda part: _ACTION_PACE * part, change.actions)
    return jax.tree.map(jnp.add, start, Driver(generative, actions))


def _no_change(start: Driver) -> Driver:
    zeros = jax.tree.map(np.zeros_like, start)
    transitions = np.pad(zeros.generative.transition_logits, ((0, _DEGREE + 1), (0, 0), (0, 0)))
    return zeros._replace(generative=zeros.generative._replace(transition_logits=transitions))


def _first_driver(job: Job, training: Following, pools: Parts) -> Driver:
    """The paper's estimate, from recorded windows and from a careful driver's emergencies.

    Those are only there to put states, and a first idea of braking, where recordings have none.
    """
    rng = job.rng
    shown = {"recorded": training}
    for kind in ("traffic", "emergencies", "approaches"):
        shown[kind] = exercises.driven_simply(pools[kind])
    counts = {"recorded": 12_000, "traffic": 3000, "emergencies": 2000, "approaches": 3000}
    points = [sample_features(_perceived(shown[kind]), counts[kind], rng) for kind in counts]
    brakes_hard = shown["emergencies"].acceleration < -2.5
    braking = np.asarray(_perceived(shown["emergencies"]))[:, :-1][:, brakes_hard]
    points.append(sample_features(braking[:, None], 3000, rng))
    actions = with_hard_braking(fit_actions(training.acceleration, rng))

    def batch(size: int = 6) -> Following:
        return join([part.take(rng.integers(part.size, size=size)) for part in shown.values()])

    @jax.jit
    def loss(generative: inference.Parameters, windows: Following) -> Floats:
        plan = Driver(generative, actions).longest_plan()
        return map_loss(plan, actions, _perceived(windows), windows.acceleration)

    judged = batch(40)
    generative = descend(
        loss,
        first_guess(np.vstack(points), STATES, len(actions.means), 1.5, rng),
        batch=batch,
        validate=lambda found: loss(found, judged),
        steps=job.scaled(300),
        rate=0.03,
        label="MAP estimate",
        in_pairs=True,
        progress=job.progress,
    )[0]
    return Driver(generative, actions)


def _sampler(training: Following, rng: np.random.Generator) -> Callable[[int], Following]:
    """Rare speeds get more than their share, so that one common regime does not take all states."""
    bands = (training.speed.mean(0) // _SPEED_BAND).astype(int)
    chances = np.bincount(bands)[bands] ** -0.3
    return lambda count: training.take(rng.choice(training.size, count, p=chances / chances.sum()))


def fit(job: Job, data: Dataset) -> Fitted:
    """Start from the paper's estimate, then descend on the losses of driving."""
    rng = job.rng
    (training, validation), events = split_windows(data, rng), near_crashes(data)
    steps, recorded = len(training.gap) - 1, _sampler(training, rng)
    pools = {kind: getattr(exercises, kind)(6000, steps, rng) for kind in _SIMULATED}
    start = _first_driver(job, training, pools)

    def parts(people: Following, scale: int) -> Parts:
        found = {"recorded": people}
        for kind, pool in pools.items():
            found[kind] = pool.take(rng.integers(pool.size, size=scale * _BATCH[kind]))
        if events is not None:
            some = events.take(rng.integers(events.size, size=scale * _BATCH["near_crashes"]))
            found["near_crashes"] = exercises.varied(some, steps, rng)
        return found

    def loss_for(example: Parts) -> Callable[[Driver, Drives], Floats]:
        sizes = {kind: part.size for kind, part in example.items()}
        return jax.jit(
            lambda change, drives: sum(_terms(_changed(start, change), drives, sizes).values())
        )

    held = parts(validation, 12)
    judge, judged = loss_for(held), _drives(held, rng)
    change, score = descend(
        loss_for(parts(recorded(_BATCH["recorded"]), 1)),
        _no_change(start),
        batch=lambda: _drives(parts(recorded(_BATCH["recorded"]), 1), rng),
        validate=lambda change: judge(change, judged),
        steps=job.scaled(STEPS),
        rate=0.02,
        label="tuning in closed loop",
        in_pairs=True,
        progress=job.progress,
    )
    stored = _changed(start, change).stored() | BODY | {"knee": features.KNEE}
    stored |= {"log_horizon": _ONLY_LONGEST, "negligible": _NEGLIGIBLE}
    return Fitted(
        "aida",
        stored,
        seen_ranges(training, events),
        {"validation_loss": score, "calibrated_to": _TAUGHT},
    )
