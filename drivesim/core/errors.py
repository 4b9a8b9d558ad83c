"""The errors that a user can cause, each worded to fit on one line."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec

EXTRAS = {"fit": ("jax", "optax"), "rl": ("stable_baselines3",), "cluster": ("distributed",)}


class DrivesimError(ValueError):
    """Bad input: a setting, an action, a file or a name. The message says what to change.

    Example:
        try:
            drivesim.evaluate("lane-keeping", "slqg", sped=25)
        except drivesim.DrivesimError as error:
            print(error)  # unknown setting 'sped'; did you mean 'speed'?
    """


class AgentError(DrivesimError):
    """A fault in the user's own agent, with the step, episode and line at which it happened."""


class KeywordError(DrivesimError, TypeError):
    """An env's unknown keyword. Libraries that offer optional keywords expect a `TypeError`."""


def unknown(kind: str, name: object, known: Iterable[str]) -> DrivesimError:
    """The error for a misspelt name, with the nearest right one."""
    names = list(known)
    nearest = get_close_matches(str(name).lower(), names, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"
    return DrivesimError(f"unknown {kind} {name!r}; {hint if names else 'there are none'}")


def refuse_singular(keywords: Iterable[str]) -> None:
    """`agent=` is the natural slip for `agents=`, and would be taken for a setting."""
    if "agent" in keywords:
        raise unknown("keyword", "agent", ["agents"])


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Raise unless the optional dependencies that `purpose` needs are installed."""
    if not all(find_spec(module) for module in modules or EXTRAS[extra]):
        raise DrivesimError(
            f"{purpose} needs the [{extra}] extra: "
            f"run pip install '.[{extra}]' in the drivesim checkout"
        )
