"""Thresholds shared by the reading heuristics. A rule that requires "most" means more than half."""

MAX_TYPO_SHARE = 0.02
"""Up to this share of responses may be typos. One error in fifty cells is already a high rate."""
MIN_CONSISTENT_SHARE = 0.9
"""A pattern may have one exception in ten, about the share of respondents who misread a question."""
EXTREME_RATIO = 3
"""Counts and spreads may double between samples. A ratio above this indicates a different quantity."""

ONE_SIDED_ALPHA = 0.025
"""The one-sided significance level (two standard errors) for querying the user, which costs one message."""
STRICT_ALPHA = 0.001
"""The significance level for dropping a value or rejecting a file. A run makes dozens of such tests."""
MIN_EVIDENCE_COUNT = 10
"""Fewer respondents than this may all omit a response category, or be in ascending order, by chance."""

MIN_BATTERY_SIZE = 3
"""Fewer items than this identify no factor."""

SAMPLE_ROW_COUNT, SAMPLE_COLUMN_COUNT = 1000, 40
"""A check inspects a sample of about this size, which gives a correlation a standard error of .03."""
LARGE_FILE_ROW_COUNT = 100_000
"""Above this number of rows, an extra pass over a column takes noticeable time."""
