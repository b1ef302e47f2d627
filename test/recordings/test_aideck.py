import select
import socket
import threading
import time
from contextlib import contextmanager, suppress
from itertools import count, islice

import cv2
import numpy as np
import pytest

from avp.errors import InputError
from avp.recordings import aideck
from avp.recordings.aideck_stream import JPEG
from avp.recordings.live import LiveSource
from avp.sim.aideck_server import packets

pytestmark = pytest.mark.realtime

WIDTH, HEIGHT = 64, 48
PATIENCE = 30  # s


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(aideck, "_RETRY", 0.01)
    monkeypatch.setattr(aideck, "_POLL", 0.02)


def frame(pixels, encoding=0):
    data = cv2.imencode(".jpg", pixels)[1].tobytes() if encoding == JPEG else pixels.tobytes()
    return b"".join(packets(data, pixels.shape[1], pixels.shape[0], encoding))


def flat(level):
    return np.full((HEIGHT, WIDTH), level, np.uint8)


@contextmanager
def reading(messages, **options):
    """A source whose deck, on loopback, sends `messages(n)` to its nth client, and then hangs up."""
    done = threading.Event()

    def serve():
        clients = count()
        while not done.is_set():
            with suppress(OSError), listener.accept()[0] as client:
                for message in messages(next(clients)):
                    if done.is_set() or select.select([client], [], [], 0.01)[0]:  # the client has gone
                        break
                    client.sendall(message)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(0.02)
        server = threading.Thread(target=serve)
        server.start()
        source = LiveSource(f"aideck://127.0.0.1:{listener.getsockname()[1]}", **options)
        watchdog = threading.Timer(PATIENCE, source.close)
        watchdog.start()
        try:
            yield source
        finally:
            watchdog.cancel()
            source.close()
            done.set()
            server.join()


@pytest.mark.parametrize("encoding", [0, JPEG])
def test_grey_frames_come_as_rgb_stamped_before_their_arrival(encoding):
    with reading(lambda _: [frame(flat(90), encoding)] * 1000, delay=1.5) as source:
        opened = time.time()
        stamp, image = next(iter(source))
        assert opened - 1.6 < stamp < time.time() - 1.5
    assert image.shape == (HEIGHT, WIDTH, 3) and (image == 90).all()


def test_the_colour_sensors_first_pixel_is_red():
    mosaic = np.tile(np.array([[200, 100], [100, 20]], np.uint8), (HEIGHT // 2, WIDTH // 2))
    with reading(lambda _: [frame(mosaic)] * 1000, bayer=True) as source:
        _, image = next(iter(source))
    assert image[10, 10].tolist() == [200, 100, 20]


def test_it_connects_again_after_a_hang_up_after_silence_and_after_another_protocol(monkeypatch, caplog):
    monkeypatch.setattr(aideck, "SILENCE", 0.3)
    clients = [[frame(flat(1))[:2000]], [b""] * 10_000, [b"HTTP/1.1 400 Bad Request\r\n"] * 10_000]
    with reading(lambda n: clients[n] if n < 3 else [frame(flat(7))] * 1000) as source:
        _, image = next(iter(source))
        assert (image == 7).all() and source.deck.counts["connections"] >= 4
    assert "closed the connection" in caplog.text and "no frame of the WiFi streamer" in caplog.text


@pytest.mark.parametrize("seed", range(3))
def test_only_whole_frames_come_out_of_a_mangled_stream(seed):
    random = np.random.default_rng(seed)

    def mangled(_):
        for level in random.integers(0, 256, 25):
            data, place = frame(flat(level)), random.integers(3000)
            yield [
                data,
                data,
                data[:place],
                data[:place] + data[place + random.integers(20, 100) :],
                data[:place] + random.bytes(random.integers(1, 2000)) + data[place:],
                random.bytes(place) + data,
                frame(flat(level), JPEG)[: place // 10],
            ][random.integers(7)]

    with reading(mangled) as source:
        stamps, images = zip(*islice(source, 15), strict=True)
    assert len(images) == 15 and all((image == image[0, 0]).all() for image in images)
    assert source.deck.counts["torn"] > 0 and np.all(np.diff(stamps) > 0)


def test_a_deck_that_is_off_is_waited_for_and_named():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        with LiveSource(f"aideck://{address}") as source:
            deadline = time.monotonic() + PATIENCE
            while not source.deck.problem and time.monotonic() < deadline:
                time.sleep(0.01)
    assert source.deck.problem == f"No images from the AI-deck at {address}: Connection refused"


def test_an_address_has_a_host_and_perhaps_a_port():
    assert aideck.deck_address("aideck://localhost") == ("localhost", 5000)
    assert aideck.deck_address("AIDECK://[::1]:6000/") == ("::1", 6000)


@pytest.mark.parametrize(
    "tail",
    ["", "://", "://:5000", "://a:0", "://a:70000", "://a:b", "://a/b", "://me:pw@a", "://[", "://a..b"],
)
def test_a_bad_address_is_refused(tail):
    with pytest.raises(InputError, match="aideck://HOST"):
        aideck.deck_address(f"aideck{tail}")
