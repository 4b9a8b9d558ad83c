"""Counts and lists in the words of a report."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """A count with its noun, as in `1 row` and `2,400 rows`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def first_few(names: Sequence[str], most: int) -> str:
    """Up to `most` names with commas between them, and dots in place of any others."""
    listed = ", ".join(names[:most])
    return f"{listed}, ..." if len(names) > most else listed
