"""The measurement invariance sequence (Meredith, 1993; for ordinal items, Wu and Estabrook, 2016)."""

from dataclasses import dataclass
from itertools import takewhile
from typing import Literal, NamedTuple

from surveyfa.numerics.sem.calibration import calibrate_chi_square
from surveyfa.numerics.sem.difference_test import DifferenceTest, compare_nested_models
from surveyfa.numerics.sem.exceptions import NotIdentifiedError
from surveyfa.numerics.sem.fitting import FittedModel, build_identified_table, fit_cfa, fit_parameter_table
from surveyfa.numerics.sem.latent_means import LatentMeans, compute_latent_means
from surveyfa.numerics.sem.model import CfaModel, EqualityConstraints, ParameterKind
from surveyfa.numerics.sem.sample import SampleStatistics
from surveyfa.numerics.sem.score_tests import compute_score_tests, find_most_significant_item

InvarianceLevel = Literal["configural", "thresholds", "metric", "scalar", "strict"]
type FreedItems = dict[InvarianceLevel, tuple[int, ...]]

INVARIANCE_SIGNIFICANCE_LEVEL = 0.01
"""Stricter than .05, because a sequence tests several levels."""
MAX_CFI_DECREASE = 0.010
"""Cheung and Rensvold (2002)."""
MAX_DIFFERENCE_RMSEA = 0.08
"""Savalei, Brace and Fouladi (2024)."""
MIN_ANCHOR_COUNT = 2
"""The items per factor that must stay constrained (Byrne, Shavelson and Muthén, 1989)."""
MIN_EFFECT_SIZE = 0.1
"""A small effect in Cohen's w, which one item must exceed to be freed at a level that passed."""
CONSTRAINED_KINDS: frozendict[InvarianceLevel, ParameterKind] = frozendict(
    {
        "thresholds": ParameterKind.THRESHOLD,
        "metric": ParameterKind.LOADING,
        "scalar": ParameterKind.INTERCEPT,
        "strict": ParameterKind.UNIQUENESS,
    }
)
"""The kind of parameter that each level constrains, in the field order of `EqualityConstraints`."""


class InvarianceTest(NamedTuple):
    """One constrained fit, and its difference test against the previous level."""

    fit: FittedModel
    difference: DifferenceTest | None = None
    reference_fit: FittedModel | None = None
    """The less constrained fit that `difference` compares with."""
    has_biased_item: bool = False
    """Whether one constrained item differs between the groups, although the level's overall test passes."""

    @property
    def holds(self) -> bool:
        """Whether the difference is non-significant or small, and no single item is biased.

        The configural model holds if it converged.
        """
        if self.difference is None:
            return self.fit.converged
        *_, delta_cfi, rmsea, p_value = self.difference
        is_small = delta_cfi >= -MAX_CFI_DECREASE and rmsea <= MAX_DIFFERENCE_RMSEA
        return (p_value >= INVARIANCE_SIGNIFICANCE_LEVEL or is_small) and not self.has_biased_item


class InvarianceStep(NamedTuple):
    """One level of the invariance sequence, before and after items are freed."""

    level: InvarianceLevel
    initial: InvarianceTest
    """The test with no item freed at this level. Items freed at earlier levels stay free."""
    final: InvarianceTest
    """The test with `freed_items` freed."""
    freed_items: tuple[int, ...] = ()
    """Item indices in the order of release. If `final` does not hold, freeing them was not enough."""
    biased_items: tuple[int, ...] = ()
    """Those of `freed_items` that a single-item test freed, while the level's overall test passed."""


@dataclass(frozen=True, eq=False)
class InvarianceSequence:
    """The fitted invariance models, the highest levels that hold, and the latent means."""

    steps: tuple[InvarianceStep, ...]
    """They end at the first level at which not even partial invariance holds."""
    full_invariance_tests: dict[InvarianceLevel, InvarianceTest]
    """The test of every level with no item freed, including the levels after one that fails."""
    merged_levels: dict[InvarianceLevel, tuple[InvarianceLevel, ...]]
    """For a level, the earlier levels that the items have too few categories to test separately."""
    level: InvarianceLevel | None
    """The highest level that holds with no item freed. None if the configural model did not converge."""
    partial_level: InvarianceLevel | None
    """The highest level that holds once items are freed."""
    latent_means: LatentMeans | None
    """From the scalar model, if full or partial scalar invariance holds and its solution is proper."""


