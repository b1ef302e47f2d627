"""`avp models`: the pretrained networks and the shipped policies."""

from typing import Annotated

import typer

from avp.cli.output import JsonOption, progress, report
from avp.errors import InputError, unknown_name

ACTIONS = ("list", "fetch")


def models(
    action: Annotated[str, typer.Argument(help="list or fetch.")] = "list",
    names: Annotated[
        list[str] | None,
        typer.Argument(help="What to fetch: names from the list, or all. Default: ssd and full."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """List the pretrained networks and the shipped policies, or fetch networks ahead of their first use."""
    from avp.inference.catalog import DEFAULT_MODELS, MODELS, model_folder
    from avp.inference.download import fetch, is_fetched
    from avp.viewpoint.policy_file import SHIPPED, PolicyFile, shipped_policies

    if action not in ACTIONS:
        raise unknown_name("action", action, ACTIONS)
    if action == "list" and names:
        raise InputError("`avp models list` takes no names. To download models, use `avp models fetch`.")
    if action == "fetch":
        for name in names or ():
            if name not in (*MODELS, "all"):
                raise unknown_name("model", name, (*MODELS, "all"))
        wanted = list(MODELS) if "all" in (names or ()) else names or list(DEFAULT_MODELS)
        with progress("Fetching models", len(wanted)) as advance:
            for name in wanted:
                fetch(MODELS[name])
                advance()

    rows, lines = [], [f"{'name':7}{'role':11}{'MB':>4}  {'licence':12}{'fetched':9}network"]
    for model in MODELS.values():
        fetched = is_fetched(model)
        fields = (
            "name",
            "role",
            "description",
            "maker",
            "licence",
            "file",
            "size",
            "sha256",
            "npm_package",
            "url",
        )
        rows.append({field: getattr(model, field) for field in fields} | {"fetched": fetched})
        lines.append(
            f"{model.name:7}{model.role:11}{model.size / 1e6:4.0f}  {model.licence:12}"
            f"{'yes' if fetched else 'no':9}{model.description} ({model.maker})"
        )
    lines.append(f"\nFolder: {model_folder()}")
    lines.append("Your own files: --model takes RTMPose or RTMO, and --detector YOLOX, as .onnx or .zip.")

    policies = [
        {"name": name, "card": str(SHIPPED / f"{name}.md"), **PolicyFile.open(name).info.model_dump()}
        for name in shipped_policies()
    ]
    lines.append(f"\n{'policy':20}{'method':14}{'network':9}learned from")
    lines += [
        f"{each['name']:20}{each['method']:14}{each['model'] or 'any':9}{each['learned_from']}"
        for each in policies
    ]
    lines.append(f"\nThese come with avp, for --policy. Their cards are in {SHIPPED.resolve()}")
    report({"folder": str(model_folder()), "models": rows, "policies": policies}, "\n".join(lines), as_json)
