"""Published layouts, generated from a pair of cars whose true gap is known."""

import numpy as np
import pandas as pd
import pytest

import drivesim
from drivesim import DrivesimError, read_recording
from drivesim.data.recordings.formats.ngsim import HEADERLESS

LENGTHS = {1: 12.0, 2: 4.0}


def motion(rate, seconds=20):
    """Time, and the front bumper's position and the speed of the leader (1) and follower (2)."""
    time = np.arange(seconds * rate + 1) / rate
    follower = 10 * time + 3 * np.sin(time / 2), 10 + 1.5 * np.cos(time / 2)
    leader = follower[0] + 12 + 15 + 4 * np.sin(time / 3), follower[1] + 4 / 3 * np.cos(time / 3)
    return time, {1: leader, 2: follower}


def assert_true_pair(episode, tolerance=0.01):
    time, cars = motion(10)
    expected = np.column_stack([15 + 4 * np.sin(time / 3), cars[2][1], cars[1][1]])
    assert episode[["gap", "speed", "lead_speed"]].to_numpy() == pytest.approx(
        expected[: len(episode)], abs=tolerance
    )


def ngsim(columns=18, clock=1113433135300, noise=0.0):
    time, cars = motion(10)
    frames, rng = np.arange(len(time)) + 40, np.random.default_rng(0)
    rows = [
        pd.DataFrame(
            {
                "Vehicle_ID": car,
                "Frame_ID": frames,
                "Global_Time": clock + 100 * frames,
                "Lane_ID": 2,
                "v_Length": LENGTHS[car] / 0.3048,
                "v_Vel": (speed + rng.normal(0, noise, len(time))) / 0.3048,
                "Preceding": car - 1,
                "Space_Headway": (cars[1][0] - front) / 0.3048,
            }
        )
        for car, (front, speed) in cars.items()
    ]
    return pd.concat(rows).reindex(columns=HEADERLESS[columns], fill_value=0)


def test_ngsim_text_and_csv_layouts(tmp_path):
    (tmp_path / "a.txt").write_text(ngsim().to_string(header=False, index=False))
    ngsim(24).rename(columns=str.lower).sample(frac=1, random_state=0).to_csv(
        tmp_path / "b.csv", index=False
    )
    grouped = ngsim(24).assign(
        Location="i-80", Global_Time=lambda t: t["Global_Time"].map("{:,}".format)
    )
    pd.concat([grouped, grouped[:5]]).to_csv(tmp_path / "c.csv", index=False)
    for name in ("a.txt", "b.csv", "c.csv"):
        found = read_recording(tmp_path / name)
        assert (found["episode"].unique().tolist(), len(found)) == (["2-1"], 201)
        assert_true_pair(found)


def test_ngsim_ids_repeat_between_periods_and_sites():
    parts = [
        ngsim(24).assign(Location="i-80"),
        ngsim(24, 1113436770000).assign(Location="i-80"),
        ngsim(24).assign(Location="us-101"),
    ]
    found = read_recording(pd.concat(parts))
    assert found["driver"].nunique() == 3
    for _, episode in found.groupby("episode"):
        assert_true_pair(episode)
    with pytest.raises(
        DrivesimError, match=r"column 'v_Vel', row \d+: row \d+ has the same vehicle and frame"
    ):
        read_recording(pd.concat([ngsim(), ngsim(noise=0.5)]))


def test_ngsim_speeds_are_smoothed_by_savitzky_golay():
    from scipy.signal import savgol_filter

    table = ngsim(noise=0.5)
    expected = savgol_filter(table.query("Vehicle_ID == 2")["v_Vel"] * 0.3048, 21, 2)
    assert read_recording(table)["speed"].to_numpy() == pytest.approx(expected)


def test_highd_in_both_directions():
    time, cars = motion(25)
    rows = [
        pd.DataFrame(
            {
                "frame": np.arange(len(time)) + 1,
                "id": car + base,
                "width": LENGTHS[car],
                "laneId": base,
                "x": front - LENGTHS[car] if sign > 0 else 400 - front,
                "xVelocity": sign * speed,
                "precedingId": (base + 1) * (car == 2),
            }
        )
        for sign, base in ((1, 0), (-1, 10))
        for car, (front, speed) in cars.items()
    ]
    found = read_recording(pd.concat(rows))
    assert found.groupby("episode").size().to_dict() == {"12-11": 201, "2-1": 201}
    for _, episode in found.groupby("episode"):
        assert_true_pair(episode)


