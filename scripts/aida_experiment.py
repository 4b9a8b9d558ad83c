"""The experiment of Garcia's slides on AIDA: four followers, on known lanes and on new ones.

    python scripts/aida_experiment.py DR_CHN_Merging_ZS/vehicle_tracks_*.csv --out results

Each model is fitted once for each seed, and then scored with sampled actions. Offline, it predicts
each acceleration from the person's own history. Online, it drives behind the recorded lead.

INTERACTION's cars are divided by their direction of travel. One carriageway is trained on, less a
share of its drivers who are kept for the test, and the other carriageway gives the new lanes.
The map is not read, so merging lanes count with their carriageway. Recordings in any other format
need --new-lanes.

Both tests use windows of one length, which is 15 s unless the tracks are too short. With the
recordings that the manual names, a run takes about 9 minutes on one core.
"""

import argparse
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import drivesim
from drivesim.data.recordings.formats import interaction
from drivesim.data.recordings.opening import open_table
from drivesim.reports.style import COLOURS, grid, save_png, styled, top_legend

MODELS = ("aida-map", "idm", "bc-mlp", "bc-rnn")
SAME_LANES, NEW_LANES = "same lanes", "new lanes"
SCORES = {
    "mae_iqm": "Offline: MAE-IQM (m/s²)",
    "ade_iqm": "Online: ADE-IQM (m)",
    "collision_percent": "Online: collisions (%)",
}
TESTED_SHARE = 0.3  # of the drivers on the lanes trained on
WEST = 180.0  # degrees


def read_following(file: Path, number: int) -> pd.DataFrame:
    """The car following in a file. Episodes and drivers get its `number`, to tell files apart."""
    table = drivesim.read_recording(file, scenario="car-following")
    drivers = table["driver" if "driver" in table else "episode"]
    return table.assign(
        episode=f"{number}-" + table["episode"].astype(str),
        driver=f"{number}-" + drivers.astype(str),
    )


def read_all(files: Sequence[Path]) -> pd.DataFrame:
    """The car following in several files, as one table."""
    tables = [read_following(file, number) for number, file in enumerate(files)]
    return pd.concat(tables, ignore_index=True)


def drivers_heading(file: Path, heading: float) -> set[str]:
    """The drivers in an INTERACTION file who travel within 90° of this heading (degrees)."""
    table = open_table(file, interaction.SIGNATURE)
    if not table.has(*interaction.SIGNATURE):
        raise drivesim.DrivesimError(
            f"{file} is not an INTERACTION track file, so it does not tell which cars drove on "
            "which lanes; name the recordings of other lanes with --new-lanes"
        )
    numbers = ["psi_rad", "case_id"] if table.has("case_id") else ["psi_rad"]
    headers = {header: header for header in (*numbers, "track_id")}
    tracks = table.load(headers, texts=["track_id"]).dropna()  # Pedestrians have no heading.
    tracks = tracks[tracks["track_id"] != ""]
    names = table.as_numbers("track_id", tracks["track_id"]).astype(int).astype(str)
    if "case_id" in tracks and tracks["case_id"].nunique() > 1:
        names = tracks["case_id"].astype(int).astype(str) + "-" + names
    alignment = np.cos(tracks["psi_rad"] - math.radians(heading)).groupby(names).mean()
    return set(alignment.index[alignment > 0])


