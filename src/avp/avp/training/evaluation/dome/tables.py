"""Results as the papers' tables 4.1 and 5.1, as a table for the filter, and as plots."""

from collections.abc import Iterator, Sequence

from avp.training.evaluation.dome.lineup import TABLES, Lineup
from avp.training.evaluation.dome.results import Results
from avp.training.evaluation.dome.trials import ORACLE, OWN_MEASURE, Method
from avp.training.evaluation.plots import Curve, Panel
from avp.training.evaluation.report import Table, cell
from avp.viewpoint.chooser import Views

_AXES = {
    "total_mm": "the papers' total error, mm",
    "hip_aligned_mm": "the papers' hip-aligned error, mm",
    "error_mm": "avp's error, mm",
}
_PEOPLE = {"multi": "several people", "single": "one person", "all": "all scenes"}
_ERRORS = "± is the standard error over seeds, and (views) the mean number that auto took."


def tables(lineup: Lineup, results: Results) -> Iterator[Table]:
    if methods := lineup.of("pairwise"):
        yield _pairwise(methods, results)
    for one_target in (True, False):
        if lineup.of("monocular", one_target):
            yield _monocular(lineup, one_target, results)
    if methods := lineup.of("filter"):
        yield _filter(methods, results)


def _pairwise(methods: Sequence[Method], results: Results) -> Table:
    columns: list[Views] = ["auto", *TABLES["pairwise"]]
    rows = [
        [method.name, people, name, *(_cell(results, method, views, people, measure) for views in columns)]
        for method in methods
        for people in results.groups
        for name, measure in (("total", "total_mm"), ("hip-aligned", "hip_aligned_mm"))
        if people != "all"
    ]
    return Table(
        "ACTOR's table 4.1: pairwise fusion",
        f"The papers' measure in mm, by the number of views.\n{_ERRORS}",
        ["method", "people", "error", *map(str, columns)],
        rows,
    )


def _monocular(lineup: Lineup, one_target: bool, results: Results) -> Table:
    groups, rows = results.distinct_groups, []
    wholes = {people: lineup.fixed_views(results, one_target, people) for people in groups}
    for method in lineup.of("monocular", one_target):
        if (method, "auto") in results.trials:
            cells = [_cell(results, method, "auto", people, "hip_aligned_mm") for people in groups]
            rows.append([method.name, "auto", *cells])
        cells = [
            f"{_cell(results, method, views, people, 'hip_aligned_mm')} ({views})"
            for people, views in wholes.items()
        ]
        rows.append([method.name, "fixed", *cells])
    return Table(
        f"Pose-DRL's table 5.1: monocular fusion, {'one target' if one_target else 'all people'}",
        f"The papers' hip-aligned measure in mm. Fixed is the agent's auto, rounded up.\n{_ERRORS}",
        ["method", "views", *groups],
        rows,
    )


def _filter(methods: Sequence[Method], results: Results) -> Table:
    columns: list[Views] = ["auto", *TABLES["filter"]]
    rows = []
    for method in methods:
        rows.append(
            [method.name, "error, mm", *(_cell(results, method, k, "all", "error_mm") for k in columns)]
        )
        spreads = (results.mean(method, views, "all", "error_mm").se_scenes for views in columns)
        rows.append(["", "± over scenes", *(f"{spread:.1f}" for spread in spreads)])
        for name, measure in (
            ("recall", "recall"),
            ("id switches", "identity_switches"),
            ("ghosts", "ghosts"),
        ):
            means = (results.mean(method, views, "all", measure).value for views in columns)
            rows.append(["", name, *(f"{mean:.{3 if measure == 'recall' else 2}f}" for mean in means)])
    return Table(
        "avp's filter",
        "avp's measure on all scenes, by the number of views. Switches and ghosts are counts a scene.\n"
        + _ERRORS,
        ["method", "measure", *map(str, columns)],
        rows,
    )


def _cell(results: Results, method: Method, views: Views, people: str, measure: str) -> str:
    text = cell(results.mean(method, views, people, measure))
    return f"{text} ({results.auto_views(method, people):.1f})" if views == "auto" else text


def plots(lineup: Lineup, results: Results) -> dict[str, list[Panel]]:
    """For each fusion, error against views."""
    found: dict[str, list[Panel]] = {}
    for fusion, one_target in dict.fromkeys((each.fusion, each.one_target) for each in lineup.methods):
        measure, name = OWN_MEASURE[fusion], f"{fusion}_one_target" if one_target else fusion
        found[name] = [
            Panel(
                f"{name.replace('_', ', ', 1).replace('_', ' ')}: {_PEOPLE[people]}",
                "views a frame",
                _AXES[measure],
                [_curve(results, method, people, measure) for method in lineup.of(fusion, one_target)],
            )
            for people in results.distinct_groups
        ]
    return found


def _curve(results: Results, method: Method, people: str, measure: str) -> Curve:
    points = [(views, results.mean(method, views, people, measure)) for views in results.counts(method)]
    own_choice = None
    if (method, "auto") in results.trials:
        own_choice = results.auto_views(method, people), results.mean(method, "auto", people, measure)
    return Curve(method.name, points, own_choice, dashed=method.policy == ORACLE)
