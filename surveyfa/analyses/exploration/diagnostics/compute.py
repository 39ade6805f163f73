"""Flagging problematic items, factors and residuals. Removals are suggested and never applied."""

import numpy as np
import pandas as pd

from surveyfa.analyses.exploration.adequacy.compute import LOW_MSA
from surveyfa.analyses.exploration.adequacy.result import Adequacy
from surveyfa.analyses.exploration.diagnostics.result import Diagnostics
from surveyfa.analyses.exploration.factors.model import FactorModel
from surveyfa.analyses.exploration.factors.result import FactorSolution
from surveyfa.core.cutoffs import MIN_MARKER_COUNT, SALIENT_LOADING
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.numerics.arrays import Floats, get_off_diagonal
from surveyfa.numerics.efa.extraction import MIN_UNIQUENESS

LARGE_RESIDUAL = 0.05
MAX_RESIDUAL_COUNT = 10


def diagnose_items(
    model: FactorModel, solution: FactorSolution, adequacy: Adequacy, findings: list[Finding]
) -> Diagnostics:
    """Return the item flags, the factors with too few items, and the largest residuals.

    An item is flagged for a weak loading, a cross-loading, a low MSA or a Heywood case.
    """
    items, (p, k) = model.cases.items, model.pattern.shape
    # Pad with a NaN column, so that a one-factor solution also has a secondary loading.
    pattern = np.column_stack([model.pattern, np.full(p, np.nan)])
    labels = np.array([*model.factors, None])
    top_factors = np.argsort(-abs(pattern), axis=1, kind="stable")[:, :2]
    primary_loadings, secondary_loadings = np.take_along_axis(pattern, top_factors, axis=1).T
    msa = np.full(p, np.nan) if adequacy.msa is None else adequacy.msa.to_numpy()
    communalities = solution.communalities.to_numpy()
    flags = {
        "weak": abs(primary_loadings) < SALIENT_LOADING,
        "cross_loading": abs(secondary_loadings) >= SALIENT_LOADING,
        "low_msa": msa.round(2) < LOW_MSA,
        "heywood": (communalities > 1 - 1.01 * MIN_UNIQUENESS) & (solution.extraction != "principal"),
    }
    columns = {
        "factor": labels[top_factors[:, 0]],
        "loading": primary_loadings,
        "second_factor": labels[top_factors[:, 1]],
        "second_loading": secondary_loadings,
        "communality": communalities,
        "msa": msa,
        **flags,
    }
    order = model.display_order
    marker_counts = np.bincount(top_factors[~flags["weak"], 0], minlength=k)
    thin_factors = tuple(labels[:k][marker_counts < MIN_MARKER_COUNT])
    _report_diagnostics(
        thin_factors,
        findings,
        **{name: model.cases.get_item_names(flags[name]) for name in ("weak", "cross_loading", "heywood")},
    )
    residuals = get_off_diagonal(solution.residuals.to_numpy())
    return Diagnostics(
        pd.DataFrame({name: column[order] for name, column in columns.items()}, items[order]),
        thin_factors,
        _tabulate_largest_residuals(residuals, items),
        float((abs(residuals) > LARGE_RESIDUAL).mean()),
    )


def _tabulate_largest_residuals(residuals: Floats, items: pd.Index) -> pd.DataFrame:
    """Return the item pairs with the largest absolute `residuals`, given as the upper triangle."""
    pair_indices = np.argsort(-abs(residuals), kind="stable")[:MAX_RESIDUAL_COUNT]
    first, second = (items[item_indices[pair_indices]] for item_indices in np.triu_indices(len(items), 1))
    return pd.DataFrame({"first": first, "second": second, "residual": residuals[pair_indices]})


def _report_diagnostics(
    thin_factors: tuple[str, ...],
    findings: list[Finding],
    weak: tuple[str, ...],
    cross_loading: tuple[str, ...],
    heywood: tuple[str, ...],
) -> None:
    """Add a finding for each non-empty tuple of flagged factors or items."""
    if heywood:
        message = make_message(
            "The $factors account for all the variance of {items} (a Heywood case), which is implausible for "
            "real data. Try fewer $factors, or look for nearly redundant items.",
            items=heywood,
        )
        findings.append(Finding("heywood", message, heywood))
    if thin_factors:
        message = make_message(
            "Fewer than three items have their primary loading on {factors}, at {least:r} or more. Such a "
            "$factor is poorly defined: try fewer $factors, or write more items for it.",
            factors=thin_factors,
            least=SALIENT_LOADING,
        )
        findings.append(Finding("thin-factors", message, thin_factors))
    if weak:
        message = make_message(
            "No loading reaches {least:r} for {items}. Consider rewording or removal.",
            items=weak,
            least=SALIENT_LOADING,
        )
        findings.append(Finding("weak-items", message, weak, level="note"))
    if cross_loading:
        message = make_message(
            "Two or more loadings reach {least:r} for {items}. Check whether the wording asks two things.",
            items=cross_loading,
            least=SALIENT_LOADING,
        )
        findings.append(Finding("cross-loading", message, cross_loading, level="note"))
