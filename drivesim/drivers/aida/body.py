"""What lies between the road and AIDA's belief, and between its choice and the car.

A driver's *style* is the logarithm of a factor on every gap that they keep. The states are those of
a driver of style 0, and any other driver perceives the gap divided by their factor.
"""

from typing import Any, NamedTuple

from drivesim.core.compiled import formula
from drivesim.core.longitudinal import MAX_ACCELERATION
from drivesim.core.types import Floats, Namespace, Numbers
from drivesim.drivers.following.open_road import with_open_road
from drivesim.drivers.following.timing import DT, RATE

STANDSTILL_GAP = 3.0  # m
HEADWAY = 1.25  # s
USUAL_SPEED = 20.0  # m/s, at which a driver's own preferred headway is exact.
FIRM_LIMIT = 8.6  # m/s², the 90th percentile of people's peaks in near-crashes.

_SHORTEST, _LONGEST = -0.9, 0.7  # The styles that a first look at a driver can suggest.
_UNEASE_TIME = 5.0  # Seconds over which doubt about the lead is averaged.


class Habits(NamedTuple):
    """What all drivers of one model share. `AidaOptions` explains most of them."""

    knee: float | None  # See `features.warped`.
    settling: float  # The share of the way to a driver's own headway that one step takes.
    anticipation: float  # s
    room_for_doubt: float
    foot_inertia: float  # The share of its last position that the foot keeps at each step.
    desired_speed: Any  # m/s; in a fit, each window has its own.
    has_desired_speed: bool


class Sight[N: (float, Floats)](NamedTuple):
    """The lead as it appeared a reaction time ago, and the own motion as it is felt now."""

    gap: N  # m
    relative_speed: N  # m/s
    inverse_tau: N  # 1/s
    lead_acceleration: N  # m/s²
    doubt: N  # m/s; see `optics.percept`.
    speed: N  # m/s
    acceleration: N  # m/s², the car's in the last step.


class Traits[N: (float, Floats)](NamedTuple):
    """What sets one driver apart."""

    gap_scale: N  # The perceived gap over the true gap, once the driver has settled.
    alarm: N  # The perceived closing speed over the true one.
    braking_limit: N  # m/s²


class Mood[N: (float, Floats)](NamedTuple):
    """What changes slowly during a drive."""

    gap_scale: N  # It starts as that which suits the first gap.
    unease: N  # m/s, the recent average of the doubt.


def settled_gap[N: (float, Floats)](speed: N) -> N:
    """Metres behind a steady lead for a driver of style 0."""
    return STANDSTILL_GAP + HEADWAY * speed


def style_at_start(
    xp: Namespace, gap: Floats, relative_speed: Floats, speed: Floats, share: float
) -> Floats:
    """The style that is suggested by finding a driver like this, of which `share` is believed.

    The 2 m keep the gap in a queue from saying much about the headway on an open road. Someone who
    is closing in wants less than the gap that they have.
    """
    longer = xp.log((2 + gap) / (2 + settled_gap(speed))) + 0.08 * relative_speed.clip(-5, 5)
    return share * longer.clip(_SHORTEST, _LONGEST)


def style_for(xp: Namespace, headway: Numbers, speed: Numbers = USUAL_SPEED) -> Floats:
    """The style of a driver who keeps this time headway (s) at this speed (m/s)."""
    return xp.log(headway * speed / (STANDSTILL_GAP + HEADWAY * speed))


def alarm_for(xp: Namespace, braking_limit: Floats, wariness: float) -> Floats:
    """The factor on the closing speed that a driver perceives. Weak brakers must act sooner."""
    return xp.maximum(FIRM_LIMIT / braking_limit, 1) ** wariness


@formula
def next_mood[N: (float, Floats)](
    habits: Habits, traits: Traits[N], mood: Mood[N], sight: Sight[N]
) -> Mood[N]:
    """The mood after one more step."""
    return Mood(
        mood.gap_scale + habits.settling * (traits.gap_scale - mood.gap_scale),
        mood.unease + DT / _UNEASE_TIME * (sight.doubt - mood.unease),
    )


@formula
def gap_scale[N: (float, Floats)](habits: Habits, mood: Mood[N]) -> N:
    """The perceived gap over the true gap. Doubt shortens it, so an unsure driver drops back."""
    return mood.gap_scale / (1 + habits.room_for_doubt * mood.unease)


@formula
def as_perceived[N: (float, Floats)](
    habits: Habits, traits: Traits[N], mood: Mood[N], sight: Sight[N]
) -> tuple[N, N, N, N]:
    """The gap, relative speed, inverse tau and own speed as they seem to this driver."""
    gap = sight.gap * gap_scale(habits, mood)
    foreseen = sight.relative_speed + habits.anticipation * sight.lead_acceleration
    urgency = 1 + (traits.alarm - 1) * (foreseen < 0)
    return gap, foreseen * urgency, sight.inverse_tau * urgency, sight.speed


@formula
def press[N: (float, Floats)](
    xp: Namespace,
    habits: Habits,
    traits: Traits[N],
    mood: Mood[N],
    sight: Sight[N],
    foot: N,
    wanted: N,
) -> N:
    """The acceleration (m/s²) that the foot asks for next, on its way to the `wanted` one."""
    if habits.has_desired_speed:
        # The looming stays true when the gap and the relative speed are scaled alike.
        scale = gap_scale(habits, mood)
        gap, relative_speed = sight.gap * scale, sight.relative_speed * scale
        wanted = with_open_road(wanted, gap, relative_speed, sight.speed, habits.desired_speed)
    wanted = xp.maximum(wanted, -traits.braking_limit)
    return wanted + habits.foot_inertia * (foot - wanted)


@formula
def eased[N: (float, Floats)](xp: Namespace, foot: N, speed: N) -> N:
    """The foot's position after a step at this speed. It eases off the brake as the car stops."""
    return xp.minimum(xp.maximum(foot, -speed * RATE), MAX_ACCELERATION)
