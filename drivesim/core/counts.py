"""Checking the whole numbers that users give as arguments."""

from numbers import Integral
from typing import Any

from drivesim.core.errors import DrivesimError


def check_count(name: str, value: Any, low: int, high: int) -> int:
    """`value` as an int, or `DrivesimError` unless it is whole and within the limits."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise DrivesimError(
            f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}"
        )
    return int(value)


def check_seed(seed: Any) -> int:
    """A seed as an int of up to 64 bits, or `DrivesimError`."""
    return check_count("seed", seed, 0, 2**64 - 1)
