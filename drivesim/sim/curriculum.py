"""Changing which values of the listed settings new episodes draw, as a curriculum does.

An env's tables, and its drivers' plans, are made once for every combination of its lists. So a
curriculum chooses among those combinations, and an episode under way keeps the one that it drew.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from drivesim.core.errors import DrivesimError
from drivesim.core.types import Ints
from drivesim.sim.needs import entries
from drivesim.sim.variants import as_list


def variants_with(drawn: Mapping[str, Sequence[Any]], wanted: Mapping[str, Any]) -> Ints:
    """The numbers of the variants that have the wanted values.

    Args:
        drawn: The lists that the env was made with.
        wanted: A value or a list of values for any of those settings. A value that is repeated
            has its variants repeated, so that it is drawn more often.
    """
    places: dict[str, Sequence[int]] = {key: range(len(values)) for key, values in drawn.items()}
    for key, values in entries(wanted):
        if key not in drawn:
            raise DrivesimError(
                f"{key} is not drawn for each episode of this env, so it cannot change; make the "
                f"env with a list of all its values (drawn now: {', '.join(drawn) or 'nothing'})"
            )
        places[key] = _places_in(drawn[key], key, as_list(values))
    numbers = np.arange(np.prod([len(values) for values in drawn.values()], dtype=int))
    grid = numbers.reshape([len(values) for values in drawn.values()])
    return grid[np.ix_(*places.values())].ravel()


def _places_in(listed: Sequence[Any], key: str, wanted: list[Any]) -> list[int]:
    if not wanted or any(value not in listed for value in wanted):
        raise DrivesimError(
            f"{key} can be drawn from {list(listed)}, which the env was made with, "
            f"and not from {wanted}"
        )
    return [listed.index(value) for value in wanted]
