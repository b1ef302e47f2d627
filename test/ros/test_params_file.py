import re
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from avp.errors import InputError
from avp.ros.params_file import read_params_file

TEXT = """/robot:
  ros__parameters: &all
    speed: 1e-1
    fence: [-3.0, 3.0]
/**:
  ros__parameters: *all
"""
PIECES = [*"[]{}:,-?&*!%|'\n\t\0 ", "!!int ", "!!set ", "<<", "2024-13-01", "0x", "null", "%YAML 1.3\n---\n"]


def read(folder, text):
    (folder / "p.yaml").write_bytes(text.encode())
    return read_params_file(folder / "p.yaml", {"/robot": ["speed", "fence"]}, {"/robot": []})["/robot"]


def test_aliases_and_a_file_from_windows(tmp_path):
    assert read(tmp_path, "\ufeff" + TEXT.replace("\n", "\r\n")) == {"speed": 0.1, "fence": [-3, 3]}


def test_a_no_break_space_is_named(tmp_path):
    with pytest.raises(InputError, match="no-break space"):
        read(tmp_path, TEXT.replace("speed: ", "speed:\xa0"))


def test_a_bomb_of_merges_is_refused(tmp_path):
    bomb = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60))
    with pytest.raises(InputError, match="aliases written out"):
        read(tmp_path, bomb)


@given(seed=st.integers(0, 2**32))
def test_damage_never_causes_another_error(tmp_path_factory, seed):
    random = Random(seed)
    start, end = random.choice([word.span() for word in re.finditer(r"[\w.-]+|\W", TEXT)])
    text = TEXT[:start] + "".join(random.choices(PIECES, k=2)) + TEXT[random.choice([start, end]) :]
    try:
        assert read(tmp_path_factory.mktemp("damaged"), text).keys() <= {"speed", "fence"}
    except InputError as error:
        assert "p.yaml" in str(error)
