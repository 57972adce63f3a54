"""Small charts as SVG, to stand inside a page or in a file of their own. All text is escaped.

Each chart is `Markup`, which a template takes as it is. Its lettering has the colour of the text around it.
"""

import math
from collections.abc import Mapping, Sequence

from markupsafe import Markup

from musiclink.lab.canvas import HEIGHT, LETTER, WIDTH, Axis, Canvas, element, picture, text

__all__ = ["Axis", "bars", "heat_map", "lines", "scatter"]

Point = tuple[float, float]
# The palette of Okabe and Ito (2008), which colour-blind readers can tell apart. Grey stands for its yellow and black.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#888888")
DASHES = ("none", "7 3", "2 3")


def lines(title: str, series: Mapping[str, Sequence[Point]], x: Axis, y: Axis, *, dots: bool = False) -> Markup:
    """A line for each name. Points that an axis cannot show are left out; a line that leaves the axes is cut."""
    shown = {name: [(a, b) for a, b in points if x.can_show(a) and y.can_show(b)] for name, points in series.items()}
    canvas = Canvas.around([point for points in shown.values() for point in points], x, y)
    marks, keys = [], {}
    for at, (name, points) in enumerate(shown.items()):
        colour, places = COLOURS[at % len(COLOURS)], [canvas.place(*point) for point in points]
        pen = {"stroke": colour, "stroke_width": 2, "stroke_dasharray": DASHES[at // len(COLOURS) % len(DASHES)]}
        path = " ".join(f"{a:.1f},{b:.1f}" for a, b in _thinned(places))
        marks.append(element("polyline", element("title", name), points=path, fill="none", **pen))
        marks += [element("circle", cx=a, cy=b, r=3, fill=colour) for a, b in places if dots or len(places) == 1]
        keys[name] = element("path", d="M0 -4h18", **pen)
    return _with_legend(title, [*canvas.axes(), canvas.clipped(marks)], keys)


def scatter(title: str, points: Mapping[str, Point], x: Axis, y: Axis) -> Markup:
    """A dot for each name, with the name beside it."""
    shown = {name: (a, b) for name, (a, b) in points.items() if x.can_show(a) and y.can_show(b)}
    canvas = Canvas.around(list(shown.values()), x, y)
    marks: list[Markup] = []
    # Where a name must not stand: on a dot, or on another name.
    written = [(a - 4, a + 4, b + 4) for a, b in (canvas.place(*point) for point in shown.values())]
    for name, point in sorted(shown.items(), key=lambda item: -item[1][1]):
        a, b = canvas.place(*point)
        width, line = LETTER * len(name), b + 4
        start = a + 8 if a + 8 + width < WIDTH else a - 8 - width
        while any(start < stop and left < start + width and abs(line - other) < 12 for left, stop, other in written):
            line += 4
        written.append((start, start + width, line))
        end, anchor = (a + 8, "start") if start > a else (a - 8, "end")
        marks += [
            element("line", x1=a, y1=b, x2=end, y2=line - 4, stroke=COLOURS[0], opacity=0.5),
            element("circle", element("title", name), cx=a, cy=b, r=4, fill=COLOURS[0]),
            text(name, end, line, anchor),
        ]
    return picture(title, [*canvas.axes(), *marks], max([HEIGHT, *(line + 6 for _, _, line in written)]))


def bars(title: str, groups: Sequence[str], series: Mapping[str, Sequence[float | None]], y: Axis) -> Markup:
    """Each series has a value, or None, for each group. On a plain scale, bars rise from 0 unless `y` says not."""
    heights = [(0.0, value) for row in series.values() for value in row if value is not None and y.can_show(value)]
    floor = [] if y.log or y.low is not None else [(0.0, 0.0)]
    canvas = Canvas.around([*heights, *floor], Axis("", 0, max(len(groups), 1), ticks=()), y)
    marks, keys, share = [], {}, 0.8 / max(len(series), 1)
    for at, (name, values) in enumerate(series.items()):
        paint = {"fill": COLOURS[at % len(COLOURS)], "opacity": 1 / (1 + at // len(COLOURS))}
        keys[name] = element("rect", x=6, y=-10, width=11, height=11, **paint)
        for group, value in enumerate(values):
            if value is not None and y.can_show(value):
                start = group + 0.1 + at * share
                (left, top), (right, bottom) = canvas.place(start, value), canvas.place(start + share, canvas.y.low)
                hint = element("title", f"{name}, {groups[group]}: {value:.4g}")
                size = {"width": 0.92 * (right - left), "height": max(bottom - top, 0)}
                marks.append(element("rect", hint, x=left, y=top, **size, **paint))
    longest = LETTER * max(map(len, groups), default=0)
    slanted = longest * len(groups) > 0.85 * WIDTH
    places = [canvas.place(group + 0.5, canvas.y.low) for group in range(len(groups))]
    names = [
        text(name, a, b + 15, "end" if slanted else "middle", turn=-35 * slanted)
        for name, (a, b) in zip(groups, places, strict=True)
    ]
    below = max(0.6 * longest - 20, 0) if slanted else -15
    return _with_legend(title, [*canvas.axes(), canvas.clipped(marks), *names], keys, HEIGHT + below)


def heat_map(
    title: str, rows: Sequence[str], columns: Sequence[str], values: Sequence[Sequence[float | None]], decimals: int = 2
) -> Markup:
    """A cell for each row and column, with its value written in it: the higher, the stronger the colour."""
    known = [value for row in values for value in row if value is not None and math.isfinite(value)]
    low, high = min(known, default=0), max(known, default=0)
    left, longest = (LETTER * max(map(len, names), default=0) for names in (rows, columns))
    width, height = max((WIDTH - left - 12) / max(len(columns), 1), 36), 22
    left, slanted = left + 8, longest > width
    top = 48 + 0.7 * longest * slanted
    marks = [
        text(name, left + 8 + (at + 0.5) * width, top - 6, "start" if slanted else "middle", turn=-45 * slanted)
        for at, name in enumerate(columns)
    ]
    for row, (name, cells) in enumerate(zip(rows, values, strict=True)):
        b = top + row * height
        marks.append(text(name, left + 2, b + 15, "end"))
        for column, value in enumerate(cells):
            a = left + 8 + column * width
            if value is not None and math.isfinite(value):
                strength = 0.05 + 0.6 * (value - low) / (high - low or 1)
                size = {"width": width - 1, "height": height - 1}
                marks.append(element("rect", x=a, y=b, **size, fill=COLOURS[0], opacity=strength))
                marks.append(text(f"{value:.{decimals}f}", a + width / 2, b + 15, "middle"))
    full = left + 12 + width * len(columns) + 0.7 * longest * slanted
    return picture(title, marks, top + height * len(rows) + 6, full)


def _thinned(places: list[Point]) -> list[Point]:
    """Without the steps too small to see, of which a curve may have thousands."""
    kept = places[:1]
    for place in places[1:-1]:
        if math.dist(place, kept[-1]) >= 2:
            kept.append(place)
    return kept + places[1:][-1:]


def _with_legend(title: str, marks: list[Markup], keys: Mapping[str, Markup], top: float = HEIGHT) -> Markup:
    a, b = 12.0, top + 14
    for name, key in keys.items():
        width = 38 + LETTER * len(name)
        if a > 12 and a + width > WIDTH:
            a, b = 12, b + 17
        marks.append(element("g", key + text(name, 23, 0), transform=f"translate({a:.0f} {b:.0f})"))
        a += width
    return picture(title, marks, b + 8)
