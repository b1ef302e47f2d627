"""The simulated ground robot's pose error in world coordinates, with its odometry's drift included.

python benchmarks/ground.py --motion still --policies hover greedy greedy:hop
"""

import argparse
from collections import deque
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from avp.fusion.feedback import predicted_keypoints
from avp.fusion.observation import Observation
from avp.fusion.tracker import Tracker
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.fence import Fence
from avp.geometry.skeleton import Skeletons, pelvis
from avp.perception.estimator import Frame, PoseEstimator
from avp.pipeline.measures import score
from avp.recordings.messages import ANGLE_SIGMA, POSITION_SIGMA
from avp.robots.ground.driver import TICK, State
from avp.robots.ground.velocity_drive import VelocityDrive
from avp.robots.navigator import Wheels
from avp.robots.surroundings import Surroundings
from avp.sim.flight_summary import Flight, Moment
from avp.sim.ground_base import DifferentialDrive, camera_mount
from avp.sim.ground_rover import Rover
from avp.sim.ground_scanner import Scanner, room_outlines
from avp.sim.measured_errors import BLAZEPOSE
from avp.sim.modelled_detector import ModelledDetector
from avp.sim.motion import open_motion
from avp.sim.renderer import Renderer
from avp.viewpoint.limits import FlightLimits
from avp.viewpoint.team import Team

LENS = Intrinsics.from_field_of_view(640, 480, 1.4)
LIMITS = FlightLimits(Fence(np.array([-4.0, -4.0, 0.0]), np.array([4.0, 4.0, 0.05])), speed=0.5)
TICKS_A_FRAME, TICKS_A_GOAL = 2, 10  # each image is fused one frame late: 100 ms


def drive(policy: str, motion: str, people: int, seed: int, seconds: float, modelled: bool) -> Flight:
    name, _, legs = policy.partition(":")
    team = Team(name, {"robot": LIMITS}, seed, legs="hop" if legs == "hop" else None if legs else "tack")
    base, surroundings, moving = (
        DifferentialDrive(seed),
        Surroundings(LIMITS),
        open_motion(motion, people, seed),
    )
    wheels = VelocityDrive(surroundings, Wheels(), base.command)
    rover, tracker = Rover(base, Scanner(room_outlines(), seed), wheels, surroundings), Tracker(floor=0.0)
    driver, known = rover.driver, Skeletons.nobody(0.0)
    on_the_way: deque[Observation] = deque()
    moments, estimates, views = [], [], {}
    with ExitStack() as opened:
        if modelled:
            detector = ModelledDetector(seed, BLAZEPOSE)
        else:
            renderer, estimator = opened.enter_context(Renderer(seed)), PoseEstimator(threads=1)
        for tick in range(1, round(seconds / TICK) + 1):
            truth = replace(moving.at(tick * TICK), stamp=tick * TICK)
            rover.tick(truth)
            camera = Camera("camera", LENS, base.odometry @ camera_mount(), POSITION_SIGMA, ANGLE_SIGMA)
            if tick % TICKS_A_FRAME == 0:
                if on_the_way:
                    views["robot"] = view = on_the_way.popleft()
                    tracker.update([view])
                    estimates.append(known := tracker.skeletons(view.stamp))
                    driver.see(known)
                    driver.filmed()
                    surroundings.looked(view.stamp, view.camera)
                true_camera = Camera("camera", LENS, base.pose @ camera_mount())
                if modelled:
                    found = detector.detect(true_camera, truth)
                else:
                    image = renderer.render(true_camera, truth)
                    crops = predicted_keypoints(known, camera, rover.now)
                    found = estimator.estimate([Frame("camera", rover.now, image, crops, camera)])[0]
                on_the_way.append(Observation(rover.now, camera, found))
                moments.append(Moment(truth, {"true": base.pose, "reckoned": base.odometry}))
            if driver.state is State.WAITING:
                driver.start()
            elif tick % TICKS_A_GOAL == 0:
                driver.go_to(team.next_viewpoints(known, {"robot": camera}, views)["robot"])
    return Flight(moments, estimates, 0.0, estimates[-1].stamp)


def measure(run: Flight) -> list[float]:
    whole, late = score(*run.scored()), score(*run.scored(since=run.end / 2))
    path = np.array([moment.robots["true"][:2, 3] for moment in run.moments])
    gaps = [pelvis(moment.people.joints)[:, :2] - at for moment, at in zip(run.moments, path, strict=True)]
    return [
        whole.error_mm,
        late.error_mm,
        whole.recall,
        np.linalg.norm(np.diff(path, axis=0), axis=1).sum(),
        1000 * np.linalg.norm(run.moments[-1].robots["reckoned"][:2, 3] - path[-1]),
        np.linalg.norm(gaps, axis=-1).min(),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--policies",
        nargs="+",
        default=["hover", "orbit", "greedy"],
        help="NAME tacks, NAME:hop hops, and NAME:raw sends a drone's goals as they are",
    )
    parser.add_argument("--motion", default="builtin")
    parser.add_argument("--people", type=int, default=2)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--modelled", action="store_true", help="model the detector, in place of rendering")
    given = parser.parse_args()
    print("| policy | error, mm | in the second half | recall | driven, m | drift, mm | closest, m |")
    print("| --- " * 7 + "|")
    for policy in given.policies:
        runs = [
            drive(policy, given.motion, given.people, seed, given.seconds, given.modelled)
            for seed in given.seeds
        ]
        rows = np.array([measure(run) for run in runs])
        figures = [*rows[:, :-1].mean(axis=0), rows[:, -1].min()]
        print("| {} | {:.0f} | {:.0f} | {:.2f} | {:.1f} | {:.0f} | {:.2f} |".format(policy, *figures))


if __name__ == "__main__":
    main()
