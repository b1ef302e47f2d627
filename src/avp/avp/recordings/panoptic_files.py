"""Where a Panoptic sequence keeps each frame's labels: in a folder, or still in the downloaded archive."""

import logging
import re
import tarfile
from pathlib import Path
from typing import NamedTuple

from avp.errors import InputError
from avp.recordings.numbered import numbered_files

_log = logging.getLogger(__name__)

LABELS = "hdPose3d_stage1_coco19"
_OLDER_LABELS = "hdPose3d_stage1"  # 15 joints
_MEMBER = re.compile(r"(?:^|/)body3DScene_(\d{1,9})\.json$")
_MAX_BYTES = 1_000_000  # of a frame; ten people take 7 kB
_MAX_MEMBERS = 500_000  # of an archive: over four hours
_END_OF_ARCHIVE = bytes(tarfile.BLOCKSIZE)


class LabelFile(NamedTuple):
    path: Path
    member: str = ""  # if `path` is an archive, with the two below
    offset: int = 0
    size: int = _MAX_BYTES + 1

    def __str__(self) -> str:
        return f"{self.member} in {self.path}" if self.member else str(self.path)

    def read(self) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            content = file.read(min(self.size, _MAX_BYTES + 1))
        if len(content) > _MAX_BYTES:
            raise ValueError(f"it is larger than {_MAX_BYTES // 10**6} MB")
        return content


def label_files(sequence: Path) -> dict[int, LabelFile]:
    """By frame number, rising. 19 joints are preferred to 15, and a folder to its archive."""
    for name in (LABELS, _OLDER_LABELS):
        # Some of Panoptic's archives unpack into a further folder, hd/.
        for folder in (sequence / name, sequence / name / "hd"):
            if files := numbered_files(folder, (".json",)):
                return {number: LabelFile(path) for number, path in files.items()}
        archive = sequence / f"{name}.tar"
        if archive.is_file() and (members := _members(archive)):
            return members
    return {}


def _members(archive: Path) -> dict[int, LabelFile]:
    """Nothing is extracted, so a member's name can do no harm."""
    members = {}
    try:
        if archive.stat().st_size:
            with archive.open("rb") as file, tarfile.open(fileobj=file, mode="r:") as entries:
                for count, entry in enumerate(entries):
                    if count == _MAX_MEMBERS:
                        raise InputError(f"The labels {archive} hold more than {_MAX_MEMBERS} files.")
                    if entry.isfile() and (match := _MEMBER.search(entry.name)):
                        members[int(match[1])] = LabelFile(archive, entry.name, entry.offset_data, entry.size)
                file.seek(entries.offset)  # tarfile takes a cut between or within headers for the end
                if file.read(tarfile.BLOCKSIZE) != _END_OF_ARCHIVE:
                    raise tarfile.ReadError("it has no end mark")
    except tarfile.TarError as error:
        raise InputError(
            f"Cannot read the labels {archive}: the file is truncated, or no plain tar archive. "
            "Download it again, or remove it to go without labels."
        ) from error
    if not members:
        _log.warning("%s holds no labels, as after a failed download: going on without it.", archive)
    return dict(sorted(members.items()))
