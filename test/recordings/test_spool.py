import tracemalloc
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avp.geometry.skeleton import Skeletons
from avp.recordings.exports import read_npz, write_csv, write_npz
from avp.recordings.spool import Spool


def frame(row, count):
    random = np.random.default_rng(row)
    arrays = (random.random((count, *shape)) for shape in ((17, 3), (17, 3, 3), (3,)))
    return Skeletons(row / 7, np.arange(count) + row // 10 + 1, *arrays)


@given(st.lists(st.integers(0, 3), max_size=6), st.slices(6))
def test_a_spool_reads_as_a_list(counts, part):
    frames, spool = [frame(row, count) for row, count in enumerate(counts)], Spool()
    for each in frames:
        spool.extend([each])
        assert spool[0].stamp == 0  # reading moves the file's position
        np.testing.assert_equal(astuple(spool[-1]), astuple(each))
    np.testing.assert_equal([*map(astuple, spool)], [*map(astuple, frames)])
    np.testing.assert_equal([*map(astuple, spool[part])], [*map(astuple, frames[part])])
    with pytest.raises(IndexError):
        spool[len(frames)]


def test_passers_by_fill_neither_memory_nor_the_disk(tmp_path):
    rows, spool = 600, Spool(tmp_path)
    result_bytes = rows * 3 * 17 * 12 * 8
    tracemalloc.start()
    try:
        spool.extend(frame(row, 3) for row in range(rows))
        assert not list(tmp_path.iterdir())
        write_npz(tmp_path / "a.npz", spool)
        write_csv(tmp_path / "a.csv", spool)
        assert tracemalloc.get_traced_memory()[1] < result_bytes / 3
        assert len(read_npz(tmp_path / "a.npz")) == rows
        assert tracemalloc.get_traced_memory()[1] < 2 * result_bytes  # the whole table takes 20 times
    finally:
        tracemalloc.stop()
    assert (tmp_path / "a.npz").stat().st_size < 1.3 * result_bytes
