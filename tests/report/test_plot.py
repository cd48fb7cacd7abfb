import numpy as np
import pytest
from matplotlib.figure import Figure

from fastcert.report.plot import draw_comparison, save_plot


def test_the_lines_are_the_bounds(make_curve):
    ax = make_curve().plot(Figure().subplots())
    heights = [np.asarray(line.get_ydata()) * 3 / 100 for line in ax.lines]
    np.testing.assert_allclose(heights, [[3, 2, 2, 0], [3, 1, 0, 0], [3, 2, 1, 0]])
    assert ax.get_ylabel() == "Certified accuracy (%)"
    assert "inserted or deleted" in ax.get_xlabel()


def test_names_stay_text(make_curve):
    names, figure = ["_first", r"$\oops$", "Sample-wise"], Figure()
    draw_comparison(figure.subplots(), dict.fromkeys(names, make_curve()))
    figure.draw_without_rendering()
    assert [text.get_text() for text in figure.axes[0].get_legend().get_texts()][:3] == names


@pytest.mark.parametrize(("name", "magic"), [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF"), ("a.svg", b"<?xml")])
def test_the_suffix_picks_the_format(make_curve, tmp_path, name, magic):
    save_plot(tmp_path / name, {"a": make_curve([(1, 1, 2, 2)])})
    assert (tmp_path / name).read_bytes().startswith(magic)