def fit_invariance_models(model: CfaModel, sample: SampleStatistics) -> InvarianceSequence:
    """Fit the invariance sequence, freeing items for partial invariance where a level fails.

    Raises NotIdentifiedError if the configural model is not identified. See Meredith (1993), and Byrne,
    Shavelson and Muthén (1989) for partial invariance.
    """
    full_tests, merged_levels = _fit_full_invariance_models(model, sample)
    steps = [InvarianceStep("configural", full_tests["configural"], full_tests["configural"])]
    for level in list(full_tests)[1:]:
        if steps[-1].final.holds and (step := _fit_invariance_step(level, steps, full_tests[level])):
            if not any(earlier_step.freed_items for earlier_step in steps):
                full_tests[level] = step.initial
            steps.append(step)
    passed_steps = [step for step in steps if step.final.holds]
    fully_invariant_steps = list(takewhile(lambda step: not step.freed_items, passed_steps))
    scalar_fits = [
        step.final.fit for step in passed_steps if step.level == "scalar" and step.final.fit.is_admissible
    ]
    full_level, partial_level = (
        candidate_steps[-1].level if candidate_steps else None
        for candidate_steps in (fully_invariant_steps, passed_steps)
    )
    return InvarianceSequence(
        tuple(steps),
        full_tests,
        merged_levels,
        full_level,
        partial_level,
        compute_latent_means(scalar_fits[0]) if scalar_fits else None,
    )


def _fit_full_invariance_models(
    model: CfaModel, sample: SampleStatistics
) -> tuple[dict[InvarianceLevel, InvarianceTest], dict[InvarianceLevel, tuple[InvarianceLevel, ...]]]:
    """Return each level's test with no item freed, and the levels that were merged into later ones."""
    reference_fit = fit_cfa(model, sample)
    full_tests: dict[InvarianceLevel, InvarianceTest] = {"configural": InvarianceTest(reference_fit)}
    merged_levels: dict[InvarianceLevel, tuple[InvarianceLevel, ...]] = {}
    skipped_levels: tuple[InvarianceLevel, ...] = ()
    for level in _get_levels(sample):
        if not reference_fit.converged:
            break
        if level_test := _test_level(level, {}, reference_fit, reference_fit):
            full_tests[level], reference_fit = level_test, level_test.fit
            merged_levels |= {level: skipped_levels} if skipped_levels else {}
        skipped_levels = () if level_test else (*skipped_levels, level)
    return full_tests, merged_levels


def make_equality_constraints(
    level: InvarianceLevel, sample: SampleStatistics, freed_items: FreedItems
) -> EqualityConstraints:
    """Return the equality constraints of `level` and all earlier levels, without `freed_items`.

    An item whose thresholds or loadings were freed also has free loadings or intercepts at the later levels,
    because those are not comparable.
    """
    levels = _get_levels(sample)
    all_items = remaining_items = frozenset(range(sample.item_count))
    constrained_items: dict[InvarianceLevel, frozenset[int]] = {}
    for current_level in levels[: levels.index(level) + 1] if level in levels else ():
        remaining_items = constrained_items[current_level] = (
            all_items if current_level == "strict" else remaining_items
        ) - set(freed_items.get(current_level, ()))
    return EqualityConstraints(
        *(constrained_items.get(current_level, frozenset()) for current_level in CONSTRAINED_KINDS)
    )


def _get_levels(sample: SampleStatistics) -> tuple[InvarianceLevel, ...]:
    """Return the levels after the configural one, for continuous or for ordinal items."""
    return (
        ("metric", "scalar", "strict")
        if sample.threshold_counts is None
        else ("thresholds", "metric", "scalar")
    )


def _fit_invariance_step(
    level: InvarianceLevel, steps: list[InvarianceStep], full_test: InvarianceTest
) -> InvarianceStep | None:
    """Test `level`, and free items one at a time. Return None if the level adds no constraint."""
    reference_fit, freed_items = steps[-1].final.fit, {step.level: step.freed_items for step in steps}
    has_freed_items = any(freed_items.values())
    initial = _test_level(level, freed_items, reference_fit, reference_fit) if has_freed_items else full_test
    if initial is None:
        return None
    final, freed_items[level], biased_items = initial, (), []
    while final.fit.converged:
        find_release = _free_biased_item if final.holds else _free_worst_item
        if (release := find_release(level, freed_items, reference_fit, final.fit)) is None:
            break
        if final.holds:
            biased_items.append(release[1][level][-1])
            initial = initial._replace(has_biased_item=True) if final is initial else initial
        final, freed_items = release
    return InvarianceStep(level, initial, final, freed_items[level], tuple(biased_items))


