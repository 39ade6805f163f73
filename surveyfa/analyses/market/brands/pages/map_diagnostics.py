"""The diagnostics slide of a brand deck: variance explained, centring, model checks and warnings."""

from collections.abc import Iterator

from surveyfa.analyses.exploration.adequacy.pages import describe_adequacy_verdict
from surveyfa.analyses.exploration.factors.pages import describe_variance_explained
from surveyfa.analyses.market.brands.pages import caveats, sentences
from surveyfa.analyses.market.drivers.pages import make_slopes_drawing
from surveyfa.analyses.market.drivers.result import Preference
from surveyfa.analyses.market.slide_layout import compute_figure_size
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import study_labels
from surveyfa.analyses.wording.cautions import describe_quality_problems
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Beside, Block, Chart, Points, Section, Tiles
from surveyfa.document.text import Text


def make_diagnostics_slide(results: Results) -> Iterator[Section]:
    """Yield the slide of checks on the factor model and the first preference's regression."""
    preference_name = sentences.get_main_preference(results)
    result = results.preferences[preference_name] if preference_name else None
    checks = [
        (
            describe_adequacy_verdict(results),
            describe_variance_explained(results),
            describe_quality_problems(results),
        ),
        _describe_centring(results),
        *(_describe_model_checks(result) if result else ()),
    ]
    left: list[Block] = [Points(make_message("Checks"), checks)]
    right: list[Block] = list(_make_centring_chart(results, result)) if result else []
    if warnings := caveats.list_client_warnings(results):
        target_column = left if right else right
        target_column.append(Points(make_message("Bear in mind"), [tuple(warnings)], "caution"))
    message = (
        sentences.describe_explained_variance(results, preference_name)
        if preference_name and not results.is_brand_means
        else sentences.describe_default_caveat(results)
    )
    yield Section(
        "trust",
        make_message("How far to trust it"),
        "",
        [_make_variance_tiles(results, result), Beside(left, right, 0.53)],
        message,
    )


def _make_variance_tiles(results: Results, result: Preference | None) -> Tiles:
    """Return tiles of the variance explained in ratings, individual preferences and brand means."""
    assert results.solution is not None
    shares = [(results.solution.variance["cumulative"].iloc[-1], make_message("Attribute ratings explained"))]
    if result and not results.is_brand_means:
        shares.append((result.r_squared, make_message("Individual preferences explained")))
    if result and result.brand_r_squared is not None:
        shares.append((result.brand_r_squared, make_message("Brands' mean preference explained")))
    return Tiles([(f"{share:.0%}", label) for share, label in shares])


def _make_centring_chart(results: Results, result: Preference) -> Iterator[Chart]:
    """Yield a chart of the slopes from centred and from raw ratings, if the ratings were centred."""
    if result.uncentred is not None:
        formatter = study_labels.make_formatter(results)
        coefficient_tables = {
            formatter(make_message("Centred (used)")): result.coefficients,
            formatter(make_message("Raw ratings")): result.uncentred,
        }
        note = (
            make_message("Lines are 95% intervals."),
            make_message(
                "Where the two differ, raw ratings may confuse a generous rater with a better brand."
            ),
        )
        yield Chart(
            "centring",
            make_message("Slopes from centred and raw ratings"),
            make_slopes_drawing(results, coefficient_tables, compute_figure_size(results, 0.45, 0.74)),
            note,
        )


def _describe_centring(results: Results) -> Text:
    positioning = sentences.get_positioning(results)
    if positioning.level_share is None or positioning.brand_share is None:
        return ""
    variance_sentence = make_message(
        "Of the variance in the ratings, {level:.0%} lies between people's own averages, and "
        "{brands:.0%} between the brands'.",
        level=positioning.level_share,
        brands=positioning.brand_share,
    )
    if results.sample and results.sample.centred:
        return variance_sentence, make_message("Centring removed the first part.")
    return variance_sentence, make_message(
        "The ratings were not centred, so any habit of rating high or low is still in them."
    )


def _describe_model_checks(result: Preference) -> Iterator[Text]:
    """Yield sentences on the brand-level R², and on the ideal-vector and ideal-point models' errors."""
    if result.brand_r_squared is not None:
        yield make_message(
            "The brands' positions predict {share:.0%} of the differences in their mean preference.",
            share=result.brand_r_squared,
        )
    if (curvature := result.curvature) is None:
        return
    error_sentence = make_message(
        "On brands held out of the fit, the ideal vector misses by {vector:.3f} and an ideal point by "
        "{point:.3f}.",
        vector=curvature.vector_error,
        point=curvature.point_error,
    )
    if curvature.point is None:
        yield (
            error_sentence,
            make_message(
                "No point both predicts clearly better and lies among the brands, so the vector stands."
            ),
        )
    elif curvature.ideal:
        yield (
            error_sentence,
            make_message("Preference peaks at a point on the map, so a move can go too far."),
        )
    else:
        yield (
            error_sentence,
            make_message("Preference is lowest at a point on the map, and rises away from it."),
        )
