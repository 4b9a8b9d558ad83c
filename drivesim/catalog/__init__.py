"""Where drivesim's built-in parts live. Importing this package makes them known to the rest.

Only the catalog names views, figures and fits. That keeps every import pointing one way, and
keeps matplotlib, pygame and JAX unloaded until they are needed.
"""

from drivesim.catalog.scenarios import register_built_in_scenarios
from drivesim.core.registry import provide

ROLES = {
    "built-in drivers": "drivesim.catalog.drivers:BUILT_IN",
    "fit of a driver function": "drivesim.drivers.laws.fit.pooled:fit",
    "figures of aida": "drivesim.drivers.aida.figures:figures",
    "figures of slqg": "drivesim.drivers.slqg.figures:figures",
    "trained policy": "drivesim.drivers.users.trained:read_policy",
    "role assistant": "drivesim.scenarios.car_following.role:AssistantRole",
    "role platoon": "drivesim.scenarios.platoon.role:PlatoonRole",
    "run figures": "drivesim.reports.overview:overview",
    "sweep figure": "drivesim.reports.sweep_figures:sweep_figure",
    "contrast figure": "drivesim.reports.sweep_figures:contrast_plot",
    "trade-off figure": "drivesim.reports.sweep_figures:trade_off_plot",
    "sweep report": "drivesim.reports.page:write_sweep_report",
    "scorecard figure": "drivesim.reports.scorecard_figure:scorecard_figure",
    "learning curve": "drivesim.reports.learning_curve:learning_curve",
    "save figure": "drivesim.reports.style:save_png",
    "screen": "drivesim.viewer.screen:Screen",
}

for role, reference in ROLES.items():
    provide(role, reference)
register_built_in_scenarios()
