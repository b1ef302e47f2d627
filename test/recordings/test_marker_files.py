"""TRC and C3D, read back by libraries that did not write them."""

from dataclasses import replace

import ezc3d
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from trc import TRCData

from avp.errors import InputError
from avp.geometry.skeleton import JOINT_NAMES, Skeletons
from avp.recordings import c3d
from avp.recordings.c3d import write_c3d
from avp.recordings.marker_table import MarkerTable
from avp.recordings.trc import write_trc

POSE = np.random.default_rng(0).normal(size=(17, 3))
EPOCH = 1.7e9


def place(track, time):
    return POSE + np.array([time, track, 0])


def frames_of(id_lists, times=None):
    frames = []
    for time, ids in zip(times or np.arange(len(id_lists)) / 25, id_lists, strict=True):
        people = Skeletons.exact(EPOCH + time, np.reshape([place(track, time) for track in ids], (-1, 17, 3)))
        frames.append(
            replace(people, ids=np.array(ids, int), covariance=people.covariance + np.eye(3) / 2500)
        )
    return frames


def read_trc(path):
    trc = TRCData()
    trc.load(path)
    return trc, np.array([trc[name] for name in JOINT_NAMES]).transpose(1, 0, 2)


def read_c3d(path):
    file = ezc3d.c3d(str(path))
    return file, file["parameters"]["POINT"], file["data"]["points"][:3].T / 1000


def test_trc_has_y_up_and_a_file_for_each_person(tmp_path):
    paths = write_trc(tmp_path / "a b.trc", frames_of([[2], [7, 2], [7], [], [7], []]))
    assert [path.name for path in paths] == ["a b.trc", "a b.track2.trc"]
    trc, markers = read_trc(paths[0])
    assert (trc["Units"], trc["NumFrames"], trc["Frame#"]) == ("m", 4, [2, 3, 4, 5])
    assert (trc["DataRate"], *trc["Time"]) == pytest.approx([25, 0.04, 0.08, 0.12, 0.16], abs=1e-4)
    x, y, z = place(7, 0.08).T
    np.testing.assert_allclose(markers[1].T, [x, z, -y], atol=1e-5)
    assert np.isnan(markers).all(axis=(1, 2)).tolist() == [False, False, True, False]
    # OpenSim splits at tabs, and refuses a row of another length.
    assert {line.count("\t") for line in paths[0].read_text().splitlines()[6:]} == {1 + 3 * 17}


def test_c3d_holds_everyone_with_gaps_and_residuals(tmp_path):
    (path,) = write_c3d(tmp_path / "out.c3d", frames_of([[], [7], [7, 2]]))
    file, point, markers = read_c3d(path)
    assert point["LABELS"]["value"] == [f"track{track}:{name}" for track in (7, 2) for name in JOINT_NAMES]
    assert (point["UNITS"]["value"], point["RATE"]["value"][0]) == (["mm"], pytest.approx(25, abs=1e-3))
    assert float(file["parameters"]["AVP"]["FIRST_STAMP"]["value"][0]) == EPOCH
    np.testing.assert_allclose(markers[2], np.vstack([place(7, 0.08), place(2, 0.08)]), atol=1e-5)
    assert np.isnan(markers[:, ::17, 0]).tolist() == [[True, True], [False, True], [False, False]]


def test_c3d_goes_on_in_further_files(tmp_path, monkeypatch):
    monkeypatch.setattr(c3d, "MOST_FRAMES", 2)
    crowd = list(range(1, 16))
    paths = write_c3d(tmp_path / "out.c3d", frames_of([crowd, crowd, [*crowd, 16]]))
    assert [path.name for path in paths] == ["out.c3d", "out.part2.c3d", "out.part3.c3d"]
    first, second, third = (read_c3d(path)[2] for path in paths)
    assert (first.shape, second.shape) == ((2, 255, 3), (1, 255, 3))
    np.testing.assert_allclose([second[0, -17:], third[0]], [place(15, 0.08), place(16, 0.08)], atol=1e-5)


@pytest.mark.parametrize("count", [1, 3])
def test_nobody_gives_rows_of_absent_markers(tmp_path, count):
    frames = frames_of([[]] * count)
    trc, c3d = write_trc(tmp_path / "out.trc", frames) + write_c3d(tmp_path / "out.c3d", frames)
    for markers in (read_trc(trc)[1], read_c3d(c3d)[2]):
        assert markers.shape == (count, 17, 3)
        assert np.isnan(markers).all()


@given(st.lists(st.floats(0.02, 0.2), min_size=1, max_size=12))
def test_uneven_stamps_are_resampled_from_end_to_end(steps):
    times = np.cumsum([0, *steps]).tolist()
    table = MarkerTable(frames_of([[1]] * len(times), times))
    assert table.rows_of([1]) == table.rows
    assert table.rows[-1] / table.rate == pytest.approx(times[-1], abs=1e-5)
    for row in table.rows:
        np.testing.assert_allclose(table.row(row, [1])[0, :, :3], place(1, row / table.rate), atol=1e-5)


def test_a_dropped_frame_is_bridged_and_a_pause_is_not():
    table = MarkerTable(frames_of([[1]] * 6, [0, 0.1, 0.3, 0.4, 0.8, 0.9]))
    assert [row for row in table.rows if np.isnan(table.row(row, [1])).all()] == [5, 6, 7]


@pytest.mark.parametrize("write", [write_trc, write_c3d])
@pytest.mark.parametrize(("times", "cause"), [([0, 0.1, 0.2, 1e6], "jump by"), ([0, 1, 1, 2], "do not rise")])
def test_a_broken_clock_is_refused(tmp_path, write, times, cause):
    with pytest.raises(InputError, match=cause):
        write(tmp_path / "out", frames_of([[1]] * 4, times))
    assert not list(tmp_path.iterdir())


def test_an_earlier_results_files_stay_and_are_named(tmp_path, caplog):
    write_trc(tmp_path / "out.trc", frames_of([[1, 2], [1]]))
    write_trc(tmp_path / "out.trc", frames_of([[1], [1]]))
    assert "out.track2.trc" in caplog.text
    assert (tmp_path / "out.track2.trc").exists()
