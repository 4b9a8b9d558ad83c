"""Settings in nested tables, named as the command line names them."""

from collections.abc import Mapping
from typing import Any


def dotted(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Flatten tables within tables into keys such as `reward.offset`."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            flat |= {f"{key}.{inner_key}": part for inner_key, part in dotted(value).items()}
        else:
            flat[key] = value
    return flat
