"""A driver in an env that draws its settings: one copy for each combination, planned for it."""

import copy
from types import SimpleNamespace
from typing import Any

import numpy as np

from drivesim.drivers import binding
from drivesim.sim.simulation import Simulation


class ByVariant:
    """Gives each row to the copy of the driver that knows the row's lane, car and display.

    Args:
        agent: The driver, bound to `env`.
        env: In `evaluate` rows keep their episodes, so each copy takes only its own. In a
            Gymnasium loop any row may come to any copy, so each has all.
    """

    def __init__(self, agent: Any, env: Any) -> None:
        self.env, self.settings, self._shared = env, agent.settings, isinstance(env, Simulation)
        self._unplanned = agent.with_options()
        earlier = agent._by_variant
        same = earlier is not None and earlier.settings is self.settings
        self._planned: dict[int, Any] = earlier._planned if same else {}
        self._copies: dict[int, tuple[Any, np.ndarray, np.ndarray]] = {}

    def _start(self, variant: int, rows: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray]:
        own, names = self.settings.variants[variant], [x.name for x in self.settings.columns]
        driver = copy.copy(self._planned.get(variant, self._unplanned))
        clocks = binding.per_row(self.env, "clocks")[rows]
        driver.reset(SimpleNamespace(settings=own, clocks=clocks))
        self._planned[variant] = driver
        return driver, rows, np.array([names.index(column.name) for column in own.columns])

    def decide(self, observations: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        """The Box actions of all rows."""
        variants = binding.per_row(self.env, "variants")
        actions = np.zeros((len(variants), self.settings.action_form.width))
        for variant in np.unique(variants).tolist():
            if variant not in self._copies:
                own = np.flatnonzero((variants == variant) | (not self._shared))
                self._copies[variant] = self._start(variant, own)
            driver, rows, columns = self._copies[variant]
            decided = driver.decide(observations[rows].take(columns, axis=1), clocks[rows])
            mine = variants[rows] == variant
            actions[rows[mine], : decided.shape[1]] = decided[mine]
        return actions

    def driver_of(self, row: int) -> tuple[Any, int]:
        """The copy that drives this row, and its own number for it."""
        driver, rows, _ = self._copies[int(binding.per_row(self.env, "variants")[row])]
        return driver, int(np.searchsorted(rows, row))
