"""The ratios by which the methods are judged, each in avp's measure and in the papers'."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from avp.training.evaluation.dome.lineup import ACTOR, GREEDY, Lineup, max_azim_beside
from avp.training.evaluation.dome.results import Results
from avp.training.evaluation.dome.trials import Method
from avp.training.evaluation.report import Table, fields
from avp.training.evaluation.statistics import Samples
from avp.viewpoint.chooser import Views

_FEW_VIEWS = (2, 3, 4)


@dataclass(frozen=True)
class Comparison:
    name: str
    people: str
    views: str
    ours: Callable[[str], Samples]  # of a measure
    theirs: Callable[[str], Samples]
    papers_measure: str = "total_mm"

    def row(self) -> dict[str, Any]:
        row: dict[str, Any] = {"comparison": self.name, "people": self.people, "views": self.views}
        row |= fields("ratio", self.ours("error_mm").over(self.theirs("error_mm")))
        measure = self.papers_measure
        return (
            row
            | fields("papers_ratio", self.ours(measure).over(self.theirs(measure)))
            | {"papers_measure": measure}
        )

    def cells(self) -> list[str]:
        cells = [self.name, self.people, self.views]
        for measure in ("error_mm", self.papers_measure):
            ours, theirs = self.ours(measure), self.theirs(measure)
            ratio = ours.over(theirs)
            errors = " ".join(
                f"±{each:.3f}" if each == each else "-" for each in (ratio.se_seeds, ratio.se_scenes)
            )
            cells.append(f"{ours.mean().value:.1f} / {theirs.mean().value:.1f} = {ratio.value:.3f} {errors}")
        return cells


def comparison_table(found: list[Comparison]) -> Table:
    return Table(
        "Ratios of errors",
        "Errors in mm. After each ratio come its standard errors over seeds and over scenes.\n"
        "The papers' measure is hip-aligned for the monocular fusion, and total elsewhere.",
        ["comparison", "people", "views", "avp's measure", "the papers' measure"],
        [each.cells() for each in found],
    )


def comparisons(lineup: Lineup, results: Results) -> Iterator[Comparison]:
    """Those whose methods were run."""

    def side(method: Method, views: Views, people: str) -> Callable[[str], Samples]:
        return partial(results.samples, method, views, people)

    def at(views: int, name: str, ours: Method, theirs: Method, people: str = "all") -> Comparison:
        return Comparison(name, people, str(views), side(ours, views, people), side(theirs, views, people))

    crowds = "multi" if "multi" in results.groups else "all"
    for agent in lineup.agents("pairwise"):
        yield at(4, f"{agent.name} / max_azim, pairwise", agent, max_azim_beside(agent), crowds)
    for agent in lineup.agents("monocular"):
        mean, whole = results.auto_views(agent, crowds), results.next_whole(agent, crowds)
        sides = side(agent, "auto", crowds), side(max_azim_beside(agent), whole, crowds)
        name = f"{agent.name} auto / max_azim, monocular"
        yield Comparison(name, crowds, f"{mean:.2f} / {whole}", *sides, "hip_aligned_mm")
    for agent in lineup.agents("filter"):
        for views in _FEW_VIEWS if ACTOR in lineup.methods else ():
            yield at(views, f"{agent.name}, filter / actor, pairwise", agent, ACTOR)
        for views in _FEW_VIEWS:
            yield at(views, f"{agent.name} / greedy, filter", agent, GREEDY)
        mean = results.auto_views(agent, "all")
        for fixed in (agent, GREEDY):
            sides = side(agent, "auto", "all"), partial(_interpolated, results, fixed, mean)
            yield Comparison(f"{agent.name} auto / {fixed.name} fixed, filter", "all", f"{mean:.2f}", *sides)


def _interpolated(results: Results, method: Method, views: float, measure: str) -> Samples:
    """What a mix of the two nearest fixed counts gives, which takes so many `views` on average."""
    below, above = (results.samples(method, side(views), "all", measure) for side in (math.floor, math.ceil))
    return Samples(below.values + views % 1 * (above.values - below.values), below.weights)
