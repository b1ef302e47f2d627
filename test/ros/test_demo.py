import json
import sys
from pathlib import Path

import av
import pytest
from std_msgs.msg import String

from avp.recordings.bag_reader import BagReader
from avp.ros import qos
from avp.ros.domain import claim_users_domain
from avp.ros.flight_bag import read_flight

AVP = Path(sys.executable).with_name("avp")


def test_the_demo_flies_scores_and_leaves_a_video_and_a_bag(start_process, probe, tmp_path):
    earlier = tmp_path / "demo-1"
    earlier.mkdir()
    in_users_domain = probe.collect(String, "/drone1/state", qos.RESULTS)
    with claim_users_domain().holder:  # as a real drone's graph would
        demo = start_process(AVP, "demo", "--duration", "5", "--motion", "still", "-o", tmp_path, "--json")
        assert demo.wait(240) == 0
    assert in_users_domain == []
    result = json.loads(demo.output().splitlines()[-1])

    assert result["seconds"] == pytest.approx(5, abs=2)
    assert result["recall"] > 0.9
    assert result["error_mm"] < 200  # about 150, on a busy machine too
    assert result["frames_per_second"] > 0
    assert result["closest_approach_m"] > 1.5
    assert result["peak_memory_mb"] > 200
    assert not list(earlier.iterdir())
    with BagReader(Path(result["bag"])) as bag:
        flight = read_flight(bag)
    heights = [
        m.robots["drone1"][2, 3] for m in flight.moments if flight.start <= m.people.stamp <= flight.end
    ]
    assert len(heights) == result["frames"]
    assert min(heights) > 0.4
    assert not flight.moments[-1].airborne
    with av.open(result["video"]) as video:
        assert video.duration / av.time_base > result["seconds"]


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--policy", "gredy", "'greedy'"),
        ("--motion", "absent.bvh", "absent.bvh"),
        ("--duration", "0", "1 to 300"),
    ],
)
def test_bad_options_are_refused_and_leave_nothing(start_process, tmp_path, option, value, cause):
    demo = start_process(AVP, "demo", option, value, "-o", tmp_path / "out")
    assert demo.wait(120) == 2
    assert cause in demo.output()
    assert not list(tmp_path.glob("out/*"))
