"""The files that make up a bag."""

import re
from pathlib import Path

from avp.recordings.names import natural_key

#: ROS 1's recorder renames a `.bag.active` as it ends. rosbag2 can pack each finished file as `.zstd`.
BAG_SUFFIXES = (".mcap", ".db3", ".bag", ".bag.active", ".mcap.zstd", ".db3.zstd")
#: What tells the parts of a recording apart: ROS 1's date and time, a number, and the suffixes.
_PART_NUMBER = re.compile(r"((\d{4}(-\d\d){5})?_\d+)?(\.[a-z][a-z0-9]*)+$", re.IGNORECASE)


def bag_files(path: Path) -> list[Path]:
    """A folder's parts in order, or the one file. A killed recorder leaves no metadata.yaml to ask."""
    paths = path.glob("[!.]*") if path.is_dir() else [path]
    files = {file for file in paths if file.name.lower().endswith(BAG_SUFFIXES) and not file.is_dir()}
    wanted = (file for file in files if file.suffix.lower() != ".zstd" or file.with_suffix("") not in files)
    return sorted(wanted, key=lambda file: natural_key(file.name))


def separate_bags(folder: Path) -> list[Path]:
    """The files, if they are several recordings, and not one's parts `take_0`, `take_1` and so on."""
    files = bag_files(folder)
    takes = {_PART_NUMBER.sub("", file.name) for file in files}
    return files if len(takes) > 1 and not (folder / "metadata.yaml").exists() else []
