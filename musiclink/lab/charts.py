"""The reports' charts, drawn by matplotlib as SVG that can stand inside a page or in a file of its own.

They are narrow, so that their text is still readable on a phone.
"""

import io
import re
import textwrap
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from markupsafe import Markup, escape

from musiclink.core.extras import needing

with needing("study"):
    import matplotlib
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullFormatter

Point = tuple[float, float]
Styles = Mapping[str, Mapping[str, Any]]
# From the palettes for colour-blind readers of Okabe and Ito, and of Paul Tol.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#000000", "#999933"),
    *("#882255", "#44aa99", "#888888", "#aa4499", "#332288", "#117733", "#cc6677", "#ddcc77"),
)
MARKERS, DASHES = "os^Dv<>PXph*d", ("-", "--", "-.")
# Sizes are in points, each of which is a pixel of the SVG.
POINTS_PER_INCH, PLOT_WIDTH, PLOT_HEIGHT, ROW_HEIGHT, CELL_WIDTH = 72, 310, 220, 22, 36
LONGEST_NAME_IN_TWO_COLUMNS = 18
# From 50 on, matplotlib embeds a heat map's key as a picture, which the page's security policy would block.
SHADES = 20
SETTINGS: Any = {
    "font.size": 12,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e2e2e2",
    "legend.frameon": False,
    "svg.fonttype": "none",  # the reader's fonts have the letters of more scripts than matplotlib's
    "text.parse_math": False,  # a name may hold dollar signs
}


@dataclass(frozen=True)
class Axis:
    """An end that is not given follows the data."""

    label: str
    low: float | None = None
    high: float | None = None
    log: bool = False

    def shown(self, values: Iterable[float | None]) -> np.ndarray:
        """NaN, which is not drawn, for what the axis has no place for."""
        numbers = np.array(list(values), float)
        return np.where(np.isfinite(numbers) & ((numbers > 0) | (not self.log)), numbers, np.nan)


def styles_for(names: Iterable[str]) -> Styles:
    """Made once for a report, so that a name has the same colour and marker in all its charts."""
    looks = zip(dict.fromkeys(names), cycle(COLOURS), cycle(MARKERS), cycle(DASHES))
    return {name: {"color": colour, "marker": marker, "linestyle": dash} for name, colour, marker, dash in looks}


@matplotlib.rc_context(SETTINGS)
def lines(
    title: str, series: Mapping[str, Sequence[Point]], x: Axis, y: Axis, styles: Styles, *, dots: bool = False
) -> Markup:
    """A line for each name. A line without `dots` is cut where it leaves the axes."""
    plot, keys = _plot(PLOT_WIDTH, PLOT_HEIGHT), {}
    for name, points in series.items():
        style = {**styles[name]} | ({"clip_on": False} if dots else {"marker": "" if len(points) > 1 else "o"})
        (keys[name],) = plot.plot(x.shown(a for a, _ in points), y.shown(b for _, b in points), **style)
    for axis, line, set_scale, set_ends in (
        (x, plot.xaxis, plot.set_xscale, plot.set_xlim),
        (y, plot.yaxis, plot.set_yscale, plot.set_ylim),
    ):
        line.set_label_text(axis.label)
        # A logarithmic axis needs a value to start from.
        if axis.log and np.isfinite(line.get_minpos()):
            set_scale("log")
            line.set_minor_formatter(NullFormatter())
            # Out to whole powers of ten, as only those are labelled.
            low, high = np.log10([line.get_minpos(), line.get_data_interval()[1]])
            set_ends(10 ** np.floor(low - 0.02), 10 ** np.ceil(high + 0.02))
        line.set_major_formatter(lambda value, _: f"{value:z,.10f}".rstrip("0").rstrip("."))
        set_ends(axis.low, axis.high)
    plot.grid()
    return _svg(title, plot, keys)


def scatter(title: str, points: Mapping[str, Point], x: Axis, y: Axis, styles: Styles) -> Markup:
    """The names stand in a key: beside crowded dots they would be taken for their neighbours'."""
    as_dots = {name: {**styles[name], "linestyle": "", "markersize": 8, "alpha": 0.8} for name in points}
    return lines(title, {name: [point] for name, point in points.items()}, x, y, as_dots, dots=True)


