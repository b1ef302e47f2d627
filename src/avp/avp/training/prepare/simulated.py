"""The plan for a simulated scene, which is one job: building its people costs more than a few images."""

from functools import partial
from operator import itemgetter

from avp.perception.estimator import PoseEstimator
from avp.recordings.prepared.piece import PreparedFrame
from avp.training.prepare.plan import Job, Networks, PiecePlan, ScenePlan, digest, digest_cameras
from avp.training.simulated import SimulatedScene


def plan_simulated(scene: SimulatedScene, networks: Networks) -> ScenePlan:
    clips = sorted((scene.clips or {}).items())
    motion = (part for name, clip in clips for part in (name, clip.fps, clip.joints.astype("f2").tobytes()))
    description = scene.description(networks.name)
    origin = {
        "--motion": digest(motion) if clips else "builtin",
        "--rig": scene.rig if isinstance(scene.rig, str) else digest_cameras(scene.rig),
        "--model": networks.identity(),
    }
    job = Job(partial(_frames, scene, networks.name), networks, description.frames)
    planned = description.model_copy(update={"pieces": 1, "origin": origin})
    return ScenePlan(planned, lambda _: PiecePlan([job], itemgetter(0)))


def _frames(scene: SimulatedScene, model: str, estimator: PoseEstimator) -> list[PreparedFrame]:
    return scene.prepare(estimator, model).frames()
