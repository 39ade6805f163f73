"""Scatter maps, with labels that avoid each other and the marks."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Ellipse, Wedge

from surveyfa.document.palette import DARK_GREY, GREY, LIGHT_GREY, ORANGE
from surveyfa.document.scatter import Arrows, BackgroundShape, Dots, Scatter, Trajectory
from surveyfa.document.text import TextFormatter, measure_max_width
from surveyfa.numerics.arrays import Floats
from surveyfa.writers.figures import canvas, label_placement
from surveyfa.writers.figures.labels import PlotTransform, draw_labels


def draw_scatter(plane: Scatter, formatter: TextFormatter) -> Figure:
    """Return a figure of the plane's axes, marks, legend and labels."""
    figure = canvas.make_figure(*plane.size)
    ax = canvas.add_axes(figure, *plane.borders[:, 0], *plane.plot_size)
    ax.set(xlim=plane.limits[:, 0], ylim=plane.limits[:, 1])
    ax.xaxis.set_visible(False)
    ax.yaxis.set_visible(False)
    ax.spines[:].set(visible=True, color=LIGHT_GREY)
    obstacles = [_draw_axis(ax, plane, index) for index in range(2)]
    for mark in plane.marks:
        if isinstance(mark, Dots):
            ax.plot(
                *mark.positions.T,
                mark.marker,
                color=mark.colour,
                ms=mark.size,
                mec="white",
                mew=0.5,
                zorder=5,
            )
        elif isinstance(mark, Arrows):
            obstacles += _draw_arrows(ax, mark, plane.units_per_point)
        elif isinstance(mark, Trajectory):
            ax.plot(*mark.positions.T, color=mark.colour, lw=mark.width, zorder=4)
            ax.plot(*mark.positions[:-1].T, "o", color=mark.colour, ms=3, mew=0, zorder=4)
            obstacles += list(np.stack([mark.positions[:-1], mark.positions[1:]], axis=1))
        else:
            _draw_background_shape(ax, mark, plane)
    line_height = min(13, plane.size[1] / (len(plane.legend_entries) + 2))
    for entry_index, (label, meaning, colour) in enumerate(plane.legend_entries):
        for text, x, alignment in ((label, 12, "right"), (meaning, 16, "left")):
            canvas.draw_annotation(
                ax,
                text,
                (1, 1),
                (x - plane.legend_width, -16 - entry_index * line_height),
                "figure fraction",
                ha=alignment,
                color=colour,
            )
    if plane.labels:
        transform = PlotTransform(plane.limits[0], plane.units_per_point, plane.plot_size)
        draw_labels(ax, plane.labels, plane.points, np.array(obstacles), transform)
    return figure


def _draw_axis(ax: Axes, plane: Scatter, index: int) -> Floats:
    """Draw axis `index` with its pole labels outside the frame, and return its two end points."""
    direction, other_index = np.array(plane.axes[index].direction), 1 - index
    ends = np.array([ray * plane.compute_boundary_scale(ray) for ray in (-direction, direction)])
    canvas.draw_segments(ax, [ends], GREY, zorder=1)
    for side, position, end, text in zip(
        (-1, 1), plane.limits.copy(), ends, plane.pole_labels[index], strict=True
    ):
        half_width = measure_max_width([text]) * plane.units_per_point * 0.55
        position[other_index] = np.clip(
            end[other_index],
            plane.limits[0, other_index] + half_width,
            plane.limits[1, other_index] - half_width,
        )
        offset, rotation = ((0, 3 * side), 0) if index else ((3 * side, 0), -90 * side)
        vertical_alignment = "top" if index and side < 0 else "bottom"
        canvas.draw_annotation(
            ax,
            text,
            tuple(position),
            offset,
            rotation=rotation,
            va=vertical_alignment,
            weight="bold",
            color=DARK_GREY,
        )
    return ends


def _draw_arrows(ax: Axes, arrows: Arrows, units_per_point: float) -> list[Floats]:
    """Draw `arrows`, and return their shafts as obstacles for label placement."""
    tips, colour, width = arrows
    axial = tips / np.hypot(*tips.T)[:, None] * units_per_point * (3 + 2.8 * width)
    lateral, head_bases = axial[:, ::-1] * [-0.36, 0.36], tips - axial
    canvas.draw_segments(ax, np.stack([0 * tips, head_bases], axis=1), colour, width, zorder=3)
    heads = list(np.stack([tips, head_bases + lateral, head_bases - lateral], axis=1))
    ax.add_collection(PolyCollection(heads, facecolors=colour, linewidths=0, zorder=3), autolim=False)
    return label_placement.make_arrow_obstacles(arrows)


def _draw_background_shape(ax: Axes, background: BackgroundShape, plane: Scatter) -> None:
    shape, geometry, colour = background
    if shape == "circle":
        ax.add_artist(Circle((0, 0), geometry, fill=False, color=colour, linestyle=":", linewidth=0.7))
    elif shape == "wedge":
        ax.add_artist(Wedge((0, 0), *geometry, color=colour, alpha=0.13, lw=0))
    elif shape == "ellipse":
        fill = colour, 0.14 if colour == ORANGE else 0.035
        ax.add_artist(Ellipse(*geometry[:3], angle=geometry[3], fc=fill, ec=(colour, 0.3), lw=0.5))
    elif shape == "cloud":
        ax.plot(*geometry.T, "o", color=colour, markersize=2.4, mew=0, rasterized=True, zorder=0.5)
    else:
        axial = np.array(geometry) / np.hypot(*geometry) * plane.plot_size.max() * plane.units_per_point
        lateral = axial[::-1] * [-2, 2]
        segments = [[axial * step - lateral, axial * step + lateral] for step in np.arange(-9, 10) / 7]
        canvas.draw_segments(ax, segments, colour, 0.5, linestyles=[(0, (2, 4))], alpha=0.55, zorder=0.5)
