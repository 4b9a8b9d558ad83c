"""The built-in drivers, with their model files and their fits."""

from pathlib import Path

from drivesim.core.source import PACKAGE
from drivesim.drivers import slqg
from drivesim.drivers.aida.agent import Aida
from drivesim.drivers.automated.agents import CruiseControl, WaveDamper
from drivesim.drivers.classic.agents import Fvd, Gipps, Idm, TwoPoint
from drivesim.drivers.classic.reference import JrcReference, Reference
from drivesim.drivers.cloning.agent import Cloned
from drivesim.drivers.laws.agent import LawDriver
from drivesim.drivers.loading import Joined
from drivesim.drivers.recorded import Recorded
from drivesim.drivers.registry import Driver
from drivesim.drivers.simple import Idle, Random
from drivesim.drivers.slqg.agent import Slqg
from drivesim.drivers.slqg.optimal import EyesOnRoad, Optimal
from drivesim.drivers.slqg.regressed import Regressed  # noqa: F401 (it drives a kind of model file)
from drivesim.drivers.timer.agent import DrivingTimer, Timer

_MODELS = PACKAGE / "drivers"


def _classic(agent: type[LawDriver], about: str, model: Path | None = None) -> Driver:
    fit = "drivesim.drivers.laws.fit.pooled:fit"
    return Driver(agent.law.name, about, agent, model, {"law": agent.law}, fit, takes_bounds=True)


BUILT_IN = (
    Driver(
        "slqg",
        "human model: Kalman belief, soft-optimal steering and glances",
        Slqg,
        slqg.SHIPPED,
        fit="drivesim.drivers.slqg.fit.methods:fit",
        methods=slqg.METHODS,
        extra="fit",
    ),
    Driver(
        "slqg-population",
        "slqg with a different driver in each episode",
        Slqg,
        slqg.SHIPPED,
        {"spread": 1.0},
    ),
    Driver(
        "slqg-2017",
        "the driver of Schmitt et al., without the later terms of the reward",
        Slqg,
        slqg.PAPERS,
        fit="drivesim.drivers.slqg.fit.methods:fit_paper",
        methods=slqg.METHODS,
        extra="fit",
    ),
    Driver("lqg-optimal", "Kalman filter, LQR and the best periodic glances", Optimal, score=1),
    Driver("lqg-road", "lqg-optimal with its eyes always on the road", EyesOnRoad, score=0),
    Driver(
        "aida",
        "human model: active inference, tuned in closed loop",
        Aida,
        _MODELS / "aida/aida.json",
        fit="drivesim.drivers.aida.fit.tuning:fit",
        extra="fit",
    ),
    Driver(
        "aida-population",
        "aida with a different headway, delay and braking limit in each episode",
        Aida,
        _MODELS / "aida/aida.json",
        # The mean peak of 100-Car's training drivers where hard braking was needed.
        {"spread": 1.0, "braking_limit": 7.4},
    ),
    Driver(
        "aida-map",
        "active inference, fitted by the publication's estimator alone",
        Aida,
        _MODELS / "aida/aida-map.json",
        fit="drivesim.drivers.aida.fit.estimate:fit",
        extra="fit",
    ),
    _classic(Idm, "the Intelligent Driver Model", _MODELS / "classic/idm.json"),
    _classic(Fvd, "optimal velocity with a relative-speed term", _MODELS / "classic/fvd.json"),
    _classic(Gipps, "Gipps's safe-distance model", _MODELS / "classic/gipps.json"),
    Driver("r157", "UN R157's careful and competent driver, for a lead that brakes", Reference),
    Driver("jrc-cc", "the JRC's version of r157, which reacts to any braking", JrcReference),
    Driver("acc", "adaptive cruise control, fitted to four real products", CruiseControl),
    Driver("wave-damper", "holds the average speed, to absorb stop-and-go waves", WaveDamper),
    _classic(TwoPoint, "steering by a near and a far point"),
    Driver(
        "bc-mlp",
        "behaviour cloning with a feed-forward network",
        Cloned,
        _MODELS / "cloning/bc-mlp.json",
        fit="drivesim.drivers.cloning.fit:fit_feed_forward",
        extra="fit",
    ),
    Driver(
        "bc-rnn",
        "behaviour cloning with a recurrent network",
        Cloned,
        _MODELS / "cloning/bc-rnn.json",
        fit="drivesim.drivers.cloning.fit:fit_recurrent",
        extra="fit",
    ),
    Driver(
        "slqg+aida",
        "one driver for both jobs; + joins any lane keeper and any follower",
        Joined,
        options={"keeper": "slqg", "follower": "aida"},
    ),
    Driver(
        "timer",
        "PD steering and a glance timer, tuned for the default reward",
        Timer,
        _MODELS / "timer/timer.json",
    ),
    Driver(
        "timer-driving",
        "timer with a rule for the pedal",
        DrivingTimer,
        _MODELS / "timer/timer-driving.json",
    ),
    Driver("recorded", "the person in --data", Recorded),
    Driver("random", "uniformly random actions", Random),
    Driver("idle", "hands and feet off, eyes on the road", Idle),
)
