"""The classic models as agents. Each has its own kind of model file."""

from drivesim.drivers.classic import laws
from drivesim.drivers.laws.agent import LawFollower, LawKeeper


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
