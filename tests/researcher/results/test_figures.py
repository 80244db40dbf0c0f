"""Figures that Matplotlib draws: another rendering is not another result, but another curve is."""

from functools import cache

import numpy
import pytest
from PIL import Image, ImageDraw

from tests.researcher.support.result_samples import png, saved, svg

slow = pytest.mark.exhaustive


@cache
def plot(
    form="png",
    bend=0.0,
    unit=1,
    title="r = 0.83",
    font="DejaVu Sans",
    hinting="default",
    crop=None,
    margin=0.05,
):
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context({"font.family": font, "text.hinting": hinting}):
        figure, x = Figure((4, 3)), numpy.linspace(0, 10, 60)
        axes = figure.subplots()
        axes.plot(x, unit * numpy.sin(x) * (1 - bend * (x > 6)), label="treated")
        axes.set(title=title, xticks=[0, 10], yticks=[-unit, unit])
        axes.margins(x=margin)
        axes.legend(loc="lower left")
        return saved(lambda file: figure.savefig(file, format=form, bbox_inches=crop))


@pytest.mark.parametrize(
    ("form", "change", "status"),
    [
        ("png", {"hinting": "no_hinting"}, "same"),
        ("png", {"hinting": "no_hinting", "bend": 0.04}, "different"),
        ("png", {"title": "r = 0.88"}, "different"),
        ("png", {"bend": 0.005}, "unclear"),
        pytest.param("png", {"margin": 0}, "unclear", marks=slow),
        pytest.param("png", {"margin": 0, "bend": 0.1}, "different", marks=slow),
        pytest.param("png", {"crop": "tight"}, "same", marks=slow),
        pytest.param("png", {"unit": 10}, "different", marks=slow),
        pytest.param("png", {"font": "DejaVu Serif"}, "unclear", marks=slow),
        pytest.param("png", {"hinting": "no_hinting", "title": "r = 0.88"}, "unclear", marks=slow),
        pytest.param("jpg", {"hinting": "no_hinting"}, "same", marks=slow),
        pytest.param("jpg", {"bend": 0.04}, "different", marks=slow),
        *(
            pytest.param(form, change, status, marks=slow)
            for form in ("pdf", "svg")
            for change, status in (
                ({"font": "DejaVu Serif"}, "same"),
                ({"font": "DejaVu Serif", "bend": 0.04}, "different"),
                ({"font": "DejaVu Serif", "title": "r = 0.88"}, "different"),
            )
        ),
    ],
    ids=str,
)
@pytest.mark.exhaustive
def test_what_a_change_makes_of_a_figure(compare, form, change, status):
    result = compare(f"f.{form}", plot(form), plot(form, **change))
    assert result.status == status, result.differences


def heat_map(value, dpi):
    from matplotlib.figure import Figure

    cells = numpy.random.default_rng(0).random((8, 8))
    cells[3, 3] = value
    figure = Figure((4, 3), dpi)
    figure.subplots().imshow(cells, vmin=0, vmax=1)
    return saved(lambda file: figure.savefig(file, format="png"))


@pytest.mark.parametrize(("value", "status"), [(0.5, "same"), (0.54, "unclear")])
@pytest.mark.exhaustive
def test_another_resolution_does_not_hide_a_shade(compare, value, status):
    assert compare("f.png", heat_map(0.5, 100), heat_map(value, 150)).status == status


def test_the_difference_is_drawn_where_the_curves_part(compare, store):
    (pair,) = compare("f.png", png(0.5), png(1.0)).pictures
    picture = Image.open(store.path(pair.difference))
    assert (picture.getpixel((255, 135)), picture.getpixel((255, 90))) == (
        (210, 30, 30),
        (20, 90, 220),
    )


def box(corners, size=(400, 300)):
    picture = Image.new("RGB", size, "white")
    ImageDraw.Draw(picture).rectangle(corners, "black")
    return saved(lambda file: picture.save(file, "PNG"))


@pytest.mark.parametrize(
    ("other", "status"),
    [
        (box((200, 140, 360, 260)), "different"),
        (box((40, 46, 120, 260)), "different"),
        (box((200, 140, 360, 260), (420, 300)), "unclear"),
        (box((80, 80, 241, 521), (800, 600)), "same"),
    ],
    ids=["elsewhere", "shorter", "on another canvas", "twice the resolution"],
)
def test_without_axes_a_shapes_size_and_place_count(compare, other, status):
    assert compare("f.png", box((40, 40, 120, 260)), other).status == status


def test_a_huge_picture_is_refused_before_it_is_unpacked(compare):
    huge = saved(lambda file: Image.new("1", (8000, 8000)).save(file, "PNG", compress_level=1))
    assert "million pixels" in compare("f.png", png(0.5), huge).detail


@slow
def test_an_svg_cannot_show_a_file_of_the_worker(compare, tmp_path):
    (tmp_path / "private.png").write_bytes(png(0.5))
    linked = svg(f'<image href="{tmp_path}/private.png" width="400" height="100"/>')
    assert compare("f.svg", svg(""), linked).status == "same"


def bars(colour, top, width):
    from matplotlib.figure import Figure

    figure = Figure((width, 3))
    axes = figure.subplots()
    axes.bar(["first", "second", "third"], [1.05, 0.9, 0.6], color=colour)
    axes.set(title="Power of a voter", ylim=(0, top))
    return saved(lambda file: figure.savefig(file, format="png"))


@slow
def test_a_new_style_with_the_old_letters_is_no_other_result(compare):
    assert compare("f.png", bars("blue", 1.2, 4), bars("tab:blue", 1.1, 4.1)).status == "unclear"
    assert compare("f.png", bars("blue", 1.2, 4), bars("red", 1.2, 4)).status == "different"


def dashed(height, at):
    picture = Image.new("RGB", (940, 700), "white")
    draw = ImageDraw.Draw(picture)
    draw.rectangle((90, 40, 930, 40 + height), outline="black", width=2)
    draw.line((100, 100, 900, height), "green", 3)
    for y in range(38 + height, 52, -14):
        draw.line((at, y, at, y - 7), "blue", 3)
    for number, label in enumerate(["0", "25", "50", "75", "100"]):
        draw.text((90 + 200 * number, 660), label, "black", font_size=18)
    return saved(lambda file: picture.save(file, "PNG"))


@slow
@pytest.mark.parametrize(("at", "status"), [(400, "unclear"), (420, "different")])
def test_dashes_may_drift_along_their_line_in_a_panel_of_another_size(compare, at, status):
    assert compare("f.png", dashed(584, 400), dashed(579, at)).status == status