def _free_biased_item(
    level: InvarianceLevel, freed_items: FreedItems, reference_fit: FittedModel, constrained_fit: FittedModel
) -> tuple[InvarianceTest, FreedItems] | None:
    """Free the worst item of a level that passed, if its difference is significant and not small.

    Return the new test and freed items, or None. A level's overall test averages over all items, and so can
    pass with one item that biases the means.
    """
    if level == "strict" or not constrained_fit.is_admissible:
        return None
    sample, min_gain = constrained_fit.sample, MIN_EFFECT_SIZE**2 * constrained_fit.sample.effective_n
    # The score test closely predicts an ML refit's gain, so the refit is skipped under `min_gain` / 2.
    release = _free_worst_item(
        level, freed_items, reference_fit, constrained_fit, 0 if sample.estimator == "wlsmv" else min_gain / 2
    )
    if release is None:
        return None
    gain, df = compare_nested_models(constrained_fit, release[0].fit)[:2]
    if sample.estimator == "mlr":  # one item's scaling factor can come out near zero by chance
        gain = min(gain, constrained_fit.test.unscaled - release[0].fit.test.unscaled)
    test_count = sample.item_count * sum(other_level != "strict" for other_level in _get_levels(sample))
    p_value = calibrate_chi_square(constrained_fit.model, sample, gain, df)
    return release if p_value < INVARIANCE_SIGNIFICANCE_LEVEL / test_count and gain - df > min_gain else None


def _free_worst_item(
    level: InvarianceLevel,
    freed_items: FreedItems,
    reference_fit: FittedModel,
    constrained_fit: FittedModel,
    min_statistic: float = 0,
) -> tuple[InvarianceTest, FreedItems] | None:
    """Free the item with the largest score test that leaves its factors MIN_ANCHOR_COUNT anchors.

    Return the new test and freed items. Return None if no item qualifies, if its statistic is under
    `min_statistic`, or if an anchor is worse and this release is not statistically significant.
    """
    loading_mask = constrained_fit.model.loading_mask
    constraints = make_equality_constraints(level, constrained_fit.sample, freed_items)
    constrained_items = sorted(constraints[list(CONSTRAINED_KINDS).index(level)])
    tests = compute_score_tests(constrained_fit, CONSTRAINED_KINDS[level], constrained_items)
    has_spare_anchor = loading_mask[constrained_items].sum(axis=0) > MIN_ANCHOR_COUNT
    releasable_tests = {
        item: test for item, test in tests.items() if has_spare_anchor[loading_mask[item]].all()
    }
    if not releasable_tests:
        return None
    if releasable_tests[item := find_most_significant_item(releasable_tests)][0] < min_statistic:
        return None
    freed_items = freed_items | {level: (*freed_items[level], item)}
    if (level_test := _test_level(level, freed_items, reference_fit, constrained_fit)) is None:
        return None
    # If the least invariant item is an anchor, another is freed only if its own test is significant.
    if find_most_significant_item(tests) in releasable_tests:
        return level_test, freed_items
    p_value = compare_nested_models(constrained_fit, level_test.fit).p_value
    is_significant = p_value < INVARIANCE_SIGNIFICANCE_LEVEL / len(releasable_tests)
    return (level_test, freed_items) if is_significant else None


def _test_level(
    level: InvarianceLevel, freed_items: FreedItems, reference_fit: FittedModel, warm_start: FittedModel
) -> InvarianceTest | None:
    """Fit the model of `level` and test it against `reference_fit`.

    Return None if it adds no constraint, or if the items freed at this level leave it unidentified.
    """
    model, sample = reference_fit.model, reference_fit.sample
    try:
        table = build_identified_table(
            model, sample, make_equality_constraints(level, sample, freed_items), reference_fit
        )
    except NotIdentifiedError:
        if not freed_items.get(level):
            raise
        return None
    if table.parameter_count >= reference_fit.evaluation.table.parameter_count:
        return None
    # Without equal loadings the groups' factors may have opposite signs, so must not be averaged.
    has_equal_loadings = [
        (candidate_table.is_constrained & candidate_table.entries.make_mask(ParameterKind.LOADING)).any()
        for candidate_table in (table, warm_start.evaluation.table)
    ]
    fitted = fit_parameter_table(
        model, sample, table, warm_start if has_equal_loadings[0] == has_equal_loadings[1] else None
    )
    return InvarianceTest(fitted, compare_nested_models(fitted, reference_fit), reference_fit)
