import csv
import io
import re
from datetime import timedelta

import pytest
from django.conf import settings
from django.template import Context, Template
from hypothesis import given
from hypothesis import strategies as st

from zolva_base.charts import Marker, Series, bar_chart, line_chart
from zolva_base.ratelimit import RateLimiter
from zolva_base.spreadsheet import csv_response


def draw(source, **context):
    return Template(source).render(Context(context))


def test_a_spreadsheet_gets_text_where_a_customer_typed_a_formula():
    cells = ["=1+1", " @SUM(A1)", "\t-2", "+91 98", 'a",=1', "नमस्ते", -5, None]
    content = csv_response("r.csv", ["=h"], [cells]).content.decode("utf-8-sig")
    assert list(csv.reader(io.StringIO(content))) == [
        ["'=h"],
        ["'=1+1", "' @SUM(A1)", "'\t-2", "'+91 98", 'a",=1', "नमस्ते", "-5", ""],
    ]


@pytest.mark.parametrize(
    ("text", "words", "address"),
    [
        ("![Map](https://bank.example/m.png)", "Map", "https://bank.example/m.png"),
        ("![](https://bank.example/m.png)", "Image", "https://bank.example/m.png"),
        ("[![Map](https://bank.example/m.png)](https://bank.example/)", "Map", "https://bank.example/"),
        (
            "![<b> ![x](https://bank.example/x.png)](m.png)",
            "&lt;b&gt; ![x](https://bank.example/x.png)",
            None,
        ),
    ],
)
def test_an_articles_image_is_a_link_and_is_never_fetched(text, words, address):
    link = f'<a href="{address}" target="_blank" rel="noopener noreferrer">{words}</a>'
    assert draw("{{ t|article_markdown }}", t=text).strip() == f"<p>{link if address else words}</p>"


def test_markdown_keeps_emphasis_and_drops_html_images_and_script_links():
    html = draw("{{ t|markdown }}", t="**a** <b>b</b> ![c](http://127.0.0.1/c.png) [d](javascript:void(0))")
    assert "<strong>a</strong>" in html
    assert not re.search(r'<b>|<img|href="javascript', html)


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("percent", 0.9999, "99.9%"),
        ("percent", 1, "100%"),
        ("percent", 0.00001, "&lt;0.1%"),
        ("percent", None, "–"),
        ("duration", timedelta(minutes=125), "2 h 5 min"),
        ("duration", 0.25, "250 ms"),
        ("actor", "key:<b>", "&lt;b&gt; (API key)"),
        ("pretty_json", "<é>", "&quot;&lt;é&gt;&quot;"),
    ],
)
def test_values_are_shown_in_words_and_as_text(name, value, shown):
    assert draw(f"{{{{ value|{name} }}}}", value=value) == shown


def test_a_chart_has_axes_markers_gaps_and_a_table():
    chart = line_chart(
        "Rate", "abcde", [Series("<s>", [0.5, 1, None, 0, 0.25])], percent=True, markers=[Marker(1, "R2")]
    )
    html = draw("{% chart c %}", c=chart)
    assert re.findall('points="(.+?)"', html) == ["10.00,50.00 30.00,0.00", "70.00,100.00 90.00,75.00"]
    assert [tick["label"] for tick in chart.y_ticks] == ["0%", "20%", "40%", "60%", "80%", "100%"]
    assert '<th scope="row">b</th><td class="num">100%</td><td>R2</td>' in html
    assert "<s>" not in html


@given(st.lists(st.none() | st.integers(0, 10**9) | st.floats(0, 1e6), max_size=30))
def test_whatever_the_values_bars_stay_inside_the_plot(values):
    chart = bar_chart("T", range(len(values)), [Series("s", values)])
    assert chart.empty == all(value is None for value in values)
    assert 2 <= len(chart.y_ticks) <= 6
    assert all(0 <= float(bar[side][:-1]) <= 100 for bar in chart.series[0]["bars"] for side in ("x", "y"))


def test_a_limiter_refills_with_time_and_only_up_to_its_burst():
    now = [0]
    limiter = RateLimiter(0.1, 2, clock=lambda: now[0])
    assert [limiter.wait("a") for _ in range(3)] == [0, 0, 10]
    now[0] = 1000
    assert [limiter.wait("a") for _ in range(3)] == [0, 0, 10]


def luminance(colour):
    parts = [int(colour[i : i + 2], 16) / 255 for i in (0, 2, 4)]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts]
    return sum(weight * c for weight, c in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_colours_have_the_contrast_that_wcag_aa_asks(theme):
    css = (settings.STATICFILES_DIRS[0] / "css/tokens.css").read_text()
    colours = dict(re.findall(r"--([\w-]+): #(\w{6})", css if theme == "dark" else css.split("@media")[0]))
    tones = ["accent", "success", "warning", "danger", "info"]
    surfaces = ["bg", "surface", "surface-2", *(f"{tone}-bg" for tone in tones)]
    pairs = [(ink, surface, 4.5) for ink in ("text", "muted", *tones) for surface in surfaces]
    pairs += [("on-solid", "accent-solid", 4.5), ("on-solid", "danger-solid", 4.5)]
    pairs += [
        (line, "surface", 3) for line in ("border-input", "series-1", "series-2", "series-3", "series-4")
    ]
    for ink, surface, least in pairs:
        dark, light = sorted(luminance(colours[name]) + 0.05 for name in (ink, surface))
        assert light / dark >= least, (ink, surface)
