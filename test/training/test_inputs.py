from avp.training.inputs import sort_inputs

FILES = """
    takes/monday/cam1.mp4 takes/monday/calib.toml takes/bag/metadata.yaml takes/bag/bag_0.mcap
    takes/uncalibrated/videos/cam1.mp4 takes/house/GT_Pose.txt takes/notes/todo.txt takes/.trash/cam1.mp4
    takes/done/scene.json takes/.DS_Store takes/calib.toml
    one/calibration/calib.toml one/videos/cam1.mp4 one/intrinsics/board.mp4
"""


def test_a_folder_of_recordings_is_opened_and_a_recording_is_not(tmp_path):
    for file in (tmp_path / name for name in FILES.split()):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    takes = tmp_path / "takes"
    inside = [takes / name for name in ("bag", "house", "monday", "uncalibrated")]
    assert sort_inputs([takes]) == ([takes], inside)
    whole = [tmp_path / "one", *inside, takes / "notes", takes / "bag/bag_0.mcap"]
    assert sort_inputs(whole) == ([], whole)
