"""Fixed cameras, live or replayed."""

from avp.errors import InputError
from avp.ros import names
from avp.ros.graphs.parts import (
    OUTPUTS,
    PIPELINE,
    Arguments,
    Builder,
    Graph,
    Slot,
    live_cameras,
    refuse,
    start_estimator,
    start_outputs,
)


def _build(graph: Builder, given: Arguments) -> None:
    replayed = given["input"] is not None
    switched = given["views"] is not None
    if not switched:
        refuse(given, ("policy", "seed"), "with views:= a number or auto; by default all views are used")
    transport, model = "raw", "keypoint files"
    if replayed:
        refuse(given, ("transport",), "to live cameras")
        source = {name: given[name] for name in ("input", "calibration", "units", "up", "cameras")}
        listeners = ["recorder"] if given["record"] else []
        replay = graph.start("replay", listeners=listeners, switched=switched, **source)
        cameras = list(replay.namespaces().values())
        if replay.recording().has_images:
            model = start_estimator(
                graph, {**given, "transport": transport}, cameras, lockstep=True, switched=switched
            ).model
        else:
            refuse(given, ("model", "detector", "device"), "to images, and this recording holds keypoints")
    elif given["cameras"]:
        refuse(
            given,
            ("calibration", "units", "up"),
            "with input:=; live cameras are calibrated by camera_info and tf",
        )
        cameras = live_cameras(given)
        estimator = start_estimator(graph, given, cameras, switched=switched)
        transport, model = estimator.transport, estimator.model
    else:
        raise InputError(
            "multiview_pose needs input:= a recording, or cameras:= the namespaces of live cameras, such as "
            "cameras:=/left,/right."
        )
    graph.start("reconstruction", cameras=cameras, lockstep=replayed, switched=switched)
    if switched:
        choice = {name: given[name] for name in ("views", "policy", "seed")}
        graph.start("rig_policy", cameras=cameras, lockstep=replayed, model=model, **choice)
    start_outputs(graph, given, cameras, transport, [names.CHOICE] if switched else [])


MULTIVIEW_POSE = Graph(
    {
        "replay": Slot(wired=("input", "listeners", "switched")),
        **PIPELINE,
        "rig_policy": Slot(wired=("views", "model", "cameras", "lockstep")),
        **OUTPUTS,
    },
    _build,
)
