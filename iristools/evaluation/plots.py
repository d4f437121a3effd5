"""DET curves, histograms and CMC curves of several evaluations side by side."""

from collections.abc import Callable, Mapping
from statistics import NormalDist
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from iristools.errors import IrisError
from iristools.evaluation.evaluate import Evaluation

PERCENTS = np.array([0.001, 0.01, 0.1, 0.5, 2, 5, 10, 20, 40, 60])
deviate = np.vectorize(NormalDist().inv_cdf, otypes=[float])


def plot(kind: str, evaluations: Mapping[str, Any]) -> Figure:
    """Of each name's Evaluation; for the kind "edc", of its curve as `Discarding` gives it."""
    matplotlib.rcParams["svg.hashsalt"] = "iristools"  # the same figure gives the same bytes
    figure = Figure((6.4, 5.2), layout="constrained")
    axes = figure.subplots()
    for index, (name, evaluation) in enumerate(evaluations.items()):
        # The space keeps matplotlib from hiding a name that starts with an underscore.
        PLOTS[kind](axes, " " + name.replace("$", r"\$"), evaluation, f"C{index}")
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")
    return figure


def _det(axes: Axes, name: str, evaluation: Evaluation, colour: str) -> None:
    curve = evaluation.curve
    at = curve.points(1000)
    rates = curve.false_matches[at] / curve.impostor, curve.false_non_matches[at] / curve.genuine
    x, y = (deviate(np.clip(rate, 1.05e-5, 1 - 1e-6)) for rate in rates)  # no errors: along the axis
    axes.plot(x, y, color=colour, drawstyle="steps-post", label=f"{name}: EER {evaluation.eer:.2%}")
    ticks, labels = deviate(PERCENTS / 100), [f"{percent:g}" for percent in PERCENTS]
    axes.plot(ticks, ticks, ":", color="0.7", linewidth=0.8)
    axes.set(xticks=ticks, yticks=ticks, xticklabels=labels, yticklabels=labels)
    axes.set(xlim=ticks[[0, -1]], ylim=ticks[[0, -1]])
    axes.set(xlabel="False match rate (%)", ylabel="False non-match rate (%)")


def _histogram(axes: Axes, name: str, evaluation: Evaluation, colour: str) -> None:
    edges = np.histogram_bin_edges(evaluation.curve.thresholds[[0, -1]], 80)
    for kind, scores in (("genuine", evaluation.genuine), ("impostor", evaluation.impostor)):
        values, counts = scores.counts()
        shares = np.histogram(values, edges, weights=counts)[0] / scores.total
        filled = kind == "impostor"
        axes.stairs(
            100 * shares,
            edges,
            color=colour,
            fill=filled,
            alpha=0.35 if filled else 1,
            label=f"{name}: {kind}",
        )
    axes.set(xlabel="Distance", ylabel="Pairs (%)")


def _cmc(axes: Axes, name: str, evaluation: Evaluation, colour: str) -> None:
    if evaluation.cmc is None:
        raise IrisError(f"{name.strip()}: these scores do not name their probes, so they have no CMC")
    axes.plot(range(1, len(evaluation.cmc) + 1), 100 * np.array(evaluation.cmc), ".-", color=colour, label=name)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Rank", ylabel="Probes identified (%)")


def _edc(axes: Axes, name: str, curve: Mapping[str, list[float]], colour: str) -> None:
    discarded, fnmr = (100 * np.array(curve[column]) for column in ("discarded", "fnmr"))
    axes.plot(discarded, fnmr, color=colour, drawstyle="steps-post", label=name)
    axes.set(xlabel="Samples discarded (%)", ylabel="False non-match rate (%)")


PLOTS: dict[str, Callable[[Axes, str, Any, str], None]] = {
    "det": _det,
    "histogram": _histogram,
    "cmc": _cmc,
    "edc": _edc,
}
