import av
import numpy as np
import pytest

from avp.geometry.skeleton import Skeletons
from avp.recordings.drawing import track_colour
from avp.recordings.open import open_recording
from avp.recordings.overlay import OverlayPicture, OverlayVideo, View, write_overlay
from avp.recordings.scene_view import Stage
from support.recording_files import PERSON, ring, write_toml, write_video

GREY = np.full((600, 800, 3), 100, np.uint8)
SOMEONE = Skeletons.exact(0.0, PERSON[None])


def stage_of(rig, frames):
    return Stage.around(np.array([camera.position for camera in rig]), frames)


def painted(picture, track_id):
    return np.abs(picture.astype(int) - track_colour(track_id)).max(axis=-1) < 30


def test_skeleton_is_drawn_where_the_camera_sees_it_and_in_3d():
    rig = ring(["a"], (800, 600))
    picture = OverlayPicture(rig, stage_of(rig, [SOMEONE])).draw([View(rig[0], GREY)], SOMEONE)
    rows, columns = np.nonzero((picture == 100).all(axis=-1))
    corner, size = np.array([columns.min(), rows.min()]), np.array([np.ptp(columns), np.ptp(rows)]) + 1
    x, y = np.round(corner + rig[0].project(PERSON)[[12, 14]].mean(axis=0) * size / (800, 600)).astype(int)
    assert painted(picture, 1)[y, x]  # the middle of the right thigh
    assert painted(picture, 1)[:, columns.max() :].sum() > 200
    assert not painted(picture, 2).any()
    assert (GREY == 100).all()


@pytest.mark.parametrize("count", [1, 2, 5, 31])
@pytest.mark.parametrize("size", [(192, 108), (108, 192)])
def test_every_camera_fits_on_a_screen(count, size):
    rig, nobody = ring([f"c{index}" for index in range(count)], size), Skeletons.nobody(0.0)
    views = [
        View(camera, np.full((*size[::-1], 3), (200, index, 0), np.uint8)) for index, camera in enumerate(rig)
    ]
    picture = OverlayPicture(rig, stage_of(rig, [nobody])).draw(views, nobody)
    height, width, _ = picture.shape
    assert width <= 1920 and height <= 1080 and width % 2 == height % 2 == 0
    assert set(picture[(picture[..., 0] == 200) & (picture[..., 2] == 0), 1]) == set(range(count))


def test_people_far_away_behind_the_camera_or_unknown_draw_nothing():
    rig = ring(["a"], (800, 600))
    joints = np.stack([PERSON + np.array([1e7, 0, 1e7]), np.full((17, 3), np.nan)])
    picture = OverlayPicture(rig, stage_of(rig, [SOMEONE])).draw(
        [View(rig[0], GREY)], Skeletons.exact(0, joints)
    )
    assert not (painted(picture, 1) | painted(picture, 2)).any()


def test_video_is_h264_at_the_pace_of_its_stamps(tmp_path):
    rig, path = ring(["a"], (800, 600)), tmp_path / "out.mp4"
    with OverlayVideo(path, 10, stage_of(rig, [SOMEONE])) as video:
        for count, stamp in enumerate([50.0, 50.1, 50.4, 99.0]):
            video.write([View(rig[0], GREY)], SOMEONE.moved_to(stamp), "caption", PERSON[:count])
    with av.open(str(path)) as container:
        frames = list(container.decode(video=0))
        assert (container.streams.video[0].codec_context.name, frames[0].format.name) == ("h264", "yuv420p")
    assert [frame.time for frame in frames] == pytest.approx([0, 0.1, 0.4, 1.4])
    assert painted(frames[-1].to_ndarray(format="rgb24"), 1).sum() > 100
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")  # plays while it downloads


def test_interrupted_video_keeps_the_old_file(tmp_path):
    rig, path = ring(["a"], (800, 600)), tmp_path / "out.mp4"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), OverlayVideo(path, 10, stage_of(rig, [SOMEONE])) as video:
        video.write([View(rig[0], GREY)], SOMEONE)
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_result_beside_the_footage_is_not_taken_for_a_camera(tmp_path):
    write_toml(tmp_path / "calibration.toml", ring(["a", "b"]))
    videos = [write_video(tmp_path / "x.mp4", 2), write_video(tmp_path / "y.mp4", 1)]
    write_overlay(tmp_path / "out.mp4", open_recording(tmp_path), [SOMEONE, SOMEONE.moved_to(0.1)])
    assert list(open_recording(tmp_path).inputs) == [tmp_path / "calibration.toml", *videos]
