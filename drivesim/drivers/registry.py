"""The drivers by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from drivesim.core.registry import provided
from drivesim.data.models import read_model
from drivesim.drivers.base import Agent


@dataclass(frozen=True)
class Driver:
    """A driver that `--agent NAME` and `fit NAME` know.

    Attributes:
        name: What users call it.
        about: One line, for `drivesim list`.
        agent: Its class.
        model: The model file that it ships with.
        options: Changes to that model's settings.
        fit: A function from a `Job` and a `Dataset` to what was `Fitted`, or `module:function`.
        methods: The names of the fit's methods. The last is the default.
        extra: The optional dependencies that the fit needs.
        takes_bounds: Whether the fit takes `bounds` and `per_driver`.
        score: 0 or 1, if it is that end of its scenario's score.

    Example:
        drivesim.register_driver(drivesim.Driver("matching", "matches the lead", Matching))
    """

    name: str
    about: str
    agent: type[Agent]
    model: Path | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    fit: str | Callable[..., Any] | None = None
    methods: tuple[str, ...] = ()
    extra: str | None = None
    score: int | None = None
    takes_bounds: bool = False

    def build(self) -> Agent:
        """A new agent with the shipped numbers."""
        agent = self.agent(*[read_model(self.model)] if self.model else [], **self.options)
        agent.name = self.name
        return agent


@cache
def drivers() -> dict[str, Driver]:
    """Every registered driver, by name."""
    return {driver.name: driver for driver in provided("built-in drivers")}


def register_driver(driver: Driver) -> None:
    """Make a driver known by its name to every command.

    Args:
        driver: Its name, class and fit.

    Example:
        drivesim.register_driver(drivesim.Driver("matching", "matches the lead", Matching))
    """
    drivers()[driver.name] = driver
