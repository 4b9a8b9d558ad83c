"""What tuning asks of AIDA in each kind of drive. Arrays are `[steps, windows]`, in SI units.

Each kind has a function of the drives, of their windows, and of the drivers' `style`.
"""

from typing import Any

import jax
import jax.numpy as jnp

from drivesim.core.longitudinal import positive
from drivesim.core.types import Floats, Numbers
from drivesim.drivers.aida import body
from drivesim.drivers.following.fit.closed_loop import Driven
from drivesim.drivers.following.fit.windows import EVENT_STEPS, Following
from drivesim.drivers.following.timing import DT, RATE

type Terms = dict[str, Any]
"""The terms of the loss by name, each a single number."""

_LAG = 12  # Steps by which a follower's speed trails the lead's.
_SETTLING = 9.0  # s, the time constant of the way back to the preferred gap
_COMFORTABLE_BRAKING = 1.9  # m/s², at low speed; an assumption.
_ROLLING_UP_TIME = 2.0  # s
_URGENT = 4.0  # m/s²; a driver who needs this much to stop in time should be braking.
_MOTION_TOLERANCE = 0.5  # In the units of the features.
_USUAL_PEAK = 6.6  # m/s², people's median in near-crashes


def _nearness(driven: Driven, windows: Following, most: Numbers = jnp.inf) -> Floats:
    """How far each window intrudes on a gap that is safe for its speeds, but at `most` so large."""
    safe = 1.5 + 0.3 * driven.speed + positive(driven.speed - windows.lead_speed[1:])
    intrusion = positive(jnp.minimum(safe, most) - driven.gap)
    return jnp.log1p(intrusion.mean(0) + 0.2 * intrusion.max(0)).mean()


def _contact(gap: Floats, margin: Numbers) -> Floats:
    return jnp.log1p(positive(margin - gap).max(0)).mean()


def _jerk(driven: Driven) -> Floats:
    return jnp.sqrt(((jnp.diff(driven.acceleration, axis=0) * RATE) ** 2).mean(0) + 0.25).mean()


def _straggling(driven: Driven) -> Floats:
    """How far behind each window ends."""
    return positive(jnp.log((positive(driven.gap[-1]) + 1) / (7 + 3 * driven.speed[-1]))).mean()


def _fitting_peak(windows: Following) -> Floats:
    """The hardest braking (m/s²) that each conflict calls for. A glance makes any urgent."""
    of_lead = -jnp.diff(windows.lead_speed, axis=0).min(0) * RATE
    to_approach = positive(windows.speed[0] - windows.lead_speed[0]) ** 2 / (2 * windows.gap[0])
    called_for = jnp.minimum(1 + 1.3 * jnp.maximum(of_lead, 1.3 * to_approach), _USUAL_PEAK)
    return jnp.where(windows.gaze.any(0), _USUAL_PEAK, called_for)


def _idleness(driven: Driven, windows: Following) -> Floats:
    """By how much (m/s²) the driver brakes too little while stopping in time is urgent."""
    lead_braking = positive(-jnp.diff(windows.lead_speed, axis=0)) * RATE
    lead_stop = windows.lead_speed[1:] ** 2 / (2 * lead_braking + 1e-3)
    closing = positive(driven.speed - windows.lead_speed[1:])
    room = jnp.maximum(driven.gap - 1, 0.1)
    needed = jnp.maximum(driven.speed**2 / (2 * (room + lead_stop)), closing**2 / (2 * room))
    is_urgent = (needed > _URGENT) & (closing > 2) & (driven.gap > 0)
    return is_urgent * positive(driven.acceleration + _URGENT)


def recorded(driven: Driven, person: Following, style: Floats) -> Terms:
    """Be where the person was. Nobody is asked to keep more room than they did."""
    return {
        "position": 4.0 * jnp.log1p(jnp.abs(driven.gap - person.gap[1:]).mean(0) / 2).mean(),
        "nearness": _nearness(driven, person, person.gap[1:]),
        "jerk": 0.1 * _jerk(driven),
    }


def traffic(driven: Driven, windows: Following, style: Floats) -> Terms:
    """Keep clear and keep up."""
    trailed = jnp.pad(windows.lead_speed[1:-_LAG], ((_LAG, 0), (0, 0)), mode="edge")
    behind = jnp.log((positive(driven.gap) + 1) / (10 + 3 * driven.speed))
    return {
        "nearness": 0.4 * _nearness(driven, windows),
        "lag": 0.07 * jnp.log1p(jnp.abs(driven.speed - trailed).mean(0)).mean(),
        "straggling": 0.2 * positive(behind).mean(),
        "jerk": 0.01 * _jerk(driven),
    }


