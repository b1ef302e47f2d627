import struct
import tracemalloc

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avp.recordings.aideck_stream import JPEG, FrameParser
from avp.sim.aideck_server import packets

WIDTH, HEIGHT = 64, 48


def picture(seed):
    return np.random.default_rng(seed).integers(0, 256, (HEIGHT, WIDTH), np.uint8)


def on_the_wire(seed):
    return b"".join(packets(picture(seed).tobytes(), WIDTH, HEIGHT))


def parse(stream, step=1460):
    parser = FrameParser()
    frames = [
        frame for at in range(0, len(stream), step) for frame in parser.feed(stream[at : at + step], at)
    ]
    return [pixels for frame in frames if (pixels := frame.pixels()) is not None]


def packet(payload, route=0x23, function=5):
    return struct.pack("<HBB", len(payload) + 2, route, function) + payload


def header(width, height, size, depth=1, encoding=0):
    return packet(struct.pack("<BHHBBI", 0xBC, width, height, depth, encoding, size))


@pytest.mark.parametrize("step", [1, 7, 1024, 10**6])
def test_frames_are_the_same_however_tcp_cuts_them(step):
    assert np.array_equal(parse(on_the_wire(0) + on_the_wire(1), step), [picture(0), picture(1)])


def test_empty_packets_and_those_of_other_senders_are_passed_over():
    console, crtp = packet(b"hello", function=2), packet(b"\x01\x02", route=0x4B, function=3)
    stream = header(3, 2, 6) + packet(b"abc") + console + packet(b"") + crtp + packet(b"def") + packet(b"")
    assert [each.tobytes() for each in parse(stream * 2)] == [b"abcdef"] * 2


def test_a_frame_is_timed_by_its_first_and_last_packets():
    parser, stream = FrameParser(), on_the_wire(0)
    assert not parser.feed(stream[:100], 1.0)
    (frame,) = parser.feed(stream[100:], 1.5)
    assert (frame.began, frame.ended) == (1.0, 1.5)


@given(start=st.integers(0, 3000), lost=st.integers(1, 3200), step=st.integers(1, 4000))
def test_a_frame_that_lost_bytes_is_dropped_and_the_third_is_found(start, lost, step):
    first = on_the_wire(0)
    images = parse(first[:start] + first[start + lost :] + on_the_wire(1) + on_the_wire(2), step)
    assert np.array_equal(images[-1], picture(2))
    # Only where the next header's first bytes fill the hole can a frame pass, with those few pixels wrong.
    for image in images[:-1]:
        assert np.array_equal(image, picture(1)) or np.array_equal(image[:40], picture(0)[:40])


@given(garbage=st.binary(max_size=300), times=st.integers(1, 20))
def test_garbage_between_frames_costs_no_frame(garbage, times):
    assert np.array_equal(parse(on_the_wire(0) + garbage * times + on_the_wire(1)), [picture(0), picture(1)])


@pytest.mark.parametrize(
    "bad",
    [
        header(65535, 65535, 65535**2),
        header(1025, 1, 1025),
        header(0, 0, 0),
        header(4, 4, 17),
        header(4, 4, 16, depth=2),
        header(4, 4, 16, encoding=2),
        header(4, 4, 2**20 + 1, encoding=JPEG),
    ],
)
def test_a_header_past_the_limits_starts_no_frame(bad):
    frames = FrameParser().feed(bad + packet(bytes(16)) + on_the_wire(0), 0.0)
    assert [frame.size for frame in frames] == [WIDTH * HEIGHT]


def test_endless_data_takes_no_more_memory():
    parser, noise = FrameParser(), np.random.default_rng(0).bytes(65536)
    tracemalloc.start()
    for data in [header(4, 4, 16), *[packet(bytes(1020)) * 60] * 30, *[noise] * 30]:
        parser.feed(data, 0.0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 500_000


def test_a_jpeg_is_decoded_only_if_it_is_whole_and_of_the_size_announced():
    image = cv2.GaussianBlur(picture(0), (0, 0), 3)
    jpeg = cv2.imencode(".jpg", image)[1].tobytes()
    size = struct.pack(">HH", HEIGHT, WIDTH)
    huge = jpeg.replace(size, struct.pack(">HH", 30000, 30000), 1)
    sent = [jpeg[:-40], huge, b"\xff\xd8 no image \xff\xd9", jpeg]
    (decoded,) = parse(b"".join(part for data in sent for part in packets(data, WIDTH, HEIGHT, JPEG)))
    assert np.abs(decoded.astype(int) - image).max() < 6
