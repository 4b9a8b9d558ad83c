"""The classic models of following and of steering."""

from functools import partial
from pathlib import Path

from drivesim.agents.base import KINDS
from drivesim.agents.classic import laws
from drivesim.agents.classic.reference import Reference
from drivesim.agents.laws.agent import driver_of, kind_of
from drivesim.agents.laws.declaring import Law
from drivesim.agents.registry import Driver


def _registered(law: Law, about: str, *, fitted: bool = True) -> Driver:
    KINDS[law.name] = partial(kind_of(law), law=law)
    return driver_of(law, about, Path(__file__).with_name(f"{law.name}.json") if fitted else None)


DRIVERS = (
    _registered(laws.idm, "the Intelligent Driver Model"),
    _registered(laws.fvd, "optimal velocity with a relative-speed term"),
    _registered(laws.gipps, "Gipps's safe-distance model"),
    Driver("r157", "the UN's careful and competent driver, for emergencies", Reference),
    _registered(laws.two_point, "steering by a near and a far point", fitted=False),
)
