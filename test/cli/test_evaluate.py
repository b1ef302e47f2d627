import json
import shutil

import pytest
from typer.testing import CliRunner

from avp.cli.main import app
from avp.viewpoint.policy_file import SHIPPED
from support.scenes import modelled_scene


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prepared")
    for people in (1, 2):
        modelled_scene(people, cameras=5, frames=3).write(folder / "labelled" / str(people))
    modelled_scene(1, 2, 2, labels=False).write(folder / "unlabelled")
    return folder


def run(*arguments):
    return CliRunner().invoke(app, ["evaluate", "dome", *map(str, arguments)])


def test_every_table_with_a_policy_of_the_users(data, tmp_path):
    mine = shutil.copy(SHIPPED / "actor.onnx", tmp_path / "my $policy$.onnx")
    result = run(data / "labelled", "--seeds", 2, "--policy", mine, "-o", tmp_path / "out", "--json")
    assert result.exit_code == 0, result.output
    assert "Leaving out" not in result.stderr
    summary = json.loads(result.stdout)
    assert (summary["data"], summary["scenes"], summary["seeds"]) == ("simulated", 2, 2)
    assert all(row["views"] >= 1 and 0 < row["error_mm"] <= 500 for row in summary["rows"])

    def errors(method, fusion):
        rows = (row for row in summary["rows"] if (row["method"], row["fusion"]) == (method, fusion))
        return {row["views"]: row["error_mm"] for row in rows if row["people"] == "all" and not row["auto"]}

    # The same file sees the same scenes and first cameras.
    assert errors(str(mine), "pairwise") == errors("actor", "pairwise") != errors("actor_ntf", "pairwise")
    assert errors("oracle", "pairwise")[2] < errors("random", "pairwise")[2]
    assert errors("scout", "filter")[4] < errors("scout", "filter")[1]
    assert any(row["error_mm_se_seeds"] > 0 for row in summary["rows"] if row["method"] == "greedy")
    assert f"{mine} / greedy, filter" in {row["comparison"] for row in summary["comparisons"]}
    assert len(list((tmp_path / "out").glob("dome_*.png"))) == 4
    assert "table 5.1" in (tmp_path / "out/dome.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["unlabelled"], "labelled people"),
        (["nowhere"], "nowhere"),
        (["labelled", "--tables", "filtre"], "Did you mean 'filter'"),
        (["labelled", "--policy", "none.onnx"], "no policy file"),
        (["labelled", "--policy", "scout"], "compared anyway"),
        (["labelled", "--calibration", "a.json"], "for simulated scenes"),
        (["labelled", "-o", "unlabelled/scene.json"], "Cannot write into"),
        (["--calibration", "none.json"], "none.json"),
        (["--motion", "none.bvh"], "does not exist"),
        (["--seeds", "0"], "--seeds"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(data, monkeypatch, arguments, message):
    monkeypatch.chdir(data)
    result = run(*arguments)
    assert result.exit_code == 2 and message in result.stderr
    assert not (data / "avp_evaluation").exists()
