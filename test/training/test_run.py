import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from avp.cli.main import app
from avp.errors import InputError
from avp.recordings.prepared.scene import Scene
from avp.training.job import Cancelled, Job
from avp.training.run import train
from avp.viewpoint.policies import rig_policy
from avp.viewpoint.policy_file import PolicyFile
from support.habitat import write_habitat
from support.scenes import modelled_scene

torch = pytest.importorskip("torch")
toy_method = pytest.importorskip("support.toy_method")


@pytest.fixture(scope="module", autouse=True)
def toy():
    with pytest.MonkeyPatch.context() as monkeypatch:
        toy_method.register(monkeypatch)
        yield


def written(folder, *scenes):
    for number, scene in enumerate(scenes):
        scene.write(folder / str(number))
    return folder


def changed(scene, change):
    frames = [replace(frame, views=list(map(change, frame.views))) for frame in scene.frames()]
    return Scene.of(scene.description, frames)


def without_features(view):
    return replace(view, detections=replace(view.detections, features=None))


def of_model(scene, model):
    return Scene(scene.description.model_copy(update={"model": model}), scene.pieces)


@pytest.fixture(scope="module")
def finished(toy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    data = written(folder / "my data", *(modelled_scene(1, 24, 6, seed) for seed in range(3)))
    job = Job("toy", [data], folder / "run", seed=3, device="cpu")
    return job, train(job)


def test_training_lowers_the_held_out_error(finished):
    _, result = finished
    assert result.after_mm < 0.7 * result.before_mm
    assert [row.policy for row in result.rows] == ["before", "after", "greedy"]
    assert result.against == "labels"
    assert "Training made the policy better" in result.summary
    assert isinstance(rig_policy(str(result.policy)), toy_method.ToyPolicy)


def test_what_is_shared_holds_no_paths(finished):
    job, result = finished
    card = result.card.read_text()
    assert "avp train toy 'my data' --steps 30 --seed 3" in card
    assert "1 simulated scene (6 frames)" in card
    for contents in (card.encode(), result.policy.read_bytes()):
        assert job.output.parent.name.encode() not in contents
        assert b".py" not in contents


def test_an_interrupted_run_ends_as_if_it_were_not(finished, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    job, whole = finished
    job, steps = replace(job, output=tmp_path), []

    def note(news):
        if news.stage == "training":
            steps.append(news.done)

    def crash(news):
        note(news)
        if steps[-1:] == [17]:
            raise KeyboardInterrupt

    with pytest.raises(Cancelled):
        train(job, note, lambda: steps[-1:] == [12])
    with pytest.raises(KeyboardInterrupt):
        train(job, crash)
    assert steps == [*range(13), *range(12, 18)]
    assert not (tmp_path / "policy.onnx").exists()

    moved = shutil.copytree(job.data[0], tmp_path / "prepared")
    assert train(replace(job, data=[moved])).policy.read_bytes() == whole.policy.read_bytes()
    losses = EventAccumulator(str(tmp_path / "curves")).Reload().Scalars("training/loss")
    assert [event.step for event in losses] == list(range(1, 31))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seed": 4}, "seed"),
        ({"steps": 31}, "number of steps"),
        ({"settings": {"aim": "0.5"}}, "setting aim"),
    ],
)
def test_another_runs_folder_is_left_alone(finished, change, named):
    job, _ = finished
    before = {path: path.read_bytes() for path in job.output.rglob("*.*")}
    with pytest.raises(InputError, match=f"whose {named} is"):
        train(replace(job, **change))
    assert {path: path.read_bytes() for path in job.output.rglob("*.*")} == before


def test_other_data_a_strangers_folder_and_a_busy_one_are_refused(finished, tmp_path):
    from avp.training.folder import RunFolder

    job, _ = finished
    with pytest.raises(InputError, match="whose data is"):
        train(replace(job, data=[job.data[0] / "0"]))
    with RunFolder(job.output).claimed(), pytest.raises(InputError, match="Another run"):
        train(job)
    (tmp_path / "policy.onnx").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        train(replace(job, output=tmp_path))
    (tmp_path / "checkpoint.safetensors").write_text("cut short")
    with pytest.raises(InputError, match="damaged"):
        train(replace(job, output=tmp_path))


