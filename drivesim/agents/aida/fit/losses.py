"""What tuning asks of AIDA in each kind of drive. Arrays are `[steps, windows]`, in SI units."""

import jax
import jax.numpy as jnp

from drivesim.agents.aida import body
from drivesim.agents.following.fit.closed_loop import Driven
from drivesim.agents.following.fit.windows import EVENT_STEPS, Following
from drivesim.agents.following.timing import DT, RATE
from drivesim.core.compiled import Array
from drivesim.core.longitudinal import positive

Terms = dict[str, Array]

_LAG = 12  # steps by which a follower's speed trails the lead's
_SETTLING = 9.0  # s, the time constant of the way back to the preferred gap
_USUAL_PEAK = 6.6  # m/s², people's median in near-crashes


def _nearness(driven: Driven, windows: Following, most: Array = jnp.inf) -> Array:
    """How far each window intrudes on a gap that is safe for its speeds, but at `most` so large."""
    safe = 1.5 + 0.3 * driven.speed + positive(driven.speed - windows.lead_speed[1:])
    intrusion = positive(jnp.minimum(safe, most) - driven.gap)
    return jnp.log1p(intrusion.mean(0) + 0.2 * intrusion.max(0)).mean()


def _contact(gap: Array, margin: Array) -> Array:
    return jnp.log1p(positive(margin - gap).max(0)).mean()


def _jerk(driven: Driven) -> Array:
    return jnp.sqrt(((jnp.diff(driven.acceleration, axis=0) * RATE) ** 2).mean(0) + 0.25).mean()


def recorded(driven: Driven, person: Following, style: Array) -> Terms:
    """Be where the person was. Nobody is asked to keep more room than they did."""
    return {
        "position": 2 * jnp.log1p(jnp.abs(driven.gap - person.gap[1:]).mean(0) / 2).mean(),
        "nearness": _nearness(driven, person, person.gap[1:]),
        "jerk": 0.1 * _jerk(driven),
    }


def traffic(driven: Driven, windows: Following, style: Array) -> Terms:
    """Keep clear and keep up."""
    trailed = jnp.pad(windows.lead_speed[1:-_LAG], ((_LAG, 0), (0, 0)), mode="edge")
    behind = jnp.log((positive(driven.gap) + 1) / (10 + 3 * driven.speed))
    return {
        "nearness": 0.4 * _nearness(driven, windows),
        "lag": 0.07 * jnp.log1p(jnp.abs(driven.speed - trailed).mean(0)).mean(),
        "straggling": 0.2 * positive(behind).mean(),
        "jerk": 0.01 * _jerk(driven),
    }


def steady(driven: Driven, windows: Following, style: Array) -> Terms:
    """Ease back to the preferred gap, with or without glances."""
    preferred = jnp.exp(style) * body.settled_gap(windows.speed[0])
    time = jnp.arange(1, len(driven.gap) + 1)[:, None] * DT / _SETTLING
    wanted = preferred + (windows.gap[0] - preferred) * (1 + time) * jnp.exp(-time)
    return {
        "settling": 0.2 * jnp.log1p(jnp.abs(driven.gap - wanted).mean(0) / 2).mean(),
        "calm": 0.1 * jnp.sqrt((driven.acceleration**2).mean(0) + 0.01).mean(),
    }


def emergencies(driven: Driven, windows: Following, style: Array) -> Terms:
    """Stop short of the lead, not far short, and no harder than it takes."""
    last_gap = positive(driven.gap[-1]) + 1
    return {
        "contact": 0.2 * _contact(driven.gap, 1.5),
        "harshness": 0.02 * positive(-driven.acceleration.min(0) - _USUAL_PEAK).mean(),
        "effort": 0.008 * (driven.acceleration**2).mean(),
        "straggling": 0.05 * positive(jnp.log(last_gap / (7 + 3 * driven.speed[-1]))).mean(),
        "jerk": 0.004 * _jerk(driven),
    }


def near_crashes(driven: Driven, person: Following, style: Array) -> Terms:
    """Brake when and as hard as the person did, and stop short as they did."""
    span = slice(EVENT_STEPS)
    own, theirs = driven.acceleration[span], person.acceleration[span]
    hardest_so_far = jax.lax.cummax(-own) - jax.lax.cummax(-theirs)
    return {
        "speed": 0.04 * jnp.abs(driven.speed[span] - person.speed[1:][span]).mean(),
        "acceleration": 0.06 * jnp.abs(own - theirs).mean(),
        "hardest": 0.2 * jnp.abs(hardest_so_far).mean(),
        "contact": 0.6 * _contact(driven.gap[span], jnp.minimum(person.gap[1:][span], 1.5)),
    }


def belief_error(believed: Array, gap: Array, counted: Array) -> Array:
    """How far the believed gap is from the one that was seen, most of all where that is short."""
    error = jnp.abs(jnp.log((1 + positive(believed)) / (1 + positive(gap))))
    weight = counted * (1 + 20 / (1 + positive(gap)))
    return 0.3 * (weight * error).sum() / weight.sum()
