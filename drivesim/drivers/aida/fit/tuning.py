"""Tuning AIDA through the simulator, so that it drives well and not only predicts well.

Recorded windows teach it to be where the person was, and recorded near-crashes how people brake.
Simulated drives cover what recordings lack. `losses` has what is asked in each.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from drivesim.core.compiled import Array
from drivesim.data.recordings.dataset import Dataset
from drivesim.drivers.aida import inference
from drivesim.drivers.aida.fit import lessons, losses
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
STEPS = 4000
_BATCH = {
    "recorded": 30,
    "traffic": 5,
    "steady": 5,
    "gentle_stops": 6,
    "emergencies": 10,
    "near_crashes": 8,
}
_SIMULATED = ("traffic", "steady", "gentle_stops", "emergencies")
_DRAWN_SHARE, _DRAWN_LIMITS = 0.6, (5.0, 8.0)  # m/s²
_MAP_WEIGHT = 0.004
_DEGREE, _OWN_PACE, _ACTION_PACE = 3, 0.3, 0.25  # see `_changed`
_ONLY_LONGEST = 30.0  # the log of a Poisson rate that leaves the longest horizon all the weight
_NEGLIGIBLE = 1e-4  # leaving out smaller weights spares a third of the time of driving
_SPEED_BAND = 5.0  # m/s
_TAKEOVERS = (15, 28)  # steps into a near-crash, whose hard braking starts at about step 30

# The effects of the scorecard that the simulated drives or the settings aim at.
_TAUGHT = ("emergency", "own_headway", "peak", "peak_mean", "peak_sd")

Parts = dict[str, Following]
"""Windows by kind, which is the name of their function in `losses`."""


def _drives(parts: Parts, rng: np.random.Generator) -> Drives:
    """All windows as one batch. Half of them draw their actions."""
    windows = join(list(parts.values()))
    kinds = np.repeat(list(parts), [part.size for part in parts.values()])
    steps, count = len(windows.gap) - 1, windows.size
    pair, draws = mixture.first_draws(rng.normal(size=(2, count))), []
    for normal in rng.normal(size=(steps, count)):
        draws.append(pair[0])
        pair = mixture.next_draws(pair, normal)
    # Simulated drivers are also found away from the gap that they prefer.
    displaced = rng.normal(0, 0.25, count) * (kinds != "recorded") * (rng.random(count) < 0.6)
    # Most of them differ in delay and braking limit too, as those of a population do.
    drawn = np.isin(kinds, _SIMULATED) & (rng.random(count) < _DRAWN_SHARE)
    delay = rng.integers(2, LONGEST_DELAY, count, endpoint=True)
    braking_limit = rng.uniform(*_DRAWN_LIMITS, count)
    return Drives(
        windows,
        displaced.astype(np.float32),
        np.where(drawn, delay, round(BODY["reaction_time"] * RATE)),
        np.where(drawn, braking_limit, BODY["braking_limit"]).astype(np.float32),
        rng.integers(*_TAKEOVERS, count) * (kinds == "near_crashes"),
        np.array(draws, np.float32) * (rng.random(count) < 0.5),
        rng.standard_normal((steps, 2, count), np.float32),
    )


def _perceived(windows: Following) -> Array:
    return recorded_features(windows, features.KNEE, jnp.exp(-style_of(windows)))


def _terms(driver: Driver, drives: Drives, sizes: dict[str, int]) -> losses.Terms:
    plan, windows = driver.longest_plan(), drives.windows
    style = style_of(windows) + drives.style
    driven, thoughts = drive(driver, plan, drives._replace(style=style))
    terms: losses.Terms = {}
    first = 0
    for kind, size in sizes.items():
        own, first = slice(first, first + size), first + size
        part = type(driven)(*(column[:, own] for column in driven))
        found = getattr(losses, kind)(part, windows.take(own), style[own])
        terms |= {f"{kind} {name}": term for name, term in found.items()}

    gap = jax.lax.stop_gradient(thoughts.seen_gap)
    counted = thoughts.on_road & (jax.lax.cummin(gap) > 0)
    some = windows.take(np.s_[: sizes["recorded"] : 8])
    return terms | {
        "belief": losses.belief_error(thoughts.believed_gap, gap, counted),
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
    shown = {"recorded": training, "traffic": lessons.driven_simply(pools["traffic"])}
    shown["emergencies"] = lessons.driven_simply(pools["emergencies"])
    counts = {"recorded": 12_000, "traffic": 3000, "emergencies": 3000}
    points = [sample_features(_perceived(shown[kind]), counts[kind], rng) for kind in counts]
    braking = np.asarray(_perceived(shown["emergencies"]))[:, :-1][
        :, shown["emergencies"].acceleration < -2.5
    ]
    points.append(sample_features(braking[:, None], 3000, rng))
    actions = with_hard_braking(fit_actions(training.acceleration, rng))

    def batch(size: int = 6) -> Following:
        return join([part.take(rng.integers(part.size, size=size)) for part in shown.values()])

    @jax.jit
    def loss(generative: inference.Parameters, windows: Following) -> Array:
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
    pools = {kind: getattr(lessons, kind)(6000, steps, rng) for kind in _SIMULATED}
    start = _first_driver(job, training, pools)

    def parts(people: Following, scale: int) -> Parts:
        found = {"recorded": people}
        for kind, pool in pools.items():
            found[kind] = pool.take(rng.integers(pool.size, size=scale * _BATCH[kind]))
        if events is not None:
            some = events.take(rng.integers(events.size, size=scale * _BATCH["near_crashes"]))
            found["near_crashes"] = lessons.varied(some, steps, rng)
        return found

    def loss_for(example: Parts) -> Callable[[Driver, Drives], Array]:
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
