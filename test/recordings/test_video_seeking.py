import av
import numpy as np
import pytest

from avp.recordings.video import video_stream
from support.recording_files import number_of, numbered_image, ring, write_video

FRAMES = 31
CAMERA = ring(["a"])[0]


def write_with_b_frames(path, settings):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, {"crf": "8", "x264-params": settings})
        stream.width, stream.height = 64, 48
        for number in range(FRAMES):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(numbered_image(number), format="rgb24")))
        container.mux(stream.encode(None))
    return path


def check_against_plain_decoding(stream):
    frames, index = [(stamp, read()) for stamp, read in stream.frames()], stream.index()
    np.testing.assert_allclose(index.stamps, [stamp for stamp, _ in frames], atol=1e-9)
    assert [number_of(image) for _, image in frames] == list(range(FRAMES))
    for rows in [range(FRAMES), range(2, FRAMES, 7), [0, 30], *([row] for row in range(FRAMES))]:
        for row, image in zip(rows, index.excerpt(rows)(), strict=True):
            np.testing.assert_array_equal(image, frames[row][1])


@pytest.mark.parametrize(
    ("suffix", "open_gop"),
    [(".mp4", 0), (".mp4", 1), (".mkv", 0), (".mkv", 1), (".ts", 0), (".avi", 0), (".h264", 0), (".h264", 1)],
)
def test_chosen_frames_are_those_of_plain_decoding(tmp_path, suffix, open_gop):
    settings = f"keyint=10:scenecut=0:bframes=3:b-adapt=0:open-gop={open_gop}"
    path = write_with_b_frames(tmp_path / f"a{suffix}", settings)
    check_against_plain_decoding(video_stream(CAMERA, path, 30.0 if suffix == ".h264" else None))


@pytest.mark.parametrize("fps", [None, 25.0], ids=["stamped", "counted"])
def test_an_unsteady_video_is_followed(tmp_path, fps):
    stamps = 1 + np.cumsum(np.random.default_rng(0).uniform(0.02, 0.1, FRAMES))
    path = write_video(tmp_path / "a.mp4", FRAMES, stamps=stamps)
    check_against_plain_decoding(video_stream(CAMERA, path, fps))


def test_a_real_video_gives_the_same_pixels(shared_data):
    from avp.recordings.open import open_recording

    (stream,) = open_recording(shared_data / "pose2sim_demo", cameras=["cam01"]).streams
    plain = [read() for row, (_, read) in zip(range(32), stream.frames(), strict=False) if row in (9, 31)]
    np.testing.assert_array_equal(list(stream.index().excerpt([9, 31])()), plain)
