"""Report sections and methods text of the confirmatory model. A declared model leads the report."""

from collections.abc import Iterator

from surveyfa.analyses.measurement.confirmation.pages import invariance_section, sentences, tables
from surveyfa.analyses.measurement.confirmation.result import Confirmation
from surveyfa.analyses.results import Results
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Block, Paragraph, Section
from surveyfa.document.references import Citations
from surveyfa.document.text import Text

ESTIMATOR_DESCRIPTIONS = frozendict(
    {
        "ml": make_message("maximum likelihood"),
        "mlr": make_message(
            "MLR, which is maximum likelihood with robust standard errors and a scaled test statistic"
        ),
        "wlsmv": make_message(
            "WLSMV, which is diagonally weighted least squares on polychoric correlations with robust "
            "standard errors and a mean- and variance-adjusted test statistic"
        ),
    }
)


def make_lead_sections(results: Results) -> Iterator[Section]:
    """Yield the confirmatory sections if `scales` was declared."""
    if results.confirmation and results.settings.scales:
        yield from _make_confirmation_sections(results, results.confirmation)


def make_sections(results: Results) -> Iterator[Section]:
    """Yield the confirmatory sections if the model came from the exploratory analysis."""
    if results.confirmation and not results.settings.scales:
        yield from _make_confirmation_sections(results, results.confirmation)


def _make_confirmation_sections(results: Results, confirmation: Confirmation) -> Iterator[Section]:
    """Yield the CFA section, and the invariance section if invariance was tested."""
    assert results.structures is not None
    guide = make_message(
        "Each item loads only on the factor that its scale specifies. A good fit has CFI of .95 or more, "
        "RMSEA of .06 or less and SRMR of .08 or less. It is poor with CFI under .90, RMSEA over .08 or SRMR "
        "over .10."
    )
    is_proper = confirmation.fit.verdict != "improper"
    validity_text = (
        sentences.describe_convergent_validity(confirmation),
        sentences.describe_discriminant_validity(confirmation),
    )
    fit_text = (
        sentences.describe_model_fit(results, confirmation, is_detailed=True),
        sentences.describe_best_structure(confirmation, results.structures),
    )
    blocks: list[Block] = [
        Paragraph((fit_text, sentences.describe_agreement(results))),
        tables.make_structures_table(results, confirmation, results.structures),
    ]
    if is_proper:
        blocks += [
            Paragraph((sentences.describe_loading_range(confirmation), validity_text)),
            tables.make_validity_table(results, confirmation),
        ]
    blocks += [
        tables.make_estimates_table(results, confirmation),
        *tables.make_path_diagram(results, confirmation),
        *tables.make_misfit_tables(results, confirmation),
    ]
    yield Section("confirmation", make_message("Confirmatory factor analysis"), guide, blocks)
    if invariance := confirmation.invariance:
        guide = make_message(
            "Each level constrains more parameters to be equal across groups: the loadings (metric), the "
            "intercepts (scalar), and the error variances (strict). Means can be compared from the scalar "
            "level on."
        )
        verdict = Paragraph(
            (
                invariance_section.describe_invariance(results, invariance),
                invariance_section.describe_latent_means(results, invariance),
            )
        )
        yield Section(
            "invariance",
            make_message("Measurement invariance"),
            guide,
            [
                verdict,
                invariance_section.make_invariance_table(results, confirmation, invariance),
                *invariance_section.make_latent_means_table(results, invariance),
            ],
        )


def describe_methods(results: Results, cite: Citations) -> Iterator[Text]:
    """Yield the methods sentences on the holdout, estimation, fit and invariance."""
    if (confirmation := results.confirmation) is None:
        return
    yield describe_holdout_split(results)
    yield from describe_estimation(results, confirmation, cite)
    yield sentences.describe_model_fit(results, confirmation, is_detailed=True)
    if confirmation.invariance:
        yield from describe_invariance_criteria(confirmation, cite)
        yield invariance_section.describe_invariance(results, confirmation.invariance)


def describe_holdout_split(results: Results) -> Text:
    """Return the sentences on the exploratory and confirmatory split, or "" without a holdout."""
    if results.holdout is None or results.sample is None:
        return ""
    holdout_count = int(results.holdout.sum())
    split_sentence = make_message(
        "We split the respondents at random into an exploratory sample of {explored} and a confirmatory "
        "sample of {held}.",
        explored=results.sample.rows_analysed - holdout_count,
        held=holdout_count,
    )
    dependence_caveat = make_message(
        "The scales had been chosen on all respondents, so the confirmatory sample is not an independent "
        "test of them."
    )
    is_dependent = results.settings.scales and results.settings.scales_from == "all-rows"
    return split_sentence, dependence_caveat if is_dependent else ""


def describe_estimation(results: Results, confirmation: Confirmation, cite: Citations) -> Iterator[Text]:
    """Yield sentences on the estimator, missing values, correlated errors and fit criteria."""
    yield make_message(
        "The confirmatory model was estimated by {estimator}.",
        estimator=cite(ESTIMATOR_DESCRIPTIONS[confirmation.estimator], f"cfa-{confirmation.estimator}"),
    )
    if confirmation.has_gaps and confirmation.estimator == "wlsmv":
        yield make_message(
            "In that model, each correlation was based on the respondents who answered both items (pairwise "
            "deletion)."
        )
    elif confirmation.has_gaps:
        yield make_message(
            "In that model, missing values were handled by full information maximum likelihood."
        )
    if pairs := [
        f"{first}–{second}"
        for first, second in confirmation.correlated_errors[["first", "second"]].to_numpy()
    ]:
        yield make_message("These items' errors were allowed to correlate: {pairs:all}.", pairs=pairs)
    yield sentences.describe_scaling(confirmation)
    yield make_message(
        "We considered the fit good if it met {criteria}.",
        criteria=cite(make_message("CFI ≥ .95, RMSEA ≤ .06 and SRMR ≤ .08"), "cutoffs"),
    )


def describe_invariance_criteria(confirmation: Confirmation, cite: Citations) -> Iterator[Text]:
    """Yield sentences on how invariance levels were tested and items were freed."""
    yield make_message(
        "Measurement invariance was tested by {models}. A level was rejected where its difference in χ² had "
        "p < .01 and also {cfi} or {rmsea}.",
        models=cite(
            make_message("a sequence of nested models"),
            "ordinal-invariance" if confirmation.estimator == "wlsmv" else "invariance",
        ),
        cfi=cite(make_message("CFI fell by over .010"), "delta-cfi"),
        rmsea=cite(make_message("the RMSEA of the difference exceeded .08"), "rmsea-d"),
    )
    yield make_message(
        "A level up to scalar was also rejected where its least invariant item differed in a single-item "
        "test, at p < .01 after Bonferroni's correction and with (Δχ² − Δdf) / N over .01. That rule is "
        "specific to surveyfa."
    )
    yield make_message(
        "Those p-values had {correction}.",
        correction=cite(make_message("a small-sample correction"), "small-sample"),
    )
    if confirmation.estimator != "ml":
        yield make_message(
            "We used {tests}.",
            tests=cite(make_message("scaled difference tests"), f"difference-{confirmation.estimator}"),
        )
    if confirmation.invariance and confirmation.invariance.freed_at:
        yield make_message(
            "At a rejected level, items were freed one at a time by their score tests, leaving each factor "
            "two anchor items."
        )