def steady(driven: Driven, windows: Following, style: Floats) -> Terms:
    """Ease back to the preferred gap, with or without glances."""
    preferred = jnp.exp(style[len(style) // 2 :].mean(0)) * body.settled_gap(windows.speed[0])
    time = jnp.arange(1, len(driven.gap) + 1)[:, None] * DT / _SETTLING
    wanted = preferred + (windows.gap[0] - preferred) * (1 + time) * jnp.exp(-time)
    return {
        "settling": 0.3 * jnp.log1p(jnp.abs(driven.gap - wanted).mean(0) / 2).mean(),
        "calm": 0.1 * jnp.sqrt((driven.acceleration**2).mean(0) + 0.01).mean(),
    }


def emergencies(driven: Driven, windows: Following, style: Floats) -> Terms:
    """Stop short of the lead, not far short, and no harder than it takes."""
    effort = (driven.acceleration / _fitting_peak(windows)) ** 4
    return {
        "contact": 0.6 * _contact(driven.gap, 1.5),
        "idleness": 0.3 * jnp.log1p(10 * _idleness(driven, windows).mean(0)).mean(),
        "harshness": 0.06 * jnp.log1p(8 * effort.mean(0)).mean(),
        "straggling": 0.05 * _straggling(driven),
        "jerk": 0.01 * _jerk(driven),
    }


def approaches(driven: Driven, windows: Following, style: Floats) -> Terms:
    """Keep the speed until a comfortable, even braking just stops the car behind the lead."""
    first_speed, lead_speed = windows.speed[0], windows.lead_speed[0]
    room = positive(
        jax.lax.stop_gradient(driven.gap) - jnp.exp(style) * body.settled_gap(lead_speed)
    )
    comfortable = _COMFORTABLE_BRAKING + 0.02 * first_speed
    # Over the last metres the car rolls up, as nobody stops dead from an even braking.
    closing = jnp.minimum(jnp.sqrt(2 * comfortable * room), room / _ROLLING_UP_TIME)
    wanted = jnp.minimum(first_speed, lead_speed + closing)
    jab = positive(-driven.acceleration - comfortable - 1)
    return {
        "speed": 0.25 * jnp.log1p(jnp.abs(driven.speed - wanted).mean(0)).mean(),
        "jab": 0.05 * (jab.max(0) + 10 * jab.mean(0)).mean(),
        "contact": 0.2 * _contact(driven.gap, 1.5),
        "jerk": 0.02 * _jerk(driven),
    }


def gentle_stops(driven: Driven, windows: Following, style: Floats) -> Terms:
    """Roll up behind the lead without a jab at the brake, which near-crashes alone would teach."""
    of_lead = -jnp.diff(windows.lead_speed, axis=0).min(0) * RATE
    jab = positive(-driven.acceleration - (0.6 + 1.2 * of_lead))
    return {
        "nearness": 0.15 * _nearness(driven, windows),
        "jab": 0.12 * (jab.max(0) + 10 * jab.mean(0)).mean(),
        "straggling": 0.05 * _straggling(driven),
        "jerk": 0.02 * _jerk(driven),
    }


def near_crashes(driven: Driven, person: Following, style: Floats) -> Terms:
    """Brake when and as hard as the person did, and stop short as they did."""
    span = slice(EVENT_STEPS)
    own, theirs = driven.acceleration[span], person.acceleration[span]
    hardest_so_far = jax.lax.cummax(-own) - jax.lax.cummax(-theirs)
    return {
        "speed": 0.04 * jnp.abs(driven.speed[span] - person.speed[1:][span]).mean(),
        "acceleration": 0.06 * jnp.abs(own - theirs).mean(),
        "hardest": 0.2 * jnp.abs(hardest_so_far).mean(),
        "too_soon": 0.6 * positive(hardest_so_far).mean(),
        "peak": 0.3 * positive(-hardest_so_far[-1]).mean(),
        "contact": 0.6 * _contact(driven.gap[span], jnp.minimum(person.gap[1:][span], 1.5)),
    }


def belief_error(believed: Floats, gap: Floats, counted: Floats) -> Floats:
    """How far the believed gap is from the one that was seen, most of all where that is short."""
    error = jnp.abs(jnp.log((1 + positive(believed)) / (1 + positive(gap))))
    weight = counted * (1 + 20 / (1 + positive(gap)))
    return 0.3 * (weight * error).sum() / weight.sum()


def motion_error(believed: Floats, seen: Floats, counted: Floats) -> Floats:
    """How far the believed features of the lead's motion are from those that were seen.

    Without this, a belief can linger in a calm state while the lead looms.
    """
    error = positive(jnp.abs(believed - seen.clip(-4, 4)) - _MOTION_TOLERANCE)
    return 0.3 * (counted * error).sum() / counted.sum()
