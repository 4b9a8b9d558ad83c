"""The classic models of following and of steering."""

from pathlib import Path

from drivesim.agents.classic import laws
from drivesim.agents.classic.reference import Reference
from drivesim.agents.laws.agent import LawFollower, LawKeeper, driver_of
from drivesim.agents.registry import Driver

_HERE = Path(__file__).parent


class Idm(LawFollower):
    """The Intelligent Driver Model."""

    law, kinds = laws.idm, ("idm",)


class Fvd(LawFollower):
    """The full velocity difference model."""

    law, kinds = laws.fvd, ("fvd",)


class Gipps(LawFollower):
    """Gipps's safe-distance model."""

    law, kinds = laws.gipps, ("gipps",)


class TwoPoint(LawKeeper):
    """Salvucci and Gray's two-point model."""

    law, kinds = laws.two_point, ("two-point",)


DRIVERS = (
    driver_of(Idm.law, "the Intelligent Driver Model", Idm, _HERE / "idm.json"),
    driver_of(Fvd.law, "optimal velocity with a relative-speed term", Fvd, _HERE / "fvd.json"),
    driver_of(Gipps.law, "Gipps's safe-distance model", Gipps, _HERE / "gipps.json"),
    Driver("r157", "the UN's careful and competent driver, for emergencies", Reference),
    driver_of(TwoPoint.law, "steering by a near and a far point", TwoPoint),
)
