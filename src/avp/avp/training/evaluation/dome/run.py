"""The whole evaluation, from scenes to its report."""

from collections.abc import Sequence

from avp.training.evaluation.dome.comparisons import comparison_table, comparisons
from avp.training.evaluation.dome.lineup import line_up
from avp.training.evaluation.dome.results import Results
from avp.training.evaluation.dome.scenes import SceneSet
from avp.training.evaluation.dome.tables import plots, tables
from avp.training.evaluation.dome.trials import Trial, run_trials
from avp.training.evaluation.report import Report
from avp.training.prepare.work import Progress
from avp.viewpoint.policy_file import PolicyFile


def evaluate_dome(
    data: SceneSet, seeds: int, chosen_tables: Sequence[str], added: dict[str, PolicyFile], progress: Progress
) -> Report:
    scenes, results = data.scenes, Results(data.scenes)
    with progress("Loading the policies", None):
        lineup = line_up(chosen_tables, added, scenes)

    def run(description: str, trials: Sequence[Trial]) -> None:
        if trials:
            with progress(description, len(trials) * len(scenes)) as advance:
                results.trials |= run_trials(trials, scenes, lineup.policies, seeds, advance)

    run("Evaluating", lineup.first_trials())
    run("Evaluating at the numbers of views that auto took", lineup.later_trials(results))

    kind = " and ".join(sorted({"simulated" if scene.description.simulated else "real" for scene in scenes}))
    sizes = {people: int(chosen.sum()) for people, chosen in results.groups.items()}
    about = [
        f"{kind.capitalize()} scenes: {len(scenes)}, {data.source}.",
        f"Scenes with several people: {sizes.get('multi', 0)}. With one: {sizes.get('single', 0)}.",
        f"Seeds: {seeds}. Each draws a first camera for all methods. The oracle of all people has one.",
    ]
    ratios = list(comparisons(lineup, results))
    summary = {
        "data": kind,
        "source": data.source,
        "scenes": len(scenes),
        "seeds": seeds,
        "rows": results.rows(),
        "comparisons": [each.row() for each in ratios],
    }
    shown = [*tables(lineup, results), *([comparison_table(ratios)] if ratios else [])]
    return Report("dome", about, summary, shown, plots(lineup, results))
