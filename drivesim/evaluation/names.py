"""Names for the columns of a table that never collide with those that the user chose."""

from collections.abc import Container


def unused_name(wanted: str, taken: Container[str], number: int = 2) -> str:
    """`wanted` if it is free, and otherwise `wanted (n)` with the first free n from `number` on."""
    name = wanted
    while name in taken:
        name = f"{wanted} ({number})"
        number += 1
    return name
