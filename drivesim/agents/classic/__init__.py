"""The classic car-following models."""

from pathlib import Path

from drivesim.agents.classic.agent import Fvd, Gipps, Idm
from drivesim.agents.classic.reference import Reference
from drivesim.agents.registry import Driver

LAWS = {
    "idm": (Idm, "the Intelligent Driver Model"),
    "fvd": (Fvd, "optimal velocity with a relative-speed term"),
    "gipps": (Gipps, "Gipps's safe-distance model"),
}
DRIVERS = (
    *(
        Driver(
            name, about, agent, Path(__file__).with_name(f"{name}.json"), fit=f"{__name__}.fit:fit"
        )
        for name, (agent, about) in LAWS.items()
    ),
    Driver("r157", "the UN's careful and competent driver, for emergencies", Reference),
)
