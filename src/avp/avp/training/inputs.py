"""What the paths that a user trains on turn out to be."""

from collections.abc import Callable, Sequence
from pathlib import Path

from avp.errors import InputError
from avp.recordings.bag_files import separate_bags
from avp.recordings.calibration.find import find_calibration
from avp.recordings.habitat import is_habitat
from avp.recordings.layout import find_sources, is_bag, session_folder
from avp.recordings.prepared.room import ROOM_FILE
from avp.recordings.prepared.scene import DESCRIPTION, UNFINISHED, folders_with


def sort_inputs(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """The prepared folders, and the recordings that are still raw."""
    prepared, raw = [], []
    for path in paths:
        if any(folders_with(name, [path]) for name in (DESCRIPTION, UNFINISHED, ROOM_FILE)):
            prepared.append(path)
            raw += recordings_in(path)
        else:
            raw += recordings_in(path) or [path]
    return prepared, raw


def sort_flight_bags(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """The bags in which a camera moves, and all other data."""
    others, raw = sort_inputs(paths)
    bags = [path for path in raw if is_bag(path)]
    if bags:
        from avp.training.flight_bags import is_flight_bag  # loads the simulator

        bags = list(filter(is_flight_bag, bags))
    return bags, others + [path for path in raw if path not in bags]


def recordings_in(folder: Path) -> list[Path]:
    """Those in a folder of recordings; none if it is a recording itself."""
    if is_habitat(folder):
        return []
    if is_bag(folder):
        return separate_bags(folder)
    inside = [
        path
        for path in sorted(folder.glob("[!.]*"))
        if path.is_dir()
        and session_folder(path) == path.resolve()  # not videos/ or the like
        and (is_bag(path) or is_habitat(path) or _finds(find_sources, path))
    ]
    # A calibration alone does not make a recording: it may be that of all the takes beside it.
    return [] if inside and _finds(find_calibration, folder) and _finds(find_sources, folder) else inside


def _finds(find: Callable[[Path], object], path: Path) -> bool:
    try:
        find(path)
    except InputError:
        return False
    return True
