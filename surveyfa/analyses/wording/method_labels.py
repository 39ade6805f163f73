"""The names of correlation, extraction, rotation and retention methods."""

from surveyfa.analyses.results import Results
from surveyfa.core.messages import Message, make_message, make_plural_message
from surveyfa.numerics.efa.rotation_criteria import list_rotation_names

CORRELATION_LABELS = {
    "pearson": make_message("Pearson correlations"),
    "spearman": make_message("Spearman correlations"),
    "polychoric": make_message("polychoric correlations"),
}
EXTRACTION_LABELS = {
    "minres": make_message("minimum residual extraction"),
    "ml": make_message("maximum likelihood extraction"),
    "paf": make_message("principal axis factoring"),
    "principal": make_message("principal component extraction"),
}
ROTATION_LABELS = {name: make_message("{name} rotation", name=name) for name in list_rotation_names()} | {
    "none": make_message("no rotation"),
    "varimax": make_message("varimax rotation"),
    "quartimax": make_message("quartimax rotation"),
    "equamax": make_message("equamax rotation"),
    "promax": make_message("promax rotation"),
    "oblimin": make_message("direct oblimin rotation"),
    "geomin": make_message("geomin rotation"),
}
RULE_LABELS = {
    "auto": make_message("the default rule"),
    "parallel": make_message("parallel analysis"),
    "kaiser": make_message("the Kaiser rule"),
    "variance": make_message("the cumulative variance rule"),
    "map": make_message("the minimum average partial test"),
    "ekc": make_message("the empirical Kaiser criterion"),
}


def is_polychoric(results: Results) -> bool:
    """Return whether polychoric correlations were estimated from responses, not read as a matrix."""
    return results.correlation.method == "polychoric" and results.sample is not None


def format_factor_count(count: int) -> Message:
    """Return `count` with its noun, such as "1 factor" or "3 factors"."""
    return make_plural_message("{count} $factor", "{count} $factors", count)
