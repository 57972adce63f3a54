"""What every chart stands on: escaped SVG elements, axes and their scales."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from markupsafe import Markup

WIDTH, HEIGHT = 520, 330
LEFT, TOP, RIGHT, BOTTOM = 62, 32, WIDTH - 26, HEIGHT - 44
LETTER = 7.2  # about the width of one


@dataclass(frozen=True)
class Axis:
    """An end that is not given follows the data, and ticks that are not given are round numbers."""

    label: str
    low: float | None = None
    high: float | None = None
    log: bool = False
    ticks: Sequence[float] | None = None

    def can_show(self, value: float | None) -> bool:
        return value is not None and math.isfinite(value) and (value > 0 or not self.log)


@dataclass(frozen=True)
class Scale:
    axis: Axis
    low: float
    high: float
    ticks: Sequence[float]

    @classmethod
    def over(cls, values: Iterable[float], axis: Axis) -> "Scale":
        known = [value for value in (*values, axis.low, axis.high) if value is not None] or [1.0]
        least, most = min(known) if axis.low is None else axis.low, max(known) if axis.high is None else axis.high
        if axis.log:
            first = math.floor(math.log10(least))
            ticks = [10.0**power for power in range(first, max(math.ceil(math.log10(most)), first + 1) + 1)]
        else:
            rough = (most - least or abs(most) or 1) / 6
            unit = 10 ** math.floor(math.log10(rough))
            step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= rough * 0.999)
            first = math.floor(least / step + 1e-9)
            ticks = [round(at * step, 12) for at in range(first, max(math.ceil(most / step - 1e-9), first + 1) + 1)]
        low = ticks[0] if axis.low is None else axis.low
        high = ticks[-1] if axis.high is None or axis.high <= low else axis.high
        return cls(axis, low, high, [at for at in (ticks if axis.ticks is None else axis.ticks) if low <= at <= high])

    def share(self, value: float) -> float:
        if self.axis.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Canvas:
    x: Scale
    y: Scale

    @classmethod
    def around(cls, points: Sequence[tuple[float, float]], x: Axis, y: Axis) -> "Canvas":
        return cls(Scale.over((a for a, _ in points), x), Scale.over((b for _, b in points), y))

    def place(self, x: float, y: float) -> tuple[float, float]:
        return LEFT + (RIGHT - LEFT) * self.x.share(x), BOTTOM - (BOTTOM - TOP) * self.y.share(y)

    def axes(self) -> list[Markup]:
        marks = [
            text(self.x.axis.label, (LEFT + RIGHT) / 2, HEIGHT - 10, "middle"),
            text(self.y.axis.label, 13, (TOP + BOTTOM) / 2, "middle", turn=-90),
        ]
        grid = f"M{LEFT} {TOP}V{BOTTOM}H{RIGHT}"
        for tick in self.x.ticks:
            a, _ = self.place(tick, self.y.low)
            marks.append(text(_numeral(tick), a, BOTTOM + 16, "middle"))
            grid += f"M{a:.1f} {TOP}V{BOTTOM}"
        for tick in self.y.ticks:
            _, b = self.place(self.x.low, tick)
            marks.append(text(_numeral(tick), LEFT - 6, b + 4, "end"))
            grid += f"M{LEFT} {b:.1f}H{RIGHT}"
        return [*marks, element("path", d=grid, stroke="currentColor", fill="none", opacity=0.18)]

    def clipped(self, marks: Iterable[Markup]) -> Markup:
        """An inner picture cuts off what leaves it, and needs no id that another chart of the page might have."""
        box = {"x": LEFT - 3, "y": TOP - 3, "width": RIGHT - LEFT + 6, "height": BOTTOM - TOP + 6}
        return element("svg", Markup("\n").join(marks), viewBox=" ".join(map(str, box.values())), **box)


def element(tag: str, content: str = "", /, **attributes: object) -> Markup:
    written = (
        Markup(' {}="{}"').format(name.replace("_", "-"), round(value, 2) if isinstance(value, float) else value)
        for name, value in attributes.items()
    )
    return Markup("<{0}{1}>{2}</{0}>").format(tag, Markup().join(written), content)


def text(words: str, x: float, y: float, anchor: str = "start", turn: int = 0) -> Markup:
    turned = {"transform": f"rotate({turn} {x:.1f} {y:.1f})"} if turn else {}
    return element("text", words, x=x, y=y, text_anchor=anchor, **turned)


def _numeral(value: float) -> str:
    return f"{value:z,.12f}".rstrip("0").rstrip(".")


def picture(title: str, marks: Iterable[Markup], height: float, width: float = WIDTH) -> Markup:
    heading = element("text", title, x=2, y=16, font_size=14, font_weight=600)
    return element(
        "svg",
        Markup("\n").join([heading, *marks]),
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {width:.0f} {height:.0f}",
        role="img",
        aria_label=title,
        fill="currentColor",
        style=f"width: 100%; max-width: {1.3 * width:.0f}px; font: 12px system-ui, sans-serif",
    )
