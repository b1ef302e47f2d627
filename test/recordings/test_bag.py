import shutil
import struct
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avp.errors import InputError
from avp.recordings.bag_reader import BagReader
from avp.recordings.bag_writer import BagWriter

DEFINITIONS = {
    "demo/msg/Count": "uint32 value",
    "demo/msg/Pair": "# nested, in an array\nCount[2] counts",
}


def cdr(*numbers):
    return b"\0\1\0\0" + struct.pack(f"<{len(numbers)}I", *numbers)


def write_bag(folder, records):
    bag = BagWriter(folder, DEFINITIONS.__getitem__)
    for topic in ("/a", "/b"):
        bag.add_topic(topic, "demo/msg/Pair")
    for index, (topic, value) in enumerate(records):
        bag.write(topic, index * 500_000_000, cdr(value, index))
    bag.close()


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from(["/a", "/b"]), st.integers(0, 2**32 - 1))))
def test_messages_come_back_in_order(tmp_path_factory, records):
    folder = tmp_path_factory.mktemp("bag")  # exists, and is empty
    write_bag(folder, records)
    expected = [(topic, index / 2, value) for index, (topic, value) in enumerate(records)]
    with BagReader(folder) as bag:
        for topics in (("/a", "/b"), ("/b",), ("/absent",), ()):
            read = [(r.topic, r.received, r.message.counts[0].value) for r in bag.messages(*topics)]
            assert read == [record for record in expected if record[0] in topics]
        assert sum(bag.counts.values()) == len(records)


def test_nothing_is_overwritten(tmp_path):
    write_bag(tmp_path / "bag", [("/a", 7)])
    (tmp_path / "file").write_text("mine")
    for name, cause in (
        ("bag", "never overwrites"),
        ("file", "never overwrites"),
        ("file/bag", "not a folder"),
    ):
        with pytest.raises(InputError, match=cause):
            write_bag(tmp_path / name, [])
    assert (tmp_path / "file").read_text() == "mine"
    with BagReader(tmp_path / "bag") as bag:
        assert bag.counts == {"/a": 1, "/b": 0}


def test_a_full_disk_stops_the_recording_while_the_bag_can_still_be_closed(tmp_path, monkeypatch):
    bag = BagWriter(tmp_path / "bag", DEFINITIONS.__getitem__)
    bag.add_topic("/a", "demo/msg/Count")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**8))
    with pytest.raises(InputError, match="MB free"):
        for index in range(100):
            bag.write("/a", index, cdr(index) + bytes(10**6))
    bag.close()
    with BagReader(tmp_path / "bag") as reader:
        assert reader.counts["/a"] == index + 1


def test_a_write_that_fails_names_the_cause_and_spares_what_was_flushed(tmp_path):
    bag = BagWriter(tmp_path / "bag", DEFINITIONS.__getitem__)
    bag.add_topic("/a", "demo/msg/Count")
    bag.write("/a", 0, cdr(7))
    bag.flush()
    with Path("/dev/full").open("wb", buffering=0) as full, bag._writer.storage.bio:
        bag._writer.storage.bio = full
        bag.write("/a", 1, cdr(8))
        for step in (bag.flush, bag.close):
            with pytest.raises(InputError, match="No space left"):
                step()
    assert [record.message.value for record in BagReader(tmp_path / "bag").messages("/a")] == [7]


def test_what_is_no_bag_is_refused_with_the_cause(tmp_path):
    (tmp_path / "takes").mkdir()
    files = {"text.bag": b"hello", "packed.db3.zstd": b"\x28\xb5\x2f\xfd", "bare.db3": b"SQLite format 3\0"}
    for name, content in files.items():
        (tmp_path / "takes" / name).write_bytes(content)
    for path, cause in (
        (tmp_path / "absent", "no bag at"),
        (tmp_path, "is no bag"),
        (tmp_path / "takes", "several bags"),
        (tmp_path / "takes/text.bag", "does not begin as"),
        (tmp_path / "takes/packed.db3.zstd", "zstd -d"),
        (tmp_path / "takes/bare.db3", "not a database"),
    ):
        with pytest.raises(InputError, match=cause):
            BagReader(path)
