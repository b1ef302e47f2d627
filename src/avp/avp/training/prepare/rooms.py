"""A Habitat recording becomes a room. That needs no network, and takes seconds."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from avp.errors import InputError
from avp.files import atomic_path
from avp.recordings.habitat import HabitatRecording
from avp.recordings.habitat_room import SECONDS_A_FRAME, room_of
from avp.recordings.prepared.description import INPUT_FILES
from avp.recordings.prepared.room import ROOM_FILE, Room
from avp.recordings.prepared.store import check_origin, check_unused
from avp.training.prepare.plan import digest_files
from avp.training.prepare.work import Progress, spoken

_ORIGIN = "origin.txt"  # written before the room


def plan_room(source: Path, folder: Path) -> Callable[[Progress], None]:
    """Check the recording and its folder in the store. Returns what does the work."""
    recording = HabitatRecording.open(source)
    origin = digest_files([recording.pose_file, *recording.depth_files])
    if (folder / _ORIGIN).exists():
        found = (folder / _ORIGIN).read_text(errors="replace")
        check_origin(folder, {INPUT_FILES: found}, {INPUT_FILES: origin})
    else:
        check_unused(folder)
    return partial(_make_room, recording, folder, origin)


def _make_room(recording: HabitatRecording, folder: Path, origin: str, progress: Progress) -> None:
    if (folder / ROOM_FILE).exists():
        with suppress(InputError):  # a damaged one is made again
            Room.read(folder)
            return
    description = f"Mapping {folder.name}, in about {spoken(SECONDS_A_FRAME * len(recording))}"
    with progress(description, len(recording)) as advance:
        room = room_of(recording, folder.name, partial(advance, 1))
    with atomic_path(folder / _ORIGIN) as unfinished:
        unfinished.write_text(origin)
    room.write(folder)
