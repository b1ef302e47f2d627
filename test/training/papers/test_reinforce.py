from dataclasses import replace

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from avp.perception.detections import Detections  # noqa: E402
from avp.recordings.prepared.scene import Scene  # noqa: E402
from avp.training.export import Exporter, weights_of  # noqa: E402
from avp.training.papers import reinforce  # noqa: E402
from avp.training.papers.actor import ActorTrainer  # noqa: E402
from avp.training.papers.pose_drl import PoseDrlTrainer  # noqa: E402
from avp.training.papers.von_mises import Mixture  # noqa: E402
from avp.training.trainer import Setup  # noqa: E402
from avp.viewpoint.papers.sphere import KAPPA  # noqa: E402
from avp.viewpoint.policies import rig_policy  # noqa: E402
from avp.viewpoint.policy_file import PolicyInfo  # noqa: E402
from avp.viewpoint.rig import Situation  # noqa: E402
from support.scenes import modelled_scene  # noqa: E402


@pytest.fixture(scope="module")
def scene():
    """Only cameras 0, 3, 6 and 9 show anyone, so an agent does well by turning a quarter at a time."""
    scene = modelled_scene(people=1, cameras=12, frames=6)
    frames = scene.frames()
    for frame in frames:
        for index, view in enumerate(frame.views):
            frame.views[index] = replace(view, detections=Detections.nobody()) if index % 3 else view
    return Scene.of(scene.description, frames)


def built(kind, scene, device="cpu", **settings):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    return kind(Setup([scene], 0, torch.device(device), kind.Settings(**settings)))


def test_the_density_is_that_of_the_samples():
    """Only then is the score's expectation zero, at the edge of the elevations too."""
    precisions, count = np.array([3.0, 10.0]), 40_000
    logits = torch.tensor([[0.0, 1.0]] * count, dtype=torch.float64, requires_grad=True)
    means = torch.tensor([[[0.0, 0.0], [3.0, 0.5]]] * count, dtype=torch.float64, requires_grad=True)
    mixture = Mixture(logits.log_softmax(dim=1), means)
    turns = mixture.sample(precisions, np.random.default_rng(0))
    assert np.abs(turns[:, 1]).max() <= KAPPA
    mixture.log_density(torch.tensor(turns), precisions).sum().backward()
    for scores in (logits.grad, means.grad):
        assert scores.mean(dim=0).abs().max() < 0.04 and scores.std(dim=0).min() > 0.3


def test_returns_are_compared_among_the_copies_that_are_still_deciding():
    rewards = np.array([[0, 0, 100, 101], [1, 3, 0, 0]], float)[..., None]
    deciding = np.array([[1, 1, 1, 1], [1, 1, 1, 0]], bool)
    centred = np.array([-1, 1, -0.5, 0.5, -1, 1, 0])
    found = reinforce.normalised_returns(rewards, deciding, 2)[:, 0]
    np.testing.assert_allclose(found, centred / centred.std(), atol=1e-5)


def hits(trainer):
    """The share of the first two turns that find a camera that shows someone. By chance, a third do."""
    env, found = trainer.env, []
    states, _ = env.reset(seed=0)
    for _ in range(2):
        turns = trainer.network(*map(torch.as_tensor, states.values()))[0].detach().numpy()
        states = env.step(np.pad(turns, [(0, 0), (0, int(env.stops))]))[0]
        found.append(env.here % 3 == 0)
    return np.mean(found)


def learning_curve(trainer, steps):
    curve = [hits(trainer)]
    for index in range(steps):
        trainer.step(index, steps)
        curve.append(hits(trainer))
    return curve


@pytest.mark.parametrize("kind, steps", [(ActorTrainer, 6), (PoseDrlTrainer, 16)])
def test_agents_learn_to_find_the_cameras_that_show_someone(scene, kind, steps):
    curve = learning_curve(built(kind, scene), steps)
    assert curve[-1] > max(curve[0] + 0.15, 0.6)


def test_actor_as_written_learns_too_though_it_swings_from_step_to_step(scene):
    curve = learning_curve(built(ActorTrainer, scene, guidance=0, sectors=1), 30)
    assert np.mean(curve[12:]) > max(curve[0], 1 / 3) + 0.15


def test_a_step_depends_on_its_index_and_not_on_what_the_environment_did_before(scene):
    first, second = (built(PoseDrlTrainer, scene, target="one") for _ in range(2))
    second.examples()
    second.env.step(second.env.action_space.sample())
    assert first.step(3, 10) == second.step(3, 10)
    assert all(map(torch.equal, first.network.parameters(), second.network.parameters()))


@pytest.mark.parametrize("kind", [ActorTrainer, PoseDrlTrainer])
def test_two_cameras_and_no_labels_are_enough_to_take_a_step(kind):
    trainer = built(kind, modelled_scene(people=2, cameras=2, frames=4, labels=False))
    assert 1 <= trainer.step(0, 1)["views"] <= 2
    assert all(weights.isfinite().all() for weights in trainer.network.parameters())


def test_an_exported_agent_runs_through_its_file(scene):
    trainer, frame = built(PoseDrlTrainer, scene, target="one"), scene.frames()[0]
    info = PolicyInfo(method="pose_drl", settings=trainer.env.settings.model_dump())
    file = Exporter(trainer, info).policy(weights_of(trainer.network), "exported")
    situation = Situation(frame.labels, frame.cameras, (0,), frame.views[:1])
    assert rig_policy(file).choose(situation) in range(1, 12)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="No NVIDIA GPU.")
@pytest.mark.parametrize("kind", [ActorTrainer, PoseDrlTrainer])
def test_a_gpu_trains_as_the_cpu_does(scene, kind):
    on_cpu, on_gpu = (built(kind, scene, device).step(0, 10) for device in ("cpu", "cuda"))
    assert on_gpu == pytest.approx(on_cpu, rel=0.2, abs=0.2)
