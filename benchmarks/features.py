"""Every other feature through the command line, on small and large inputs. Takes minutes.

python benchmarks/features.py
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium as gym
import numpy as np
from timing import command, print_table, rates

LANE, FOLLOWING = "evaluate lane-keeping --agent slqg", "evaluate car-following --agent idm"
COMMANDS = {
    "Demo": "demo",
    "1,000 episodes with report": f"{LANE} --out small",
    "A million episodes with report": f"{LANE} --episodes 1000000 --out large",
    "A still of the last of those": "replay large --episode 999999 --video still.png",
    "40 s of lane keeping to MP4": "replay small --video lane.mp4",
    "40 s of lane keeping to GIF": "replay small --video lane.gif",
    "1,000 AIDA episodes with report": "evaluate car-following --agent aida --out aida",
    "30 s of car following to MP4": "replay aida --video following.mp4",
    "10,000 episodes of a population": f"{LANE}-population --episodes 10000",
    "Write 30,000 rows": f"{FOLLOWING} --episodes 100 --trajectories few.csv",
    "Write a million rows": f"{FOLLOWING} --episodes 3323 --trajectories many.csv",
    "Write 12 million rows": f"{FOLLOWING} --episodes 39868 --trajectories most.csv",
    "Convert 30,000 rows": "convert few.csv --out few.parquet",
    "Convert a million rows": "convert many.csv --out many.parquet",
    "Convert 12 million rows": "convert most.csv --out most.parquet",
    "Measure a million rows": "measure many.csv",
    "Evaluate AIDA on a million rows": "evaluate car-following --agent aida --data many.csv",
    "Fit IDM to 30,000 rows": "fit idm few.csv --out idm.json",
    "Fit IDM to a million rows": "fit idm many.csv --out idm.json",
    "Fit aida-map to a million rows": "fit aida-map many.csv --out map.json",
    "Write 4 hours of lane keeping": f"{LANE} --episodes 360 --trajectories hours.csv",
    "Fit SLQG to those": "fit slqg hours.csv --out slqg.json",
    "Sweep of 12 conditions": "sweep slqg-paper --out paper",
    "Sweep of 42 conditions, 2 agents": "sweep brake-during-glance --out glances",
    "Explain AIDA": "explain aida",
}


def vec_env_rates(size: int) -> list[str]:
    # Imported last: a command's peak memory would otherwise start at this process's.
    from stable_baselines3.common.vec_env import DummyVecEnv

    from drivesim.rl.vec_env import DrivesimVecEnv

    env_id = "drivesim/LaneKeeping-v0"
    actions = np.random.default_rng(0).uniform(-1, 1, (20_000 // size, size, 2))
    envs = {
        "native": DrivesimVecEnv(env_id, size),
        "dummy": DummyVecEnv([lambda: gym.make(env_id)] * size),
    }
    for env in envs.values():
        env.reset()
    found = rates(
        {
            name: lambda env=env: size * len(list(map(env.step, actions)))
            for name, env in envs.items()
        }
    )
    return [str(size), *(f"{rate:,.0f}" for rate in found.values())]


if __name__ == "__main__":
    home = Path.cwd()
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        timed = {name: command(*line.split()) for name, line in COMMANDS.items()}
        os.chdir(home)
    rows = [[name, f"{seconds:.1f}", f"{memory:.2f}"] for name, (seconds, memory) in timed.items()]
    print_table(["Task", "Seconds", "GB"], rows)
    print_table(
        ["Envs", "DrivesimVecEnv", "DummyVecEnv"], [vec_env_rates(n) for n in (8, 64, 1024)]
    )
