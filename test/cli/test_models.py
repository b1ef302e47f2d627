import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from avp.cli.main import app


def fetched(*arguments):
    result = CliRunner().invoke(app, ["models", *arguments, "--json"])
    assert result.exit_code == 0, result.output
    return {row["name"] for row in json.loads(result.stdout)["models"] if row["fetched"]}


def test_fetch_brings_the_defaults():
    assert fetched("fetch") >= {"ssd", "full"}


def test_listing_downloads_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("AVP_MODELS", str(tmp_path))
    assert fetched() == set()
    assert not list(tmp_path.iterdir())


def test_the_shipped_policies_are_listed_with_their_cards():
    policies = json.loads(CliRunner().invoke(app, ["models", "--json"]).stdout)["policies"]
    assert {each["method"] for each in policies} >= {"actor", "pose_drl"}
    assert all("simulated" in each["learned_from"] and Path(each["card"]).is_file() for each in policies)


@pytest.mark.parametrize(("arguments", "hint"), [(["fetch", "hevy"], "'heavy'"), (["fech"], "'fetch'")])
def test_a_typo_gets_a_suggestion(arguments, hint):
    result = CliRunner().invoke(app, ["models", *arguments])
    assert result.exit_code == 2
    assert f"Did you mean {hint}" in result.stderr
