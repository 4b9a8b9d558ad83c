"""Every other feature through the command line, on small and large inputs. Takes minutes.

python benchmarks/features.py [--long DATA_FOLDER]

`--long` runs the jobs that take minutes each, instead of the others.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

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


if __name__ == "__main__":
    home, long = Path.cwd(), "--long" in sys.argv
    commands = long_commands(Path(sys.argv[-1]).resolve()) if long else COMMANDS
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["MINARI_DATASETS_PATH"] = folder
        timed = {name: command(*line.split()) for name, line in commands.items()}
        timed |= {} if long else special_cases()
        os.chdir(home)
    rows = [[name, f"{seconds:.1f}", f"{memory:.2f}"] for name, (seconds, memory) in timed.items()]
    print_table(["Task", "Seconds", "GB"], rows)
