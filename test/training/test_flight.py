from dataclasses import replace

import numpy as np
import pytest

from avp.errors import InputError
from avp.geometry.skeleton import pelvis
from avp.sim.flight.setup import Setup
from avp.sim.motion import open_motion
from avp.training.flight.branches import ERROR_UNIT, Experience, estimate_from, explore
from avp.training.flight.world import Replay, Trial, World, simulated_trial
from avp.training.job import Cancelled, Job
from avp.training.run import train
from avp.viewpoint.flight_scout import ScoutFlight
from avp.viewpoint.flight_scout_features import FEATURES
from avp.viewpoint.policies import flight_policy
from support.scenes import modelled_scene

torch = pytest.importorskip("torch")
PRIOR = [(np.zeros((1, FEATURES)), np.zeros(1))]
QUICK = {"flights": 1, "seconds": 2, "held_out": 1}


def test_branches_give_each_person_an_error_for_each_plan():
    trial = Trial(open_motion("still", 2, 100), Setup(tick=0.1), 100)
    experience = explore(PRIOR, 1.0, trial)
    assert experience.features.shape == (2, 5, FEATURES)
    assert ((experience.errors > 0.01) & (experience.errors < 0.4)).all()
    assert experience.errors.std(axis=1).min() > 0
    np.testing.assert_equal(explore(PRIOR, 1.0, trial).errors, experience.errors)


def test_with_nobody_there_is_nothing_to_learn():
    assert not len(explore(PRIOR, 1.0, Trial(open_motion("still", 0, 100), Setup(tick=0.1), 100)))


def test_the_network_learns_what_differs_among_branches_and_the_workers_run_the_same():
    from avp.training.flight.network import FlightNetwork, flight_loss

    random = np.random.default_rng(0)
    features = random.normal(size=(400, 5, FEATURES)).astype(np.float32)
    features[..., 0] *= 0.01  # the prior
    shared = random.uniform(0, 0.5, (400, 1))  # far larger than the plans' effect
    errors = (shared + ERROR_UNIT * features[..., 3]).astype(np.float32)
    batch = Experience(features, errors, np.ones(400, np.float32))
    torch.manual_seed(0)
    network = FlightNetwork()
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    losses = []
    for _ in range(60):
        optimizer.zero_grad()
        (loss := flight_loss(network, batch, torch.device("cpu"))).backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[-1] < 0.05 * losses[0]
    wanted = network(torch.from_numpy(features)).mean(dim=1).detach()
    np.testing.assert_allclose(estimate_from(network.layers())(features), wanted, atol=1e-5)


def test_simulated_worlds_vary_and_start_inside_their_fences():
    setups = [simulated_trial(seed).setup for seed in range(100, 130)]
    assert len({setup.lens.focal for setup in setups}) > 5
    assert {len(setup.starts) for setup in setups} >= {1, 2}
    assert all(
        each.limits.fence.contains(np.array([*start[:2], 1.0])) for each in setups for start in each.starts
    )


def test_a_replay_keeps_to_its_stretch_and_starts_clear_of_people():
    motion, asked = open_motion("builtin", 2, 100), []

    class Noting:
        def at(self, time):
            asked.append(time)
            return motion.at(time)

    trial = Replay(World("bag", Noting(), 20.0, Setup(starts=[(0, 0), (1, 1)])), 12.0, 16.0)(seed=100)
    places = np.array([pelvis(trial.motion.at(time).joints) for time in np.arange(0, 10, 0.25)])
    assert 12 <= min(asked) < 12.3 and 15.7 < max(asked) <= 16
    assert np.linalg.norm(np.diff(places, axis=0), axis=-1).max() < 0.4
    first, second = starts = np.array(trial.setup.starts)[:, :2]
    assert np.linalg.norm(places[0, :, None, :2] - starts, axis=-1).min() > 2
    assert np.linalg.norm(first - second) > trial.setup.limits.separation


def test_fine_tuning_on_simulated_worlds_resumes_and_gives_a_policy_that_flies(tmp_path):
    job = Job("scout_flight", [], tmp_path, start_from="scout", steps=2, device="cpu", settings=QUICK)
    steps = []

    def note(news):
        if news.stage == "training":
            steps.append(news.done)

    with pytest.raises(Cancelled):
        train(job, note, lambda: steps == [0, 1])
    result = train(job, note)
    assert steps == [0, 1, 1, 2]
    assert [row.policy for row in result.rows] == ["before", "after", "greedy"]
    assert 10 < result.after_mm < 400
    assert "avp train scout_flight --from scout_flight --set flights=1" in result.card.read_text()
    assert isinstance(flight_policy(str(result.policy), Setup().limits), ScoutFlight)


def test_the_wrong_kind_of_data_or_policy_is_named(tmp_path):
    modelled_scene(1, 4, 4).write(tmp_path / "rig")
    job = Job("scout_flight", [tmp_path / "rig"], tmp_path / "run")
    with pytest.raises(InputError, match="rig is not the bag of a flight"):
        train(job)
    with pytest.raises(InputError, match="is a policy of 'scout_flight', not of 'scout'"):
        train(replace(job, method="scout", start_from="scout_flight"))
