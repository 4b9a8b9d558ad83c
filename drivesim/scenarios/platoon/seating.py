"""Reading the setting `lineup`: which agent drives which cars."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from drivesim.core.errors import DrivesimError
from drivesim.core.types import Floats, Ints

FREE = "agent"
"""The name in a line-up for the agent that is being evaluated."""

_OTHERS = "others"  # The key for all places that a table does not name.


class Seating(NamedTuple):
    """Who drives which cars.

    Attributes:
        members: Each distinct agent as it was given. None stands for the evaluated agent.
        by_place: The member in each place, or None if each episode draws the places.
        shares: Each member's share of the cars.
    """

    members: list[Any]
    by_place: Ints | None
    shares: Floats


def _of_places(agents: list[Any]) -> Seating:
    members: list[Any] = []
    by_place = []
    for given in agents:
        agent = None if isinstance(given, str) and given == FREE else given
        if agent not in members:
            members.append(agent)
        by_place.append(members.index(agent))
    return Seating(members, np.array(by_place), np.bincount(by_place) / len(agents))


def _of_shares(shares: Mapping[str, Any]) -> Seating:
    for name, share in shares.items():
        if isinstance(share, bool) or not isinstance(share, Real) or not 0 <= float(share) <= 1:
            raise DrivesimError(
                f"lineup.{name} must be a share from 0 to 1, not {share!r}; for one place, write "
                "as in lineup.1=acc"
            )
    named = {name: float(share) for name, share in shares.items() if name != FREE}
    rest = 1 - sum(named.values())
    if rest < shares.get(FREE, 0) - 1e-9:
        raise DrivesimError(f"the shares of the lineup add up to {sum(shares.values()):g}, above 1")
    if rest <= 1e-9:
        return Seating(list(named), None, np.array(list(named.values())))
    return Seating([*named, None], None, np.array([*named.values(), rest]))


def seating_of(lineup: list[Any] | Mapping[str, Any], cars: int) -> Seating:
    """The seating for a list of all places, a table by place from 1, or a table of shares."""
    if isinstance(lineup, list):
        if len(lineup) != cars:
            raise DrivesimError(
                f"the lineup has {len(lineup)} places, but the platoon has {cars} cars; give an "
                "agent for each car, or single places as in lineup.1=acc"
            )
        return _of_places(lineup)
    if not any(key.isdecimal() or key == _OTHERS for key in lineup):
        return _of_shares(lineup)
    places = [str(place) for place in range(1, cars + 1)]
    if strange := lineup.keys() - {*places, _OTHERS}:
        raise DrivesimError(
            f"the lineup has no place {min(strange)}; the places run from 1 to {cars}, and cannot "
            "be mixed with shares"
        )
    return _of_places([lineup.get(place, lineup.get(_OTHERS)) for place in places])
