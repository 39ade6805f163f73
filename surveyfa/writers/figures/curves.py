"""Line charts, such as the scree plot."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from surveyfa.document.charts import CurveChart
from surveyfa.document.palette import BLUE, DARK_GREY, ORANGE, PAGE_WIDTH
from surveyfa.document.text import TextFormatter
from surveyfa.writers.figures import canvas

CURVE_STYLES: frozendict[str, dict[str, Any]] = frozendict(
    {
        "dots": {"marker": "o", "linestyle": "", "color": BLUE, "zorder": 4},
        "line": {"marker": "o", "color": BLUE, "markerfacecolor": "white", "markersize": 3.8, "zorder": 3},
        "dashed": {"linestyle": "--", "color": ORANGE},
    }
)


def draw_curve_chart(chart: CurveChart, formatter: TextFormatter) -> Figure:
    """Return a figure of the curves, the reference line and a legend."""
    figure = canvas.make_figure(PAGE_WIDTH, 170)
    ax = canvas.add_axes(figure, 44, 30, PAGE_WIDTH - 50, 122)
    for label, values, style in chart.curves:
        ax.plot(values, label=formatter(label), **CURVE_STYLES[style])
    ax.axhline(
        chart.reference_line[1],
        color=DARK_GREY,
        linestyle=":",
        linewidth=1,
        label=formatter(chart.reference_line[0]),
    )
    ax.set(xlim=(0.5, max(len(curve.values) for curve in chart.curves) + 0.5), ylim=(0, None))
    ax.xaxis.set_major_locator(MaxNLocator(13, integer=True, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    ax.set(xlabel=formatter(chart.x_title), ylabel=formatter(chart.y_title))
    ax.xaxis.set_label_coords(0.5, -0.14)
    ax.yaxis.set_label_coords(-0.07, 0.5)
    figure.legend(loc="upper right", ncols=4, borderaxespad=0, columnspacing=1.5, handletextpad=0.5)
    return figure
