"""Brand rankings on a preference, among brands with an adequate base, pooled or in the latest wave."""

from typing import NamedTuple

import pandas as pd

from surveyfa.analyses.market import slide_bases
from surveyfa.analyses.market.ranking import describe_brand_rank
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import variable_labels
from surveyfa.core.messages import Message, make_message
from surveyfa.core.series import FloatSeries, IntSeries
from surveyfa.document.text import Text
from surveyfa.sample.benchmark import find_brands_with_base
from surveyfa.sample.panel import MIN_BASE_SIZE


class Standings(NamedTuple):
    """The brands ranked by their mean on one preference."""

    preference_name: str
    means: FloatSeries
    """The means of the brands with an adequate base, best first."""
    rater_counts: IntSeries
    """The number of raters of every brand that has a mean."""
    wave: str | None
    """The wave's label, or None if the waves are pooled."""

    def find_comparison_pair(self, results: Results) -> tuple[str, str] | None:
        """Return the focus brand (or else the leader) and its best comparable rival, or None."""
        assert results.positioning is not None
        if self.means.empty or (brand := results.positioning.focus or self.means.index[0]) not in self.means:
            return None
        rival_brands = self.means.index.drop(brand)
        if results.settings.competitors:
            rival_brands = rival_brands[rival_brands.isin(results.positioning.comparable)]
        return (brand, rival_brands[0]) if len(rival_brands) else None


def get_pooled_standings(results: Results, preference_name: str) -> Standings:
    """Return the ranking over all rows. It is empty if the preference has no scorecard."""
    if (scorecard := results.preferences[preference_name].scorecard) is None:
        return Standings(preference_name, pd.Series(dtype=float), pd.Series(dtype=int), None)
    return _make_standings(results, preference_name, scorecard["mean"], scorecard["raters"], None)


def get_current_standings(results: Results, preference_name: str) -> Standings:
    """Return the latest wave's ranking if both compared brands have a base there, or else the pooled one."""
    if results.waves is not None:
        changes, wave = results.waves.changes, results.waves.sizes.index[-1]
        is_selected = (changes["wave"] == wave) & (changes["item"] == preference_name)
        rows = changes[is_selected].dropna(subset="after").set_index("brand")
        rows = rows.sort_values("after", ascending=results.preferences[preference_name].best == "low")
        latest = _make_standings(results, preference_name, rows["after"], rows["base_after"], wave)
        pair = latest.find_comparison_pair(results)
        if pair and latest.rater_counts[list(pair)].min() >= MIN_BASE_SIZE:
            return latest
    return get_pooled_standings(results, preference_name)


def _make_standings(
    results: Results,
    preference_name: str,
    means: FloatSeries,
    rater_counts: IntSeries,
    wave: str | None,
) -> Standings:
    assert results.positioning is not None
    is_named = means.index.isin(
        results.positioning.comparable if results.settings.competitors else [results.positioning.focus]
    )
    return Standings(
        preference_name, means[find_brands_with_base(rater_counts.to_numpy(), is_named)], rater_counts, wave
    )


def describe_rank(results: Results, standings: Standings) -> Text:
    """Return a sentence on the focus brand's rank or, without a focus, on the leading brand."""
    assert results.positioning is not None
    means = standings.means
    preference_label = variable_labels.get_preference_label(results, standings.preference_name)
    if means.empty:
        return make_message(
            "Too few brands were rated on “{preference}” to rank them.", preference=preference_label
        )
    if (brand := results.positioning.focus or means.index[0]) not in means.index:
        return make_message(
            "Too few people rated {brand} on “{preference}”.", brand=brand, preference=preference_label
        )
    population_phrase = (
        make_message("the {n} brands rated", n=len(means))
        if len(means) < len(results.positioning.brands)
        else None
    )
    if len(means) < len(standings.rater_counts):
        population_phrase = make_message("the {n} brands with an adequate base", n=len(means))
    is_leader_significant = (
        None
        if standings.wave
        else results.preferences[standings.preference_name].leader_is_clear or results.is_brand_means
    )
    return _add_period(
        results,
        standings,
        describe_brand_rank(brand, means, preference_label, is_leader_significant, population_phrase),
    )


def describe_scores(results: Results, standings: Standings) -> Text:
    """Return the mean of the focus brand, or of the leader, against the best of the others."""
    preference_name = standings.preference_name
    if (pair := standings.find_comparison_pair(results)) is None:
        return describe_rank(results, standings)
    role = make_message("the best of the rest")
    if results.settings.competitors:
        role = make_message("the best of its competitors")
    elif standings.rater_counts.index.drop(pair[0])[0] != pair[1]:
        role = make_message("the best of the rest with an adequate base")
    values = {
        "brand": pair[0],
        "own": standings.means[pair[0]],
        "preference": variable_labels.get_preference_label(results, preference_name),
        "theirs": standings.means[pair[1]],
        "other": pair[1],
        "role": role,
    }
    sentence = make_message(
        "{brand} averages {own:.2f} on “{preference}”, against {theirs:.2f} for {other}, {role}.", **values
    )
    if preference_name in results.responses.choices:
        sentence = make_message(
            "In “{preference}”, {own:.1%} of those who rated {brand} chose it, against {theirs:.1%} for "
            "{other}, {role}.",
            **values,
        )
    dated_sentence = _add_period(results, standings, sentence)
    return (
        (dated_sentence, variable_labels.describe_preference_direction(results, preference_name))
        if results.preferences[preference_name].best == "low"
        else dated_sentence
    )


def describe_small_bases(results: Results, standings: Standings, brand_count: int) -> Text:
    """Return the small-base note for the first `brand_count` brands of the comparison pair."""
    if results.is_brand_means:
        return ""
    pair = standings.find_comparison_pair(results) or ()
    return slide_bases.format_small_bases(standings.rater_counts, pair[:brand_count])


def _add_period(results: Results, standings: Standings, sentence: Message) -> Message:
    """Return `sentence` prefixed with the wave or waves that it covers, if the study is a tracker."""
    if standings.wave:
        return make_message("Latest wave ({wave}): {sentence}", wave=standings.wave, sentence=sentence)
    return make_message("All waves together: {sentence}", sentence=sentence) if results.waves else sentence
