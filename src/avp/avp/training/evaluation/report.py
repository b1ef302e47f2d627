"""What every evaluation gives: rows for programs, and tables and plots for people."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from avp.files import atomic_path
from avp.training.evaluation.plots import Panel, write_plot
from avp.training.evaluation.statistics import Mean, Over


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def markdown(self) -> str:
        """With its columns lined up, so that it reads as well in a terminal."""
        lines = [[cell.replace("|", "\\|") for cell in line] for line in (self.header, *self.rows)]
        widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        body = "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
        return f"## {self.title}\n\n{self.caption}\n\n{body}"


@dataclass(frozen=True)
class Report:
    name: str  # of its files
    about: Sequence[str]  # sentences on the data; the first goes on every plot too
    summary: Mapping[str, Any]  # for JSON
    tables: Sequence[Table]
    plots: Mapping[str, Sequence[Panel]] = field(default_factory=dict)
    bars: Over = "seeds"  # what the plots' standard errors are over

    def markdown(self) -> str:
        return "\n\n".join(["\n".join(self.about), *(table.markdown() for table in self.tables)])

    def write(self, folder: Path) -> list[Path]:
        paths = [folder / f"{self.name}.md"]
        with atomic_path(paths[0]) as partial:
            partial.write_text(self.markdown() + "\n", encoding="utf-8")
        for name, panels in self.plots.items():
            paths.append(folder / f"{self.name}_{name}.png")
            write_plot(paths[-1], self.about[0], panels, self.bars)
        return paths


def cell(mean: Mean, digits: int = 1, over: Over = "seeds") -> str:
    """The value and its standard error over seeds or scenes, if there are several."""
    spread = mean.standard_error(over)
    error = "" if math.isnan(spread) else f" ±{spread:.{digits}f}"
    return f"{mean.value:.{digits}f}{error}"


def fields(name: str, mean: Mean) -> dict[str, float]:
    """For a row of JSON."""
    return {name: mean.value, f"{name}_se_seeds": mean.se_seeds, f"{name}_se_scenes": mean.se_scenes}
