"""The charts of `musiclink compare`, by the names of their files."""

from collections.abc import Sequence

from markupsafe import Markup

from musiclink.lab.charts import Axis, Styles, bars, lines, scatter, styles_for
from musiclink.lab.comparison.curves import precision_by_recall, reliability, roc
from musiclink.lab.comparison.figures import Measured, Scoreboard
from musiclink.lab.comparison.run import Comparison
from musiclink.lab.comparison.trials import ENCODER, MAGELLAN, READY, RETRAINED

PAIR_FIGURES = {"Precision": "pair_precision", "Recall": "pair_recall", "F1": "pair_f1"}
PERFECT = "Perfect"


def comparison_charts(comparison: Comparison) -> dict[str, dict[str, Markup]]:
    """Section by section."""
    whole, sample = comparison.whole, comparison.sample
    styles = {**styles_for(each.name for each in sample.entries), PERFECT: {"color": "#aaaaaa", "linestyle": ":"}}
    groups = {
        "stages": ("musiclink", whole, whole.fully_trained(READY, RETRAINED)),
        "magellan": ("Magellan", whole, whole.fully_trained(MAGELLAN)),
        "encoders": ("Encoders", sample, sample.fully_trained(ENCODER)),
    }
    charts: dict[str, dict[str, Markup]] = {"curves": {}, "calibration": {}}
    for key, (name, scoreboard, members) in groups.items():
        if members:
            shown = members if key == "stages" else [scoreboard.fully_trained(READY)[0], *members]
            about = f"{name}, {scoreboard.lines:,} lines"
            charts["curves"][f"roc-{key}"] = _roc(about, shown, styles)
            charts["curves"][f"precision-recall-{key}"] = _precision(about, shown, styles)
            charts["calibration"][f"calibration-{key}"] = _reliability(about, shown, styles)
    charts["pairs"] = {"pair-figures": _bars(sample), "f1-by-time": _by_time(sample, styles)}
    if len(sample.entries) > len(sample.fully_trained()):
        charts["labels"] = {
            f"{name.lower()}-by-labels": _by_labels(sample, name, figure, styles)
            for name, figure in PAIR_FIGURES.items()
        }
    return charts


def _roc(about: str, shown: Sequence[Measured], styles: Styles) -> Markup:
    curves = {each.name: roc(each.pairs) for each in shown}
    rates = Axis("False-positive rate", high=1, log=True), Axis("True-positive rate", 0.5, 1)
    return lines(f"ROC: {about}", curves, *rates, styles)


def _precision(about: str, shown: Sequence[Measured], styles: Styles) -> Markup:
    curves = {each.name: precision_by_recall(each.pairs) for each in shown}
    return lines(f"Precision and recall: {about}", curves, Axis("Recall", 0.5, 1), Axis("Precision", 0.5, 1), styles)


def _reliability(about: str, shown: Sequence[Measured], styles: Styles) -> Markup:
    curves = {each.name: reliability(each.pairs) for each in shown} | {PERFECT: [(0.0, 0.0), (1.0, 1.0)]}
    axes = Axis("Stated probability", 0, 1), Axis("Share that was right", 0, 1)
    return lines(f"Calibration: {about}", curves, *axes, styles, dots=True)


def _bars(scoreboard: Scoreboard) -> Markup:
    shown = scoreboard.fully_trained()
    figures = {name: [float(each.figures[figure][0]) for each in shown] for name, figure in PAIR_FIGURES.items()}
    return bars(f"Pair by pair, {scoreboard.lines:,} lines", [each.name for each in shown], figures, Axis("", 0, 1))


def _by_time(scoreboard: Scoreboard, styles: Styles) -> Markup:
    table = scoreboard.table().filter(label_share=1).drop_nulls("pair_f1")
    points = {name: (time, f1) for name, time, f1 in table.select("contender", "linking_ms_per_line", "pair_f1").rows()}
    time = Axis("Processor milliseconds to link a line", log=True)
    return scatter(f"F1 and time, {scoreboard.lines:,} lines", points, time, Axis("F1"), styles)


def _by_labels(scoreboard: Scoreboard, name: str, figure: str, styles: Styles) -> Markup:
    curves: dict[str, list[tuple[float, float]]] = {}
    for each in sorted(scoreboard.entries, key=lambda each: each.trial.entry.share):
        curves.setdefault(each.name, []).append((100 * each.trial.entry.share, float(each.figures[figure][0])))
    curves = {contender: points for contender, points in curves.items() if len(points) > 1}
    labels = Axis("Percent of the training labels", 0, 100)
    return lines(f"{name} by labels, {scoreboard.lines:,} lines", curves, labels, Axis(name), styles, dots=True)
