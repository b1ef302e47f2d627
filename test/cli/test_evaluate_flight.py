import json

import pytest
from typer.testing import CliRunner

from avp.cli.main import app


def evaluate(folder, *arguments):
    return CliRunner().invoke(app, ["evaluate", "flight", "-o", str(folder), "--modelled", *arguments])


def test_it_compares_cases_and_baselines_on_the_same_scenes(tmp_path):
    effort = ["--scenes", "2", "--first-scene", "101", "--seconds", "6", "--policy", "greedy"]
    result = evaluate(tmp_path, *effort, "--cases", "aideck_two,two,baselines", "--json")
    summary = json.loads(result.stdout)
    rows = {(row["case"], row["method"]): row for row in summary["rows"] if row["people"] == "multi"}
    errors = {key: row["error_mm"] for key, row in rows.items()}
    assert errors["two", "greedy"] < min(errors["moving", "greedy"], errors["aideck_two", "greedy"])
    assert rows["two", "greedy"]["views"] == 2 and "not held out" in summary["source"]

    ratios = {row["comparison"]: row for row in summary["comparisons"]}
    assert (
        list(ratios) == ["greedy / orbit", "greedy / hover"]
        and ratios["greedy / hover"]["ratio_se_scenes"] > 0
    )
    assert ratios["greedy / hover"]["ratio"] == pytest.approx(
        errors["moving", "greedy"] / errors["moving", "hover"]
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "flight.md",
        "flight_people.png",
        "flight_time.png",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--cases", "three"], "aideck_two"),
        (["--cases", "still", "--seconds", "10"], "from 15 s on"),
        (["--cases", "baselines", "--scenes", "1"], "several people"),
        (["--seconds", "nan"], "A flight lasts"),
        (["--policy", "gready"], "greedy"),
        (["--clips", "5"], "--motion"),
    ],
)
def test_bad_input_is_explained_before_any_work(tmp_path, arguments, message):
    result = evaluate(tmp_path / "out", *arguments)
    assert result.exit_code == 2 and message in result.stderr and not (tmp_path / "out").exists()
