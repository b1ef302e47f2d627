"""Results as tables and plots."""

from collections.abc import Mapping, Sequence
from typing import Any

from avp.training.evaluation.flight.cases import BASELINES, CASES, SETTLING
from avp.training.evaluation.flight.results import GROUPS, Results
from avp.training.evaluation.flight.trials import STRETCH
from avp.training.evaluation.plots import Curve, Panel
from avp.training.evaluation.report import Table, cell, fields
from avp.training.evaluation.statistics import Mean

Row = Mapping[str, Any]
_ALL, _SEVERAL = GROUPS["all"], GROUPS["multi"]
_CAMERAS = {False: "640x480", True: "AI-deck"}
_MEASURES = ("error, mm", "recall", "id switches", "closest, m", "landed")
_CAPTION = (
    "Errors are in world coordinates, and ± is their standard error over scenes. Switches are a count a "
    "flight.\nClosest is from a drone to a pelvis, horizontally. Landed is the share of flights that a drone "
    "ended early."
)


def case_table(rows: Sequence[Row], cases: Sequence[str]) -> Table:
    lines = [
        [row["case"], _CAMERAS[case.aideck], case.description, row["method"], *_cells(row)]
        for row in rows
        if row["people"] == "all" and row["case"] in cases and (case := CASES[row["case"]])
    ]
    caption = f"{_CAPTION} Still people are scored from {SETTLING:g} s on."
    return Table("Flights", caption, ["case", "camera", "flight", "method", *_MEASURES], lines)


def comparisons(results: Results, methods: Sequence[str]) -> list[dict[str, Any]]:
    """Each method's error over each baseline's, on the same scenes and seeds."""
    return [
        {
            "comparison": f"{method} / {baseline}",
            "people": "multi",
            "views": 1,
            **fields(
                "ratio",
                results.samples("moving", method, _SEVERAL).over(
                    results.samples("moving", baseline, _SEVERAL)
                ),
            ),
        }
        for method in methods
        for baseline in BASELINES
        if baseline != method
    ]


def comparison_tables(rows: Sequence[Row], ratios: Sequence[Row]) -> list[Table]:
    lines = [
        [row["method"], *_cells(row)] for row in rows if (row["case"], row["people"]) == ("moving", "multi")
    ]
    return [
        Table("One drone, several moving people", _CAPTION, ["method", *_MEASURES], lines),
        Table(
            "Ratios of those errors",
            "± is the standard error over scenes, which are the same on both sides.",
            ["comparison", "ratio"],
            [[row["comparison"], _with_error(row, "ratio", 2)] for row in ratios],
        ),
    ]


def plots(
    results: Results, cases: Sequence[str], methods: Sequence[str], compared: bool
) -> dict[str, list[Panel]]:
    """Error against time and against the head count: a panel for each camera, and one for the baselines."""
    panels: dict[str, dict[str, tuple[str, str, range]]] = {}
    for name in cases:
        case = CASES[name]
        for method in methods:
            label = case.description + (f", {method}" if len(methods) > 1 else "")
            panels.setdefault(f"{_CAMERAS[case.aideck]} camera", {})[label] = name, method, _ALL
    if compared:
        panels["one drone, several moving people"] = {
            method: ("moving", method, _SEVERAL) for method in (*methods, *BASELINES)
        }

    def by_time(case: str, method: str, people: range) -> list[tuple[float, Mean]]:
        return [((n + 0.5) * STRETCH, mean) for n, mean in enumerate(results.by_time(case, method, people))]

    def by_people(case: str, method: str, people: range) -> list[tuple[float, Mean]]:
        groups = (range(count, count + 1) for count in people)
        flown = (group for group in groups if results.flown(case, method, group))
        return [(group.start, results.samples(case, method, group).mean()) for group in flown]

    return {
        name: [
            Panel(title, axis, "error, mm", [Curve(label, points(*what)) for label, what in curves.items()])
            for title, curves in panels.items()
        ]
        for name, axis, points in (
            ("time", "seconds since take-off", by_time),
            ("people", "people", by_people),
        )
    }


def _cells(row: Row) -> list[str]:
    return [
        _with_error(row, "error_mm", 0),
        f"{row['recall']:.3f}",
        f"{row['identity_switches']:.2f}",
        f"{row['closest_approach_m']:.2f}",
        f"{row['landed']:.2f}",
    ]


def _with_error(row: Row, name: str, digits: int) -> str:
    return cell(Mean(row[name], row[f"{name}_se_seeds"], row[f"{name}_se_scenes"]), digits, "scenes")