def test_fine_tuning_without_labels_keeps_the_start_if_it_only_harms(finished, tmp_path, monkeypatch):
    from avp.training.export import weights_in

    def harm(trainer, *_):
        trainer.network.load_state_dict(toy_method.ToyNetwork().state_dict())
        return {}

    monkeypatch.setattr(toy_method.ToyTrainer, "step", harm)
    _, start = finished
    data = written(tmp_path / "data", modelled_scene(1, 24, 30, seed=9, labels=False))
    arguments = ["train", "toy", str(data), "--from", str(start.policy), "-o", str(tmp_path / "run")]
    run = CliRunner().invoke(app, [*arguments, "--steps", "10", "--json"])
    assert run.exit_code == 0, run.output
    result = json.loads(run.stdout)
    assert result["against"] == "all-view consensus"
    assert "the starting weights were kept" in result["summary"]
    assert "the end of a recording" in result["summary"]
    assert result["after_mm"] == result["before_mm"]
    old, new = (
        weights_in(PolicyFile.open(path), toy_method.ToyNetwork())
        for path in (start.policy, result["policy"])
    )
    np.testing.assert_equal(new, old)
    assert "for_training_only" in new


def test_a_result_that_is_worse_is_called_that(finished):
    from avp.training.course import Comparison
    from avp.training.exam import HeldOut
    from avp.training.report import summary
    from avp.training.split import split

    parts, exam = split([modelled_scene(1, 4, 4)]), toy_method.ToyTrainer.exam
    comparison = Comparison(finished[1].rows, np.array([3.0, 4, 5, 4, 4]), np.array([9.0, -9, 1, 0, -2]))
    text = summary(comparison, HeldOut(parts.report, exam, 1), exam, parts, fine_tuned=True, best_step=9)
    assert "Fine-tuning made the policy WORSE by 4.0 ± 0.3 mm.\nKeep the policy" in text
    assert "better by 0.2 ± 2.9 mm, which may be chance" in text
    assert "also picked the checkpoint" in text


def test_an_export_that_differs_is_caught(finished):
    from avp.training.export import Exporter, weights_of
    from avp.training.trainer import Setup

    trainer = toy_method.ToyTrainer(Setup([], 0, torch.device("cpu"), toy_method.ToyTrainer.Settings()))
    trainer.network.register_forward_hook(lambda _, __, scores: scores + torch.compiler.is_exporting())
    exporter = Exporter(trainer, PolicyFile.open(finished[1].policy).info)
    with pytest.raises(RuntimeError, match="differs"):
        exporter.policy(weights_of(trainer.network), "toy")


def test_a_habitat_recording_is_prepared_and_trains_only_what_takes_rooms(tmp_path, monkeypatch):
    monkeypatch.setattr("avp.training.data._SCENES_A_ROOM", 3)
    write_habitat(tmp_path / "recordings" / "flat")
    job = Job("toy_with_features", [tmp_path / "recordings"], tmp_path / "run", steps=1)
    with pytest.raises(InputError, match="flat is a room, without people"):
        train(job)
    assert "1 simulated scene" in train(replace(job, method="toy")).summary


@pytest.mark.parametrize(
    ("scenes", "cause"),
    [
        (lambda: [modelled_scene(cameras=1)], "has one camera"),
        (lambda: [modelled_scene(people=0)], "has nobody in view"),
        (lambda: [changed(modelled_scene(), without_features)], "not the features"),
        (lambda: [of_model(modelled_scene(), None)], "not the features"),
        (lambda: [modelled_scene(), of_model(modelled_scene(seed=1), "lite")], "is of lite"),
    ],
)
def test_data_that_cannot_train_says_what_would(tmp_path, scenes, cause):
    with pytest.raises(InputError, match=f"{cause}.*scout also trains on"):
        train(Job("toy_with_features", [written(tmp_path / "data", *scenes())], tmp_path / "run"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["scoot"], "Did you mean 'scout'"),
        (["toy", "missing"], "There is no missing"),
        (["toy", "--steps", "0"], "steps must be"),
        (["toy", "--seed", "-1"], "seed must be"),
        (["toy", "--device", "gpu"], "Unknown device"),
        (["toy", "--set", "aim"], "NAME=VALUE"),
        (["toy", "--set", "aims=1"], "Did you mean 'aim'"),
        (["toy", "--set", "aim=high"], "aim: Input should be a valid number"),
        (["toy", "--from", "missing.onnx"], "no policy file"),
    ],
)
def test_bad_arguments_are_named_before_anything_is_written(tmp_path, arguments, cause):
    run = CliRunner().invoke(app, ["train", *arguments, str(tmp_path), "-o", str(tmp_path / "run")])
    assert run.exit_code == 2
    assert cause in run.stderr
    assert not list(tmp_path.iterdir())
