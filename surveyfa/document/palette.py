"""The colours, markers and sizes that all charts share. Sizes are in points."""

TEXT_COLOUR, DARK_GREY, GREY, LIGHT_GREY = "#1c2733", "#56616e", "#9aa4af", "#dde2e7"
# Based on Okabe and Ito's colour-blind-safe palette. `MARKERS` distinguish the series in greyscale.
BLUE, ORANGE, GREEN = "#0072b2", "#c85200", "#00805d"
PALE_BLUE, PALE_ORANGE = "#a9cfe6", "#f0c3a0"
SERIES_COLOURS = (BLUE, ORANGE, GREEN, "#b0568a", "#a87400", "#3a96cc", TEXT_COLOUR, DARK_GREY)
FILL_COLOURS = (BLUE, "#f0a860", "#00684b", "#d9a6c4", "#6b4a00")  # alternately dark and light
MARKERS = "osD^vPX*"

SMALL_FONT_SIZE, LARGE_FONT_SIZE = 8, 9.5
PAGE_WIDTH = 482
SLIDE_WIDTH, SLIDE_HEIGHT = 750, 385
"""The content area below a slide's heading."""

type Size = tuple[float, float]
"""A chart's width and maximum height."""
type Point = tuple[float, float]


def get_series_style(index: int) -> tuple[str, str]:
    """Return the colour and marker of the series at `index`, cycling through the palette."""
    return SERIES_COLOURS[index % len(SERIES_COLOURS)], MARKERS[index % len(MARKERS)]
