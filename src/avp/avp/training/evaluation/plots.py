"""A measure against an effort, such as error against views, for several methods."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from avp.files import atomic_path
from avp.training.evaluation.statistics import Mean, Over

_PANEL_INCHES = 4.8
_IN_EVERY_PLOT = ("random", "max_azim", "oracle")  # they get the first colours, and so the same ones
_LOG_FROM = 3.0  # the ratio of the highest to the lowest value from which a linear axis would hide the best


@dataclass(frozen=True)
class Curve:
    method: str
    points: Sequence[tuple[float, Mean]]
    own_choice: tuple[float, Mean] | None = None  # where the method settles the effort itself
    dashed: bool = False  # for a bound, such as an oracle


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    curves: Sequence[Curve]


def write_plot(path: Path, title: str, panels: Sequence[Panel], over: Over) -> None:
    """Side by side. Bars are standard errors."""
    from matplotlib.figure import Figure  # slow to import
    from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, ScalarFormatter

    figure = Figure((_PANEL_INCHES * max(len(panels), 2), _PANEL_INCHES), layout="constrained")
    stars = " Stars: auto." if any(curve.own_choice for panel in panels for curve in panel.curves) else ""
    figure.suptitle(f"{title}\nBars: standard errors over {over}.{stars}", size=9, parse_math=False)
    shown = [curve.method for panel in panels for curve in panel.curves]
    methods = list(dict.fromkeys([*_IN_EVERY_PLOT, *shown] if set(shown) & set(_IN_EVERY_PLOT) else shown))
    for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        handles = []
        for curve in panel.curves:
            colour = f"C{methods.index(curve.method)}"
            points = [(x, y.value, y.standard_error(over)) for x, y in curve.points]
            x, y, bars = np.reshape(points, (-1, 3)).T
            style = "--o" if curve.dashed else "-o"
            handles.append(axes.errorbar(x, y, np.nan_to_num(bars), fmt=style, color=colour, markersize=3))
            if curve.own_choice:
                effort, mean = curve.own_choice
                axes.plot(
                    effort, mean.value, "*", color=colour, markersize=12, markeredgecolor="black", zorder=3
                )
        axes.set(title=panel.title, xlabel=panel.x_label, ylabel=panel.y_label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        lowest, highest = axes.dataLim.intervaly
        if 0 < _LOG_FROM * lowest < highest:
            axes.set_yscale("log")
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 4, 5, 7)))
            axes.yaxis.set_major_formatter(ScalarFormatter())
            axes.yaxis.set_minor_formatter(NullFormatter())
        axes.grid(alpha=0.3)
        for text in axes.legend(handles, [curve.method for curve in panel.curves], fontsize=8).get_texts():
            text.set_parse_math(False)
    with atomic_path(path) as partial:
        figure.savefig(partial, dpi=110)