def split_by_heading(files: Sequence[Path], heading: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The car following in this direction (degrees), and that in the opposite direction."""
    table = read_all(files)
    along: set[str] = set()
    for number, file in enumerate(files):
        along.update(f"{number}-{driver}" for driver in drivers_heading(file, heading))
    is_along = table["driver"].isin(along)
    if is_along.all() or not is_along.any():
        raise drivesim.DrivesimError(
            f"{'all' if is_along.any() else 'none'} of the followers head within 90° of "
            f"{heading:g}°; choose another --heading, or name other files with --new-lanes"
        )
    return table[is_along], table[~is_along]


def hold_out_drivers(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The drivers to train on, and those to test on. Every model and seed gets the same ones."""
    drivers = np.unique(table["driver"].to_numpy(str))
    if len(drivers) < 2:
        raise drivesim.DrivesimError("one driver is too few to divide; add --same-lanes")
    count = math.ceil(TESTED_SHARE * len(drivers))
    is_tested = table["driver"].isin(np.random.default_rng(0).choice(drivers, count, replace=False))
    return table[~is_tested], table[is_tested]


def divide(arguments: argparse.Namespace) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """The recording to train on, and the recording of each test condition."""
    if arguments.new_lanes:
        trained_lanes = read_all(arguments.files)
        new_lanes = read_all(arguments.new_lanes)
    else:
        trained_lanes, new_lanes = split_by_heading(arguments.files, arguments.heading)
    if arguments.same_lanes:
        training = trained_lanes
        same_lanes = read_all(arguments.same_lanes)
    else:
        training, same_lanes = hold_out_drivers(trained_lanes)
    return training, {SAME_LANES: same_lanes, NEW_LANES: new_lanes}


def common_window(tests: Mapping[str, pd.DataFrame]) -> float:
    """The length (s) of window that suits every test condition.

    Errors grow with time, so the conditions are only comparable on windows of one length.
    """
    lengths = []
    for recording in tests.values():
        settings = drivesim.evaluate("car-following", "idle", data=recording, episodes=1).settings
        lengths.append(settings.steps / settings.rate)
    return min(lengths)


def score_fits(
    name: str, training: pd.DataFrame, tests: Mapping[str, pd.DataFrame], seeds: int, effort: float
) -> Iterator[dict[str, str | float]]:
    """Fit one model with each seed, and give its scores in each test condition."""
    window = common_window(tests)
    for seed in range(seeds):
        model = drivesim.fit(name, training, seed=seed, effort=effort, progress=True)
        for lanes, recording in tests.items():
            report = drivesim.evaluate(
                "car-following", model, data=recording, duration=window, display=None
            ).report
            metrics = next(iter(report["agents"].values()))  # The recorded people come second.
            yield {
                "model": name,
                "seed": seed,
                "lanes": lanes,
                "windows": f"{report['episodes']} of {window:g} s",
                "mae_iqm": metrics["mae_iqm"]["value"],
                "ade_iqm": metrics["ade_iqm"]["value"],
                "collision_percent": 100 * metrics["collision_rate"]["value"],
            }


@styled
def draw(scores: pd.DataFrame) -> Figure:
    """A panel for each score, with a point for each model, seed and test condition."""
    models = list(scores["model"].unique())
    figure, axes = grid(1, len(SCORES), (12, 3.8))
    # The seeds stand side by side, so that equal scores do not hide each other.
    seed_shifts = 0.2 * ((scores["seed"] + 0.5) / scores["seed"].nunique() - 0.5)
    places = scores["model"].map(models.index) + seed_shifts
    conditions = {SAME_LANES: (-0.17, "o", COLOURS[0]), NEW_LANES: (0.17, "^", COLOURS[1])}
    entries = {}
    for panel, (score, title) in zip(axes[0], SCORES.items(), strict=True):
        for lanes, (shift, marker, colour) in conditions.items():
            shown = scores["lanes"] == lanes
            entries[lanes.capitalize()] = panel.scatter(
                places[shown] + shift, scores[score][shown], c=colour, marker=marker, clip_on=False
            )
        panel.set_xticks(range(len(models)), models)
        panel.set(title=title, ylim=(0, 1.1 * scores[score].max() or 1))
        panel.grid(axis="y", alpha=0.25)
    figure.supxlabel("Each point is one training seed. Lower is better.", fontsize="medium")
    top_legend(figure, entries)
    return figure


def summarise(scores: pd.DataFrame) -> pd.DataFrame:
    """The median of each score over the seeds, with its range."""

    def median_and_range(values: pd.Series) -> str:
        return f"{values.median():.2f} ({values.min():.2f} to {values.max():.2f})"

    by_condition = scores.groupby(["model", "lanes", "windows"], sort=False)
    return by_condition[list(SCORES)].agg(median_and_range).rename(columns=SCORES)


def command_line() -> argparse.ArgumentParser:
    """The script's options."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="+", type=Path, help="the recordings to train on")
    parser.add_argument(
        "--out", required=True, type=Path, help="the folder for scores.csv and scores.png"
    )
    new_lanes = parser.add_mutually_exclusive_group()
    new_lanes.add_argument(
        "--heading",
        type=float,
        default=WEST,
        help="the direction of the lanes to train on, in degrees anticlockwise from the map's x "
        "axis (default: 180)",
    )
    new_lanes.add_argument(
        "--new-lanes", nargs="+", type=Path, help="recordings of other lanes, or of another site"
    )
    parser.add_argument(
        "--same-lanes",
        nargs="+",
        type=Path,
        help="recordings of other drivers on the lanes trained on (default: hold out 30%%)",
    )
    parser.add_argument("--seeds", type=int, default=3, help="the fits of each model (default: 3)")
    parser.add_argument("--effort", type=float, default=1.0, help="a factor on optimiser steps")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    """Run the experiment, print its table, and write its scores and its figure."""
    parser = command_line()
    arguments = parser.parse_args(argv)
    table_file, figure_file = arguments.out / "scores.csv", arguments.out / "scores.png"
    if arguments.seeds < 1:
        parser.error("--seeds must be at least 1")
    if table_file.exists() or figure_file.exists():
        parser.error(f"{arguments.out} already holds scores; choose another --out")

    rows: list[dict[str, str | float]] = []
    try:
        training, tests = divide(arguments)
        for name, recording in {"training": training, **tests}.items():
            print(f"{name}: {recording['driver'].nunique()} drivers, {len(recording):,} rows")
        arguments.out.mkdir(parents=True, exist_ok=True)
        for name in MODELS:
            rows += score_fits(name, training, tests, arguments.seeds, arguments.effort)
            pd.DataFrame(rows).to_csv(table_file, index=False)  # An interrupted run keeps these.
    except (drivesim.DrivesimError, OSError) as error:
        parser.error(str(error))
    scores = pd.DataFrame(rows)
    save_png(draw(scores), figure_file)
    print(summarise(scores).to_string())


if __name__ == "__main__":
    main()
