"""The comparison of Wei, Garcia et al.: offline and online, same site and new site, by seed.

python scripts/compare_followers.py DATA_FOLDER [SEEDS]

First the shipped models, then each model refitted on I-80 alone, so that AstaZero is a new site.
"""

import sys
from pathlib import Path

import pandas as pd

import drivesim

MODELS = ("aida", "aida-map", "idm", "bc-mlp", "bc-rnn")
SITES = {"I-80": "i80-test.csv", "AstaZero": "asta-test.csv"}


def scores(agent: object, folder: Path) -> dict[tuple[str, str], float]:
    found = {}
    for site, name in SITES.items():
        for mode, deterministic in (("sampled", False), ("mean", True)):
            result = drivesim.evaluate(
                "car-following", agent, data=folder / name, deterministic=deterministic
            )
            value = result.summary.set_index("metric")["value"]
            found[site, f"ADE-IQM, {mode} (m)"] = value["ade_iqm"]
            found[site, f"Collisions, {mode} (%)"] = 100 * value["collision_rate"]
            if not deterministic:
                found[site, "MAE-IQM, sampled (m/s²)"] = value["mae_iqm"]
                found[site, "Jerk SD, sampled (m/s³)"] = value["jerk_sd"]
    return found


def summary(values: pd.Series) -> str:
    spread = f" ({values.min():.2f} to {values.max():.2f})"
    return f"{values.median():.2f}" + (spread if values.nunique() > 1 else "")


def show(title: str, runs: dict[str, list[dict[tuple[str, str], float]]]) -> None:
    table = pd.DataFrame({name: pd.DataFrame(seeds).apply(summary) for name, seeds in runs.items()})
    print(f"\n{title}\n\n| Site | Score | {' | '.join(table)} |\n{'| --- ' * (len(runs) + 2)}|")
    for labels, row in table.iterrows():
        print("|", " | ".join([*labels, *row]), "|", flush=True)


if __name__ == "__main__":
    folder, seeds = Path(sys.argv[1]) / "car-following", int(sys.argv[2]) if sys.argv[2:] else 3
    show(
        "The shipped models, fitted on both sites",
        {name: [scores(name, folder)] for name in MODELS},
    )
    if seeds:
        refitted = {
            name: [
                scores(
                    drivesim.fit(name, folder / "i80-train.csv", seed=seed, progress=True), folder
                )
                for seed in range(seeds)
            ]
            for name in MODELS
        }
        show(f"Fitted on I-80 alone: the median and range of {seeds} seeds", refitted)
