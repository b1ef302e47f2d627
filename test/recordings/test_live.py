import threading
import time
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from avp.errors import InputError
from avp.recordings.live import LiveSource
from support.recording_files import number_of, write_video

pytestmark = pytest.mark.realtime


@pytest.fixture
def server(tmp_path):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as http:
        threading.Thread(target=http.serve_forever, args=(0.05,)).start()
        yield f"127.0.0.1:{http.server_port}"
        http.shutdown()


def test_file_plays_in_order_to_its_end(tmp_path):
    before = time.time()
    with LiveSource(str(write_video(tmp_path / "a.mp4", 6))) as source:
        stamps, numbers = zip(*((stamp, number_of(image)) for stamp, image in source), strict=True)
    assert list(numbers) == sorted(set(numbers)) and numbers[-1] == 5
    assert stamps[-1] >= before + 5 / 30


def test_slow_reader_gets_only_the_newest_frame(tmp_path):
    others = set(threading.enumerate())
    with LiveSource(str(write_video(tmp_path / "a.mp4", 6, fps=120))) as source:
        for thread in set(threading.enumerate()) - others:
            thread.join()
        assert [number_of(image) for _, image in source] == [5]


def test_close_ends_a_waiting_loop(tmp_path):
    with LiveSource(str(write_video(tmp_path / "a.mp4", 2, stamps=[0, 1000]))) as source:
        frames = iter(source)
        next(frames)
        threading.Timer(0.05, source.close).start()
        assert list(frames) == []


def test_stream_that_ends_is_a_lost_camera(tmp_path, server):
    write_video(tmp_path / "a.ts", 6)
    numbers = []
    with LiveSource(f"http://{server}/a.ts") as source, pytest.raises(InputError, match="Lost the camera"):
        numbers.extend(number_of(image) for _, image in source)
    assert numbers[-1] == 5


def test_message_hides_a_password(server):
    with pytest.raises(InputError, match=f"Cannot open the camera http://{server}/absent.*404") as raised:
        LiveSource(f"http://me:secret@{server}/absent?token=secret")
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(("source", "name"), [("9876", "/dev/video9876"), ("absent.mp4", "absent.mp4")])
def test_absent_source(source, name):
    with pytest.raises(InputError, match=f"{name}: No such file"):
        LiveSource(source)
