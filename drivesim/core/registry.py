"""How a lower layer calls code that a higher layer defines, without importing it.

A result draws its own figures, for example, although the figures are built on results.
`drivesim.catalog` says where all such code lives, and it is imported when it is first needed.
"""

from pkgutil import resolve_name
from typing import Any

_REFERENCES: dict[str, str] = {}


def provide(role: str, reference: str) -> None:
    """Say that the object at `package.module:name` plays a role, such as "run figures"."""
    _REFERENCES[role] = reference


def is_provided(role: str) -> bool:
    """Whether anything plays this role."""
    return role in _REFERENCES


def provided(role: str) -> Any:
    """Import and return the object that plays this role."""
    return resolve_name(_REFERENCES[role])


class _LateAttribute:
    def __init__(self, reference: str) -> None:
        self.reference = reference

    def __get__(self, *_: object) -> Any:
        return resolve_name(self.reference)


def late(reference: str) -> Any:
    """A class attribute that imports `package.module:name` when it is first read."""
    return _LateAttribute(reference)