def on_circle(track, time, along, speed, length, radius=50.0, way=1):
    angle = way * along / 50
    heading = angle + way * np.pi / 2
    return pd.DataFrame(
        {
            "track_id": track,
            "frame_id": np.round(time * 10) + 1,
            "timestamp_ms": time * 1000,
            "agent_type": "car",
            "x": radius * np.cos(angle),
            "y": radius * np.sin(angle),
            "vx": speed * np.cos(heading),
            "vy": speed * np.sin(heading),
            "psi_rad": (heading + np.pi) % (2 * np.pi) - np.pi,
            "length": length,
            "width": 1.8,
        }
    )


def roundabout():
    time, cars = motion(10)
    tracks = [
        on_circle(car, time, front - LENGTHS[car] / 2, speed, LENGTHS[car])
        for car, (front, speed) in cars.items()
    ]
    beside = on_circle(3, time, cars[2][0] + 5, cars[2][1], 4, radius=53.5)
    oncoming = on_circle(4, time, 10 * time, 10, 4, radius=46.5, way=-1)
    walking = beside.assign(
        track_id="P1", agent_type="pedestrian/bicycle", psi_rad=np.nan, length=np.nan
    )
    return pd.concat([*tracks, beside, oncoming, walking])


@pytest.mark.parametrize("cases", [False, True])
def test_interaction_finds_the_leader_along_a_curve(tmp_path, cases):
    table = pd.concat(roundabout().assign(case_id=n) for n in (1.0, 2.0)) if cases else roundabout()
    table.to_csv(tmp_path / "tracks.csv", index=False)
    found = read_recording(tmp_path / "tracks.csv")
    assert found["episode"].unique().tolist() == (["1-2-1", "2-2-1"] if cases else ["2-1"])
    for _, episode in found.groupby("episode"):
        assert len(episode) > 170
        assert_true_pair(episode, 0.05)
    assert "pedestrians" in found.attrs["notes"]


def test_interaction_cuts_where_the_leader_changes():
    time, cars = motion(10)
    cutting_in = on_circle(5, time, cars[2][0] + 6, cars[2][1], 4)[100:]
    found = read_recording(pd.concat([roundabout(), cutting_in]))
    assert found["episode"].unique().tolist() == ["2-1", "2-5", "5-1"]
    assert found.query("episode == '2-5'")["gap"].to_numpy() == pytest.approx(4, abs=0.05)


def write_platoon(path, flag, drivers=None):
    time, cars = motion(10)
    table = pd.DataFrame(
        {
            "Time": time + 380201.5,
            "Speed1": cars[1][1],
            "Speed2": cars[2][1],
            "IVS1": cars[1][0] - cars[2][0] - 12,
        }
    )
    if drivers is not None:
        table["Driver2"] = drivers
    path.write_text(
        f"Date,1,2,2019\nVehicle_order,A,B\nNumber_of_vehicles,2\nACC,{flag}\nDistance_setting,min\n{table.to_csv(index=False)}"
    )
    return path


def test_openacc_takes_human_stretches_unless_asked(tmp_path):
    assert_true_pair(read_recording(write_platoon(tmp_path / "a.csv", 0)))
    mixed = write_platoon(tmp_path / "b.csv", 2, ["Human"] * 120 + ["ACC"] * 81)
    assert (len(read_recording(mixed)), len(read_recording(mixed, acc=True))) == (120, 81)
    with pytest.raises(DrivesimError, match="add --acc"):
        read_recording(write_platoon(tmp_path / "c.csv", 1))
    with pytest.raises(DrivesimError, match="cannot tell who drove car 2"):
        read_recording(write_platoon(tmp_path / "d.csv", 2))


@pytest.mark.parametrize(
    ("name", "acc", "minutes"),
    [
        ("openacc/JRC-VC_280219_part2.csv", False, 24),
        ("openacc/part11.csv", True, 5),
        ("interaction/vehicle_tracks_000.csv", False, 4),
        ("ngsim/veh973.csv", False, 1),
    ],
)
def test_real_native_files_hold_real_following(data, name, acc, minutes):
    found = read_recording(data / "formats" / name, acc=acc)
    opening = (
        (found["lead_speed"] - found["speed"])
        .groupby(found["episode"])
        .transform(lambda x: x.rolling(10).mean())
    )
    assert len(found) > minutes * 600
    assert found.groupby("episode")["gap"].diff(10).corr(opening) > 0.9
    assert np.isfinite(drivesim.evaluate("car-following", "aida", data=found).episodes["ade"]).all()


def test_a_thinned_ngsim_file_is_smoothed_within_each_car():
    table = pd.concat([ngsim(), ngsim(clock=1113436770000).query("Frame_ID < 70")])
    for _, episode in read_recording(table[table["Frame_ID"] % 2 == 0]).groupby("episode"):
        assert_true_pair(episode, 0.02)


