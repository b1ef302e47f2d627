"""The flight policies on simulated flights: rendered images, the real networks, no ROS and no wall clock."""

import argparse
from collections.abc import Callable

import numpy as np

from avp.fusion.feedback import predicted_keypoints
from avp.fusion.observation import Observation
from avp.fusion.tracker import Tracker
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.skeleton import Skeletons
from avp.perception.detections import Detections
from avp.perception.estimator import Frame, PoseEstimator
from avp.pipeline.measures import score
from avp.robots.crazyflie import commanded
from avp.robots.limits import flight_limits
from avp.robots.navigator import Navigator, refusal
from avp.robots.people import PeopleMemory
from avp.sim.crazyflie.vehicle import STEP, Target, Vehicle
from avp.sim.flight_summary import Flight, Moment, summarise
from avp.sim.motion import Motion, open_motion
from avp.sim.mount import camera_mount
from avp.sim.renderer import Renderer
from avp.viewpoint.policies import FLIGHT_POLICIES, flight_policy

#: From the true camera, the true people and the tracker's predicted keypoints to detections.
Perceive = Callable[[Camera, Skeletons, np.ndarray], Detections]

LENS = Intrinsics.from_field_of_view(640, 480, 1.4)
MOUNT = camera_mount(0.175)
TAKEOFF = 3.0  # s
RESTING_POSES = 30  # about a second of telemetry
STEPS_A_FRAME, STEPS_A_SETPOINT, STEPS_A_GOAL = 8, 4, 48  # 12.5, 25 and about 2 a second


def fly(motion: Motion, policy_name: str, seed: int, seconds: float, perceive: Perceive) -> Flight:
    limits = flight_limits("sim")
    vehicle, memory = Vehicle(seed), PeopleMemory()
    # As in the reconstruction node, the floor is where the drone reports itself while it rests.
    tracker = Tracker(floor=float(np.median([vehicle.estimate()[2, 3] for _ in range(RESTING_POSES)])))
    policy = flight_policy(policy_name, limits, seed)
    start = vehicle.estimate()[:3, 3]
    navigator = Navigator(limits, start, 0.0)
    navigator.go_to(np.array([*start[:2], 1.5]))
    moments, estimates = [], []
    for step in range(round((TAKEOFF + seconds) / STEP)):
        now = step * STEP
        if step % STEPS_A_FRAME == 0:
            moments.append(Moment(motion.at(now), vehicle.pose))
            camera = Camera("drone", LENS, vehicle.estimate() @ MOUNT, 0.02, np.radians(1))
            predicted = predicted_keypoints(tracker.skeletons(), camera, now)
            found = perceive(Camera("drone", LENS, vehicle.pose @ MOUNT), moments[-1].people, predicted)
            tracker.update([Observation(now, camera, found)])
            estimates.append(tracker.skeletons())
            memory.add(estimates[-1])
        if step % STEPS_A_GOAL == 0 and now >= TAKEOFF:
            goal = policy.next_viewpoint(estimates[-1], camera)
            if not refusal(goal, limits, memory.crowd(now)):
                navigator.go_to(goal.position, goal.look_at)
        if step % STEPS_A_SETPOINT == 0:
            point = navigator.step(STEPS_A_SETPOINT * STEP, memory.crowd(now))
            target = Target(*commanded(point))
        vehicle.step(target)
    return Flight(moments, estimates, TAKEOFF, TAKEOFF + seconds)


def through_networks(renderer: Renderer) -> Perceive:
    estimator = PoseEstimator()

    def perceive(camera: Camera, truth: Skeletons, predicted: np.ndarray) -> Detections:
        return estimator.estimate(
            [Frame(camera.name, truth.stamp, renderer.render(camera, truth), predicted)]
        )[0]

    return perceive


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--policies", nargs="+", default=list(FLIGHT_POLICIES))
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5), help="tuning used 100 and up")
    parser.add_argument("--people", type=int, default=2)
    parser.add_argument("--motion", default="builtin")
    parser.add_argument("--seconds", type=float, default=30)
    options = parser.parse_args()

    print("| policy | error, mm | recall | in 95% ellipsoids | identity switches | closest approach, m |")
    print("| --- | --- | --- | --- | --- | --- |")
    for policy in options.policies:
        scores, closest = [], np.inf
        for seed in options.seeds:
            with Renderer(seed) as renderer:
                motion = open_motion(options.motion, options.people, seed)
                flight = fly(motion, policy, seed, options.seconds, through_networks(renderer))
            truths = [moment.people for moment in flight.moments if moment.people.stamp >= flight.start]
            scores.append(score([flight.estimate_at(truth.stamp) for truth in truths], truths))
            closest = min(closest, summarise(flight).closest_approach_m)
        errors = [each.error_mm for each in scores]
        print(
            f"| `{policy}` | {np.mean(errors):.0f} ± {np.std(errors) / np.sqrt(max(len(errors) - 1, 1)):.0f} "
            f"| {np.mean([each.recall for each in scores]):.1%} "
            f"| {np.mean([each.coverage for each in scores]):.1%} "
            f"| {sum(each.identity_switches for each in scores)} | {closest:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
