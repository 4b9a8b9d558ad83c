"""The experiment of Schmitt et al. (2017), beside the paper's Table 1.

python scripts/slqg_experiment.py

All five methods are fitted and scored twice: with the paper's finite horizon of 5 s, and with the
stationary policy that drivesim drives by. This takes about 12 minutes on one core.
"""

from drivesim.drivers.slqg import METHODS
from drivesim.drivers.slqg.fit.experiment import run_experiment

if __name__ == "__main__":
    experiment = run_experiment(progress=True)
    print("These are 17 simulated drivers. The paper had 17 real people, whose data is private.")
    print("Methods:", ", ".join(f"{number} {name}" for number, name in enumerate(METHODS, 1)))
    print("\nMedians over the test snippets of five 50/50 splits; lower is better")
    print(experiment.medians.to_string(float_format="{:.3f}".format))
    print("\nSigned-rank p")
    print(experiment.tests.to_string(float_format="{:.1e}".format))