def test_ngsim_in_metres_is_told_by_the_cars_lengths():
    table = ngsim().assign(v_Class=lambda t: np.where(t["Vehicle_ID"] == 1, 3, 2))
    metres = table.copy()
    metres[["v_Length", "v_Vel", "Space_Headway"]] *= 0.3048
    assert_true_pair(read_recording(table))
    assert_true_pair(read_recording(metres))
    mixed = metres.assign(v_Length=table["v_Length"])
    assert_true_pair(read_recording(mixed, units={"gap": "m"}))
    assert_true_pair(read_recording(metres.eval("v_Vel = v_Vel * 3.6"), units={"speed": "km/h"}))


def test_ngsim_periods_may_be_seconds_apart_and_the_clock_absent_or_rounded():
    found = read_recording(pd.concat([ngsim(clock=1163000000), ngsim(clock=1163004000, noise=0.1)]))
    assert found["episode"].unique().tolist() == ["1-2-1", "2-2-1"]
    for table in (ngsim().drop(columns="Global_Time"), ngsim().assign(Global_Time=1.11343e12)):
        found = read_recording(table)
        assert (found["episode"].nunique(), len(found)) == (1, 201)
        assert_true_pair(found)


@pytest.mark.parametrize("closest", [0.02, -0.3])
def test_ngsim_never_collides(closest):
    table = ngsim()
    gap = closest + 0.4 * np.maximum(np.abs(table["Frame_ID"] - 140) - 5, 0).clip(upper=20)
    speed = 30 + np.where(table["Vehicle_ID"] == 1, np.gradient(gap) * 10 / 0.3048, 0)
    found = read_recording(table.assign(Space_Headway=(12 + gap) / 0.3048, v_Vel=speed))
    assert 0 < found["gap"].min() < 0.5


def test_a_repeated_frame_splits_the_stretch():
    table = roundabout().reset_index(drop=True)
    table.loc[60, "frame_id"] -= 1
    found = read_recording(table)
    assert found["episode"].nunique() == 2
    assert_true_pair(found[:59], 0.05)


def test_openacc_reads_every_whole_pair_and_says_who_drove(tmp_path):
    time, cars = motion(10)
    table = pd.DataFrame({"Time": time, "Speed4": 9.0})
    for car in (3, 7):
        table[f"Speed{car - 1}"], table[f"Speed{car}"] = cars[1][1], cars[2][1]
        table[f"IVS{car - 1}"] = cars[1][0] - cars[2][0] - 12
    (tmp_path / "a.csv").write_text("ACC,\n" + table.to_csv(index=False))
    found = read_recording(tmp_path / "a.csv", acc=True)
    assert found["episode"].unique().tolist() == ["car3", "car7"]
    assert_true_pair(found.query("episode == 'car7'"))
    assert "who drove car 3, car 7" in found.attrs["notes"]
    assert "spacing: car 4, car 6" in found.attrs["notes"]
    partly = table.assign(Driver3="Human")
    assert set(read_recording(partly)["episode"]) == {"car3"}
    assert set(read_recording(partly, acc=True)["episode"]) == {"car7"}


def floating_cars():
    time, cars = motion(10)
    names = ["id", "speed", "leaderID", "leaderSpeed", "leaderGap"]
    rows = [
        ("bus", cars[1][1], "", -1, -1),
        ("flow.0", cars[2][1], "bus", cars[1][1], cars[1][0] - cars[2][0] - 12),
    ]
    parts = [pd.DataFrame({"time": time, **dict(zip(names, row, strict=True))}) for row in rows]
    return pd.concat([*parts, pd.DataFrame({"time": [20.1]})]).sort_values("time", kind="stable")


def test_sumo_floating_car_data(tmp_path):
    tagged = (
        floating_cars().add_prefix("vehicle_").rename(columns={"vehicle_time": "timestep_time"})
    )
    for table in (floating_cars(), tagged):
        table.to_csv(tmp_path / "fcd.csv", sep=";", index=False)
        found = read_recording(tmp_path / "fcd.csv")
        assert (set(found["episode"]), len(found)) == ({"flow.0-bus"}, 201)
        assert_true_pair(found)
    columns = {"episode": "id", "gap": "leaderGap", "lead_speed": "leaderSpeed"}
    assert_true_pair(read_recording(floating_cars(), columns=columns))
    with pytest.raises(DrivesimError, match="max-leader-distance"):
        read_recording(tagged.iloc[:, :3])


@pytest.mark.parametrize("prefix", ["vehicle_", "timestep_vehicle_"])
def test_sumo_compressed_and_with_full_headers(tmp_path, prefix):
    table = floating_cars().add_prefix(prefix).rename(columns={f"{prefix}time": "timestep_time"})
    table.to_csv(tmp_path / "fcd.csv.gz", sep=";", index=False)
    assert_true_pair(read_recording(tmp_path / "fcd.csv.gz"))