@matplotlib.rc_context(SETTINGS)
def bars(title: str, names: Sequence[str], series: Mapping[str, Sequence[float | None]], x: Axis) -> Markup:
    """For each name, a bar from each series. They are in greys, since colours stand for names."""
    plot, keys, thickness = _plot(0.62 * PLOT_WIDTH, 1.5 * ROW_HEIGHT * len(names)), {}, 0.8 / len(series)
    for number, (label, values) in enumerate(series.items()):
        places, grey = np.arange(len(names)) - 0.4 + number * thickness, str(0.75 - 0.9 * number / len(series))
        keys[label] = plot.barh(places, x.shown(values), thickness, align="edge", color=grey)[0]
    plot.set_yticks(range(len(names)), [textwrap.fill(name, 21) for name in names])
    plot.set(xlabel=x.label, xlim=(x.low, x.high), ylim=(len(names) - 0.5, -0.5))
    plot.grid(axis="x")
    return _svg(title, plot, keys)


@matplotlib.rc_context(SETTINGS)
def heat_map(
    title: str,
    rows: Sequence[str],
    columns: Sequence[str],
    values: Sequence[Sequence[float | None]],
    scale: Axis,
    decimals: int = 2,
) -> Markup:
    """A cell for each row and column, with its value written in it. The colour is strongest at `scale.high`."""
    cells = np.array([scale.shown(row) for row in values])
    width, height = max((CELL_WIDTH + 4 * decimals) * len(columns), 0.6 * PLOT_WIDTH), ROW_HEIGHT * len(rows)
    plot, (least, most) = _plot(width, height), sorted([scale.low or 0, scale.high or 0])
    colours = matplotlib.colormaps["Blues" if most == scale.high else "Blues_r"].resampled(SHADES)
    mesh = plot.pcolormesh(cells, cmap=colours, vmin=least, vmax=most, edgecolors="white", linewidth=0.5)
    for (row, column), value in np.ndenumerate(cells):
        if not np.isnan(value):
            ink = "white" if sum(mesh.cmap(mesh.norm(value))[:3]) < 1.5 else "black"
            plot.text(column + 0.5, row + 0.5, f"{value:z.{decimals}f}", color=ink, ha="center", va="center")
    plot.set_xticks(np.arange(len(columns)) + 0.5, columns)
    plot.set_yticks(np.arange(len(rows)) + 0.5, rows)
    plot.tick_params(length=0, labeltop=True, labelbottom=False)
    if max(map(len, columns)) > 4:
        for label in plot.get_xticklabels():
            label.set(rotation=45, ha="left", rotation_mode="anchor")
    plot.set(ylim=(len(rows), 0), frame_on=False)
    strip = plot.inset_axes((0, -22 / height, 1, 10 / height))
    plot.figure.colorbar(mesh, cax=strip, orientation="horizontal", label=scale.label)
    return _svg(title, plot, {})


def _plot(width: float, height: float) -> Axes:
    """The plotting area alone has this size. Saving grows the picture around its lettering."""
    return Figure((width / POINTS_PER_INCH, height / POINTS_PER_INCH), POINTS_PER_INCH).add_axes((0, 0, 1, 1))


def _svg(title: str, plot: Axes, keys: Mapping[str, Artist]) -> Markup:
    figure = plot.get_figure(root=True)
    assert figure
    with warnings.catch_warnings(), matplotlib.rc_context({"svg.hashsalt": title}):
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        drawn = figure.get_tightbbox().transformed(figure.dpi_scale_trans + figure.transFigure.inverted())
        figure.text(drawn.x0, drawn.y1, textwrap.fill(title, 44) + "\n", size=13, weight="bold", linespacing=1.1)
        if keys:
            names = [textwrap.fill(name, 44) for name in keys]
            columns = 2 if max(map(len, names)) <= LONGEST_NAME_IN_TWO_COLUMNS else 1
            place: Any = {"loc": "upper left", "bbox_to_anchor": (drawn.x0, drawn.y0), "labelspacing": 0.25}
            figure.legend(list(keys.values()), names, ncols=columns, **place)
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(file := io.StringIO(), format="svg", bbox_inches="tight", metadata=no_metadata)
    svg = file.getvalue()
    width = float(re.findall(r'<svg [^>]*?width="([\d.]+)', svg)[0])
    opening = f'<svg role="img" aria-label="{escape(title)}" style="--width: {width:.0f}px" '
    # The groups' ids would repeat from chart to chart in a page. Indents and long decimals only add to the size.
    unwanted = r'(?<=<g) id="[^"]*"|(?<=\.\d\d)\d+| ?\n'
    body = re.sub(r" *(<[^>]*>)", lambda tag: re.sub(unwanted, "", tag[1]), svg.partition("<svg ")[2])
    return Markup(opening + body)
