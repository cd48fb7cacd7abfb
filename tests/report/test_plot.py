from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

from fastcert import compare
from fastcert.report.plot import save_plot

COARSE = [(0, 3, 3, 3), (4, 1, 2, 3), (8, 0, 0, 0)]
BETWEEN = np.arange(8) + 0.5


def heights(line):
    """In samples out of 3, as drawn."""
    return (np.interp(BETWEEN, *line.get_path().vertices.T) * 3 / 100).round(6).tolist()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_between_budgets_only_what_is_proven_or_found_is_drawn(make_curve):
    ax = replace(make_curve(COARSE), samplewise=((1, 3), (2, 2), (5, 1))).plot(Figure().subplots())
    certified, samplewise, attack = map(heights, ax.lines)
    assert certified == [3, 2, 2, 2, 1, 0, 0, 0]
    assert samplewise == [3, 2, 1, 1, 1, 0, 0, 0]
    assert attack == [3] * 8
    (band,) = ax.collections[0].get_paths()
    for r, height in zip(BETWEEN, certified, strict=True):
        assert [band.contains_point((r, (n + 0.5) * 100 / 3)) for n in range(3)] == [
            n >= height for n in range(3)
        ]
    assert ax.get_ylabel() == "Certified accuracy (%)"
    assert "inserted or deleted" in ax.get_xlabel()


def test_an_exact_curve_on_every_budget_has_no_band(make_curve):
    ax = make_curve([(0, 3, 3, 3), (1, 1, 2, 2), (2, 0, 0, 0)]).plot(Figure().subplots())
    assert heights(ax.lines[0]) == heights(ax.lines[2])


def test_it_behaves_as_a_matplotlib_line(make_curve):
    ax = Figure().subplots()
    ax.set_xlabel("mine")
    make_curve(constant=1).plot(ax, label="a", c="red", lw=3)
    make_curve(constant=1).plot(ax, label="b")
    make_curve(constant=1).plot(ax, label="c", samplewise=False, attack=False)
    (a, b, c), names = ax.get_legend_handles_labels()
    assert names == legend(ax) == ["a", "b", "c"]
    assert (a.get_color(), a.get_linewidth(), ax.get_xlabel()) == ("red", 3, "mine")
    assert b.get_color() != c.get_color()
    assert [text.get_text() for text in ax.texts] == ["Best constant answer"]


def test_seeds_are_a_mean_in_a_band(make_curve):
    seeds = [
        make_curve(COARSE, constant=1),
        make_curve([(0, 3, 3, 3), (2, 1, 1, 1), (3, 0, 0, 0)], constant=1),
    ]
    ax = compare({"a": seeds}).plot(Figure().subplots())
    assert heights(ax.lines[0]) == [1.5, 1.5, 1, 1, 0, 0, 0, 0]
    (band,) = ax.collections[0].get_paths()
    assert [band.contains_point((1, y)) for y in (30, 35, 65, 70)] == [False, True, True, False]
    assert legend(ax) == ["a", "Range of the seeds", "Best constant answer"]


def test_names_stay_text_and_clear_of_the_curves(make_curve, tmp_path):
    names, drawn = ["_first", r"$\oops$", "Sample-wise", *"abcdefg"], []
    comparison = compare(dict.fromkeys(names, make_curve()))
    save_plot(tmp_path / "a.png", lambda ax: drawn.append(comparison.plot(ax)))
    (ax,) = drawn
    ax.figure.draw_without_rendering()
    assert legend(ax)[:10] == names
    box = ax.get_legend().get_window_extent()
    assert 0 <= box.y0 < box.y1 < ax.xaxis.label.get_window_extent().y0
    assert ax.figure.get_figwidth() == 3.25


@pytest.mark.parametrize(("name", "magic"), [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF"), ("a.svg", b"<?xml")])
def test_the_suffix_picks_the_format(make_curve, tmp_path, name, magic):
    save_plot(tmp_path / name, make_curve([(1, 1, 2, 2)]).plot)
    assert (tmp_path / name).read_bytes().startswith(magic)