def test_sumo_xml_is_refused_with_the_option_for_csv(tmp_path):
    (tmp_path / "fcd.xml").write_text('<?xml version="1.0"?>\n<fcd-export>\n</fcd-export>\n')
    with pytest.raises(DrivesimError, match=r"--fcd-output fcd\.csv"):
        read_recording(tmp_path / "fcd.xml")


DERIVED = 0.1  # m/s; a lead's speed from the gap is least exact at the last step.


def follower_only():
    """NGSIM rows of the follower, whose leader is a truck of 12 m that the file lacks."""
    return ngsim().query("Vehicle_ID == 2")


def test_ngsim_keeps_the_pairs_whose_leader_is_absent():
    lone = follower_only().assign(Vehicle_ID=8, Preceding=7)
    lone["Space_Headway"] -= (12 - 4.5) / 0.3048
    found = read_recording(pd.concat([ngsim(), lone]))
    assert found["episode"].unique().tolist() == ["2-1", "8-7"]
    for _, episode in found.groupby("episode"):
        assert_true_pair(episode, DERIVED)
    assert "4.5 m long in 201 rows" in found.attrs["notes"]


def test_ngsim_knows_a_leaders_length_from_any_of_its_rows():
    table = ngsim().query("Vehicle_ID == 2 or Frame_ID < 100")
    found = read_recording(table)
    assert len(found) == 201
    assert_true_pair(found, DERIVED)


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("preceding_vehicle_length", {}),
        ("L", {"lead_length": "L"}),
        ("L", {"lead_length": "#19", "gap": "Space_Headway"}),
        ("L", {"lead_length": "12"}),
    ],
)
def test_ngsim_takes_the_leaders_length_from_a_column(header, columns):
    found = read_recording(follower_only().assign(**{header: 12 / 0.3048}), columns=columns)
    assert "(NGSIM)" in found.attrs["notes"]
    assert_true_pair(found, DERIVED)


def test_ngsim_takes_nothing_off_a_true_gap():
    table = follower_only().eval("clear = Space_Headway - 12 / 0.3048")
    assert_true_pair(read_recording(table, columns={"gap": "clear"}), DERIVED)


def test_an_ngsim_extract_without_lengths_asks_for_its_unit():
    table = follower_only()[["Vehicle_ID", "Frame_ID", "v_Vel", "Space_Headway"]]
    table = table.rename(columns={"Vehicle_ID": "v_ID"})
    with pytest.raises(DrivesimError, match="--unit gap=ft"):
        read_recording(table)
    found = read_recording(table, columns={"lead_length": 12}, units={"gap": "ft"})
    assert_true_pair(found, DERIVED)


def test_published_formats_take_own_headers_and_units():
    table = ngsim().rename(columns={"v_Vel": "v"}).eval("v = v * 0.3048 * 3.6")
    assert_true_pair(read_recording(table, columns={"speed": "v"}, units={"speed": "km/h"}))

    table = roundabout().rename(columns={"psi_rad": "yaw"})
    table["yaw"] = np.degrees(table["yaw"])
    table[["x", "y", "length"]] /= 0.3048
    units = {"heading": "deg", "gap": "ft"}
    assert_true_pair(read_recording(table, columns={"heading": "yaw"}, units=units), 0.05)

    table = floating_cars().rename(columns={"speed": "v"}).eval("leaderGap = leaderGap * 100")
    assert_true_pair(read_recording(table, columns={"speed": "v"}, units={"gap": "cm"}))

    _, cars = motion(10)
    gap = cars[1][0] - cars[2][0] - 12
    table = pd.DataFrame({"Speed1": cars[1][1] * 3.6, "v": cars[2][1] * 3.6, "IVS1": gap})
    hints = {"columns": {"speed2": "v"}, "units": {"speed": "km/h"}, "rate": 10}
    assert_true_pair(read_recording(table, acc=True, **hints))


@pytest.mark.parametrize(
    ("hints", "message"),
    [
        ({"rate": 25}, "--unit time=25Hz"),
        ({"units": {"offset": "m"}}, "no offset column"),
        ({"columns": {"laen": "Lane_ID"}}, "did you mean 'lane'"),
        ({"columns": {"episode": "Vehicle_ID"}}, "NGSIM takes no --column episode"),
        ({"columns": {"time": "Global_Time"}}, "give the unit of 'Global_Time'"),
        ({"labels": {"a": "R"}}, "no gaze"),
    ],
)
def test_a_published_format_refuses_what_cannot_act(hints, message):
    with pytest.raises(DrivesimError, match=message):
        read_recording(ngsim(), **hints)
