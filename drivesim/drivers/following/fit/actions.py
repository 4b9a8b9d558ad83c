"""The discrete actions: a Gaussian mixture fitted to recorded accelerations."""

import numpy as np

from drivesim.core.arrays import softmax
from drivesim.core.types import Floats
from drivesim.drivers.following import mixture

COUNT = 15
_NARROWEST = 0.04  # m/s²; waiting cars put a spike at exactly zero
_MOST_SAMPLES = 50_000
# In m/s²: about the 90th, 50th and 25th percentile of peak braking in the 100-Car near-crashes,
# and a firm stop.
_HARD_BRAKING, _HARD_SD = np.array([-8.5, -6.8, -5.4, -3.5]), 0.5


def fit_actions(accelerations: Floats, rng: np.random.Generator) -> mixture.Mixture:
    """Expectation maximisation, from means that also cover the rare hard braking."""
    values = accelerations.ravel()
    values = rng.choice(values, min(len(values), _MOST_SAMPLES), replace=False).astype(float)
    low, high = np.arcsinh(2 * np.quantile(values, [0.0005, 0.9995]))
    means = np.sinh(np.linspace(low, high, COUNT)) / 2
    widths = np.maximum(np.gradient(means) / 2, _NARROWEST)
    actions = mixture.Mixture(means, np.log(widths), np.zeros(COUNT))
    for _ in range(30):
        shares = softmax(np, mixture.log_joint(np, actions, values))
        totals = shares.sum(1)
        means = shares @ values / totals
        variances = np.maximum(shares @ values**2 / totals - means**2, _NARROWEST**2)
        actions = mixture.Mixture(means, np.log(variances) / 2, np.log(totals / len(values)))
    order = np.argsort(actions.means)
    return mixture.Mixture(*(part[order] for part in actions))


def with_hard_braking(actions: mixture.Mixture) -> mixture.Mixture:
    """Add the actions of an emergency, which are too rare for any mixture to find."""
    means = _HARD_BRAKING[actions.means.min() > _HARD_BRAKING]
    hard = (means, np.full(len(means), np.log(_HARD_SD)), np.full(len(means), actions.logits.min()))
    return mixture.Mixture(*map(np.append, hard, actions, strict=False))


def stored_actions(actions: mixture.Mixture) -> dict[str, Floats]:
    """The actions as the parameters of a model file."""
    return {f"action_{name}": part for name, part in actions._asdict().items()}
