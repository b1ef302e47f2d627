"""Find the calibration that lies with a recording."""

import re
from pathlib import Path

from avp.errors import InputError
from avp.recordings.layout import files_in, glance, session_folder, subfolders
from avp.recordings.names import listed, natural_key

FORMATS = (
    "an Anipose or Pose2Sim .toml, a Panoptic .json, a Qualisys .qca.txt or .xml, or a Kalibr or ROS .yaml"
)
YAML_SUFFIXES = (".yaml", ".yml")

_TOML_OR_JSON = re.compile(rb'^\s*matrix\s*=|"distCoef"|"imgSize"', re.MULTILINE)
_XML_OR_CHAIN = re.compile(rb"<calibration\b|^(\xef\xbb\xbf)?cam0:", re.MULTILINE)


def find_calibration(path: Path) -> Path:
    """The one calibration in the folder or its calibration/; from videos/ and the like, one level up.

    A .toml or .json goes first: Pose2Sim keeps the file that it converted beside its own.
    """
    folder = path if path.is_dir() else path.parent
    for root in (folder, session_folder(path)):
        places = [root, *subfolders(root, ["calibration"])]
        found = (
            [file for place in places for file in _toml_or_json_files(place)]
            or [file for place in places for file in _xml_or_chain_files(place)]
            or [place for place in places if camera_info_files(place)]
        )
        if len(found) > 1:
            names = listed(str(file.relative_to(root)) for file in found)
            raise InputError(
                f"{root} holds {len(found)} calibrations: {names}. Choose one with --calibration."
            )
        if found:
            return found[0]
    raise InputError(
        f"No calibration in {folder} or its calibration/ folder. Give one with --calibration: {FORMATS}."
    )


def camera_info_files(folder: Path) -> list[Path]:
    files = [file for file in files_in(folder, YAML_SUFFIXES) if b"camera_matrix" in glance(file)]
    return sorted(files, key=lambda file: natural_key(file.stem))


def _toml_or_json_files(folder: Path) -> list[Path]:
    return [
        file
        for file in files_in(folder, (".toml", ".json"))
        if file.name.casefold().startswith("calib") or _TOML_OR_JSON.search(glance(file))
    ]


def _xml_or_chain_files(folder: Path) -> list[Path]:
    files = files_in(folder, (".txt", ".xml", *YAML_SUFFIXES))
    return [file for file in files if _XML_OR_CHAIN.search(glance(file))]
