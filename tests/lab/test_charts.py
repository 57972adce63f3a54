import re
from xml.etree import ElementTree

import pytest

from musiclink.lab.charts import Axis, bars, heat_map, lines, scatter, styles_for

PLAIN = Axis("")


def text_of(chart):
    return [each.text for each in ElementTree.fromstring(chart).findall(".//{*}text")]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [0.5, 0, None, float("nan")])
def test_names_stay_text_and_what_cannot_be_shown_is_left_out(value):
    name, axis = '_$"><script>桜$', Axis("<x>", log=True)
    styles = styles_for([name])
    for chart in (
        lines("<b>", {name: [(value, value)]}, axis, axis, styles),
        scatter("<b>", {name: (value, value)}, axis, axis, styles),
        bars("<b>", [name], {"F1": [value]}, PLAIN),
        heat_map("<b>", [name], [name], [[value]], Axis("", 0, 1)),
    ):
        assert name in text_of(chart)
        assert not any(text in chart for text in ("<script>", "<x>", "<b>", "nan"))


def test_a_name_keeps_its_colour_whoever_else_is_in_the_chart():
    styles = styles_for(f"model {number}" for number in range(16))
    colours = {style["color"] for style in styles.values()}
    assert len(colours) == 16
    for chart in (
        lines("", {"model 3": [(0, 0), (1, 1)]}, PLAIN, PLAIN, styles),
        scatter("", {"model 3": (1, 1)}, PLAIN, PLAIN, styles),
    ):
        assert set(re.findall("#[0-9a-f]{6}", chart)) & colours - {"#000000"} == {styles["model 3"]["color"]}


def test_a_heat_map_has_a_key_and_embeds_no_picture():
    chart = heat_map("", ["a"], ["b"], [[0.25]], Axis("Correlation", -1, 1))
    assert {"0.25", "Correlation"} <= set(text_of(chart))
    assert "<image" not in chart
