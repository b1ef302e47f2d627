import json

import numpy as np
import onnx
import onnx.parser
import pytest

from avp.errors import InputError
from avp.robots.limits import flight_limits
from avp.viewpoint.policies import flight_policy, rig_policy
from avp.viewpoint.policy_file import INFO_KEY, LARGEST_FILE, SHIPPED, PolicyFile, shipped_policies


def network(body="y = Div(one, x)", info=None):
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 17]>
        policy (float[N, 2] x) => (float[N, 2] y) <float[1] one = {{1}}, bool yes = {{1}}> {{ {body} }}""")
    if info != {}:
        onnx.helper.set_model_props(model, {INFO_KEY: json.dumps(info or {"method": "scout"})})
    return model


def saved(folder, model):
    path = folder / "My policy.ONNX"
    path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
    return path


def with_external_weights():
    model = network()
    model.graph.initializer[0].data_location = onnx.TensorProto.EXTERNAL
    model.graph.initializer[0].external_data.add(key="location", value="weights.bin")
    return model


def test_it_runs_and_refuses_what_is_not_finite(tmp_path):
    file = PolicyFile.open(saved(tmp_path, network()))
    file.require({"x": (None, 2)}, ["y"])
    assert file.run(x=np.array([[2, 4]]))["y"].tolist() == [[0.5, 0.25]]
    with pytest.raises(InputError, match="not finite"):
        file.run(x=np.zeros((1, 2)))


_BRANCH = "{} = {} () => (float[N, 2] z) {{ z = Identity(x) }}"


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (b"", "not an ONNX file"),
        (network().SerializeToString()[:40], "cut short"),
        (lambda: bytes(LARGEST_FILE + 1), "at most 10 MB"),
        (network(info={}), "not a policy"),
        (network(info={"format_version": 2, "renamed": "scout"}), "version 2"),
        (network(info={"method": 7}), "damaged"),
        (network(info={"method": "juggler"}), "'juggler'"),
        (network("y = Juggle(x)"), "cannot load"),
        (
            network(
                f"y = If<{_BRANCH.format('then_branch', 'a')}, {_BRANCH.format('else_branch', 'b')}>(yes)"
            ),
            "branches",
        ),
        (with_external_weights(), "other files"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, model, cause):
    with pytest.raises(InputError, match=cause):
        rig_policy(str(saved(tmp_path, model() if callable(model) else model)))


@pytest.mark.parametrize(("shape", "output"), [((None, 3), "y"), ((None, 2), "scores")])
def test_another_signature_is_refused(tmp_path, shape, output):
    with pytest.raises(InputError, match="does not fit"):
        PolicyFile.open(saved(tmp_path, network())).require({"x": shape}, [output])


def test_another_keypoint_networks_features_are_refused(tmp_path):
    path = saved(tmp_path, network(info={"method": "actor", "model": "full"}))
    with pytest.raises(InputError, match="'full', not of 'lite'"):
        rig_policy(str(path), model="lite")


@pytest.mark.parametrize("name", shipped_policies())
def test_a_shipped_policy_loads_as_a_users_would_and_has_its_card(name, pytestconfig):
    flight_policy(str(SHIPPED / f"{name}.onnx"), flight_limits("sim"))
    assert "simulated" in (SHIPPED / f"{name}.md").read_text()
    for file in (f"{name}.onnx", f"{name}.md"):
        assert (pytestconfig.rootpath / "models" / file).resolve() == (SHIPPED / file).resolve()
