"""Every other feature through the command line, on small and large inputs. Takes minutes.

python benchmarks/features.py [--long DATA_FOLDER | --against CHECKOUT]

`--long` runs the jobs that take minutes each, instead of the others. `--against` times only the
videos and the first demo, in turns with another checkout of drivesim, such as a release.
"""

import argparse
import os
import statistics
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from timing import command, print_table

LANE, FOLLOWING = "evaluate lane-keeping --agent slqg", "evaluate car-following --agent idm"
AIDA = "evaluate car-following --agent aida"
COMMANDS = {
    "Demo": "demo",
    "`--help`": "--help",
    "100 episodes of `slqg`": f"{LANE} --episodes 100",
    "1,000 with a report": f"{LANE} --out small",
    "100,000 with a report": f"{LANE} --episodes 100000 --out large",
    "A still of the last of those": "replay large --episode 99999 --video still.png",
    "40 s of lane keeping to MP4": "replay small --video lane.mp4",
    "10,000 episodes of `slqg-population`": f"{LANE}-population --episodes 10000",
    "10,000 with nine variants drawn": f"{LANE} --episodes 10000 --set lane_width=[3,3.3,3.6] "
    "--set steering_gain=[0.018,0.02,0.022]",
    "480 drives of 30 s with a report, `aida`": f"{AIDA} --episodes 480 --out short",
    "4 drives of an hour, likewise": f"{AIDA} --episodes 4 --set duration=3600 --out long",
    "1,000 episodes of `driving` with a report": "evaluate driving --out whole",
    "The same with `fcw+aeb+ldw+lka`": "evaluate driving --set assist=fcw+aeb+ldw+lka --out helped",
    "1,000 episodes of `driving` under `l2+dms`": "evaluate driving --set assist=l2+dms",
    "The study `what-if`": "sweep what-if --out what-if",
    "The study `crash-rate`": "evaluate crash-rate",
    "200 platoons of 10 with a report": "evaluate platoon --episodes 200 --out platoons",
    "One platoon of 1,000": "evaluate platoon --episodes 1 --set cars=1000",
    "Write 30,000 rows": f"{FOLLOWING} --episodes 100 --trajectories few.csv",
    "Write a million rows": f"{FOLLOWING} --episodes 3323 --trajectories many.csv",
    "Convert 30,000 rows": "convert few.csv --out few.parquet",
    "Convert a million rows": "convert many.csv --out many.parquet",
    "Measure a million rows": "measure many.csv",
    "Evaluate `aida` on a million rows": f"{AIDA} --data many.csv",
    "Fit `idm` to 30,000 rows": "fit idm few.csv --out idm.json",
    "The same, per driver": "fit idm few.csv --out idm.json --per-driver",
    "Fit `idm` to a million rows": "fit idm many.csv --out idm.json",
    "1,000 episodes to Minari": f"{AIDA} --minari timed-v0",
    "Sweep of 12 conditions with contrasts": "sweep slqg-paper --baseline display=none --out paper",
    "Validate `slqg`": "validate slqg",
    "Validate `aida`": "validate aida",
}
TRAIN = "train lane-keeping --steps 1000000 --out ppo.zip"
FILMED = {"lane-keeping": "slqg", "car-following": "aida", "driving": "slqg+aida"}
VIDEO_SECONDS = 30
TURNS = 2


def long_commands(data: Path) -> dict[str, str]:
    training = " ".join(map(str, sorted(data.glob("car-following/*-train.csv"))))
    return {
        "A million episodes of `driving`": "evaluate driving --episodes 1000000",
        "Fit `aida` to all training files": f"fit aida {training} --out aida.json",
        "Write 4 hours of lane keeping": f"{LANE} --episodes 360 --trajectories hours.csv",
        "Fit `slqg` to those": "fit slqg hours.csv --out slqg.json",
    }


def special_cases() -> dict[str, tuple[float, float]]:
    timed = {"Train for a million steps": command(*TRAIN.split())}
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            timed["The same with one core busy"] = command(*TRAIN.split())
        finally:
            busy.kill()
    os.environ["NUMBA_CACHE_DIR"] = "nothing-compiled"
    return timed | {"Demo with nothing compiled yet": command("demo")}


def use(checkout: Path, compiled: Path) -> None:
    """Let later commands run this checkout, and keep their compiled code in the folder given."""
    os.environ.update(PYTHONPATH=str(checkout), NUMBA_CACHE_DIR=str(compiled))


def first_demo_and_videos(checkout: Path) -> dict[str, float]:
    """The seconds that a checkout takes for the demo with nothing compiled, and for each video."""
    with chdir(mkdtemp(dir=".")):
        use(checkout, Path("compiled").resolve())
        seconds = {"Demo with nothing compiled yet": command("demo")[0]}
        for scenario, agent in FILMED.items():
            drive = f"--agent {agent} --episodes 1 --set duration={VIDEO_SECONDS} --out {scenario}"
            command("evaluate", scenario, *drive.split())
            command("replay", scenario, "--video", f"{scenario}.png")  # This compiles the rest.
            task = f"{VIDEO_SECONDS} s of `{scenario}` to MP4"
            seconds[task], _ = command("replay", scenario, "--video", f"{scenario}.mp4")
    return seconds


def compare_with(other: Path) -> None:
    """Print the median seconds of this checkout and the other, which take turns."""
    checkouts = Path(__file__).resolve().parents[1], other
    turns = [[first_demo_and_videos(checkout) for checkout in checkouts] for _ in range(TURNS)]
    rows = []
    for task in turns[0][0]:
        ours, theirs = (statistics.median(turn[side][task] for turn in turns) for side in (0, 1))
        rows.append([task, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}"])
    print_table(["Task", "Seconds", "Seconds of the other checkout", "Ratio"], rows)


def time_features(data: Path | None) -> None:
    """Print the time and memory of each feature, or with `data` those of the long jobs."""
    os.environ["MINARI_DATASETS_PATH"] = str(Path.cwd())
    commands = long_commands(data) if data else COMMANDS
    timed = {name: command(*line.split()) for name, line in commands.items()}
    timed |= {} if data else special_cases()
    rows = [[name, f"{seconds:.1f}", f"{memory:.2f}"] for name, (seconds, memory) in timed.items()]
    print_table(["Task", "Seconds", "GB"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Time drivesim's commands.")
    either = parser.add_mutually_exclusive_group()
    for flag, name in (("--long", "DATA_FOLDER"), ("--against", "CHECKOUT")):
        either.add_argument(flag, metavar=name, type=lambda path: Path(path).resolve())
    given = parser.parse_args()
    if given.against and not (given.against / "drivesim/__main__.py").is_file():
        parser.error(f"{given.against} is not a checkout of drivesim")
    with TemporaryDirectory() as folder, chdir(folder):
        if given.against:
            compare_with(given.against)
        else:
            time_features(given.long)
