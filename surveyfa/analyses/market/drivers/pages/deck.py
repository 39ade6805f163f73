"""Key-driver slides: a separate deck, or one slide for each preference in a brand deck."""

from collections.abc import Iterator, Sequence

from surveyfa.analyses.market.drivers.pages import claims
from surveyfa.analyses.market.drivers.pages.exhibits import (
    make_importance_chart,
    make_key_drivers_table,
    make_priorities_chart,
)
from surveyfa.analyses.market.segments.pages import describe_segments
from surveyfa.analyses.market.slide_layout import compute_item_figure_size
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import variable_labels
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Beside, Block, Paragraph, Points, Section, Tiles
from surveyfa.document.references import Citations
from surveyfa.document.text import Text

MAX_LISTED_ITEMS, MAX_SUMMARY_ITEMS = 5, 10
FOLLOWING_SLIDE_NAMES = "map", "planes", "rivals", "segments", "what-if", "trust"
CAUSALITY_CAVEAT = make_message(
    "These are associations in people's ratings, not proof of cause: test a change before investing."
)
IMPORTANCE_GUIDE = make_message(
    "An item's importance is its share of what the items explain together. The shares add up to 100%."
)
DRIVER_FINDING_CODES = "no-key-drivers", "drivers-inflated"


def make_slides(results: Results) -> Iterator[Section]:
    """Yield the key-driver slides: one for each preference in a brand deck, and otherwise a full deck."""
    preference_names = claims.list_analysed_preferences(results)
    if results.positioning:
        yield from (_make_brand_study_slide(results, preference_name) for preference_name in preference_names)
    elif preference_names:
        yield _make_summary_slide(results, preference_names[0])
        for preference_name in preference_names:
            yield _make_importance_slide(results, preference_name)
            yield from _make_priorities_slide(results, preference_name)
        yield _make_diagnostics_slide(results, preference_names[0])


def make_appendix(results: Results) -> Iterator[Section]:
    """Yield the appendix section with each preference's table of key drivers."""
    if tables := [
        make_key_drivers_table(results, preference_name)
        for preference_name in claims.list_analysed_preferences(results)
    ]:
        yield Section("item-drivers", make_message("Key drivers in full"), IMPORTANCE_GUIDE, tables)


def describe_methods(results: Results, cite: Citations) -> Iterator[Text]:
    """Yield the methods sentences on item importance and missing responses."""
    for preference_name in claims.list_analysed_preferences(results)[:1]:
        measure = (
            cite(make_message("its Shapley share of R²"), "shapley")
            if claims.get_key_drivers(results, preference_name)[1].exact
            else cite(make_message("its relative weight"), "relative-weights")
        )
        yield make_message(
            "An item's importance was {measure}, from Pearson correlations, with intervals from resampling "
            "respondents.",
            measure=measure,
        )
        if results.sample and results.sample.has_missing_values:
            yield make_message("For that, missing answers were handled by the EM algorithm.")


def _list_driver_warnings(results: Results) -> list[Text]:
    return [
        finding.message
        for code in DRIVER_FINDING_CODES
        for finding in results.findings
        if (finding.code, finding.level) == (code, "warning")
    ]


def _make_summary_slide(results: Results, preference_name: str) -> Section:
    table, summary = claims.get_key_drivers(results, preference_name)
    strengths = table.index[(table["priority"] == "keep") & ~table["borderline"]][: claims.MAX_NAMED_ITEMS]
    findings: list[Text] = [claims.describe_item_r_squared(results, preference_name)]
    findings += [claims.describe_top_importance(results, preference_name)] if summary.linked else []
    items_to_keep_high, items_to_keep_low = claims.split_by_direction(
        results, preference_name, () if summary.measure == "lead" else strengths
    )
    if items_to_keep_high:
        items = claims.format_item_list(results, items_to_keep_high)
        findings.append(
            make_message(
                "Keep up {items}: important, and rated better than the other drivers on average.", items=items
            )
        )
    if items_to_keep_low:
        findings.append(
            make_message(
                "Keep {items} low: less is better, and it matters.",
                items=claims.format_item_list(results, items_to_keep_low),
            )
        )
    findings += [
        claims.describe_leading_items(results, other_preference)
        for other_preference in claims.list_analysed_preferences(results)[1:3]
    ]
    findings += [describe_segments(results)] if results.segments else []
    no_map_note = make_message("Without a dimension to place the brands on, there is no map.")
    fix_sentence = claims.describe_first_fix(results, preference_name)
    left: list[Block] = [
        *([Paragraph(no_map_note)] if results.responses.is_brand_study else []),
        Points(make_message("Key findings"), findings, "numbered"),
        *([Points(make_message("What to fix"), [fix_sentence], "advice")] if fix_sentence else []),
        Points(make_message("Main caveat"), [*_list_driver_warnings(results)[:1], CAUSALITY_CAVEAT], "small"),
    ]
    size = compute_item_figure_size(results, 0.48, 0.85)
    chart = make_importance_chart(results, preference_name, size, "top-drivers", MAX_SUMMARY_ITEMS)
    return Section(
        "answer",
        make_message("The answer"),
        "",
        [Beside(left, [chart])],
        claims.describe_leading_items(results, preference_name),
    )


def _make_importance_slide(results: Results, preference_name: str) -> Section:
    table = claims.get_key_drivers(results, preference_name)[0]
    right: list[Block] = [
        Points(
            make_message("The largest shares"),
            [
                claims.format_item_importance(results, preference_name, item)
                for item in table.index[:MAX_LISTED_ITEMS]
            ],
        ),
        Paragraph(
            (
                claims.describe_item_r_squared(results, preference_name),
                claims.describe_sign_reversals(results, preference_name),
            ),
            "small",
        ),
    ]
    size = compute_item_figure_size(results, 0.66)
    blocks = [Beside([make_importance_chart(results, preference_name, size, "key-drivers")], right, 0.66)]
    return Section(
        variable_labels.make_numbered_name(results, "key-drivers", preference_name),
        make_message("Key drivers"),
        IMPORTANCE_GUIDE,
        blocks,
        claims.describe_top_importance(results, preference_name),
    )


def _make_priorities_slide(results: Results, preference_name: str) -> Iterator[Section]:
    chart = make_priorities_chart(results, preference_name, compute_item_figure_size(results, 0.7))
    if chart is None:
        return
    table = claims.get_key_drivers(results, preference_name)[0]
    definite_items, borderline_items = claims.split_items_to_fix(results, preference_name)
    items_to_keep_high, items_to_keep_low = claims.split_by_direction(
        results, preference_name, table.index[table["priority"] == "keep"]
    )
    item_lists = [
        (make_message("Fix first"), definite_items),
        (make_message("Perhaps fix: near a line"), borderline_items),
        (make_message("Keep up"), items_to_keep_high),
        (make_message("Keep low"), items_to_keep_low),
    ]
    right = [
        Points(heading, _truncate_list(claims.quote_items(results, items)))
        for heading, items in item_lists
        if items
    ]
    guide = make_message(
        "The higher an item stands, the more it matters to “{preference}”. The further right, the better it "
        "is rated.",
        preference=variable_labels.get_preference_label(results, preference_name),
    )
    title = make_message("Importance against performance")
    blocks = [Beside([chart], right, 0.7)]
    yield Section(
        variable_labels.make_numbered_name(results, "priorities", preference_name),
        title,
        guide,
        blocks,
        claims.describe_first_fix(results, preference_name),
    )


def _truncate_list(lines: Sequence[Text]) -> list[Text]:
    """Return `lines`, cut to `claims.MAX_NAMED_ITEMS` and a count if at least two would be omitted."""
    overflow_note = [make_message("Others: {count}", count=len(lines) - claims.MAX_NAMED_ITEMS)]
    return (
        [*lines[: claims.MAX_NAMED_ITEMS], *overflow_note]
        if len(lines) > claims.MAX_NAMED_ITEMS + 1
        else list(lines)
    )


def _make_brand_study_slide(results: Results, preference_name: str) -> Section:
    priorities_size = compute_item_figure_size(results, 0.56, 0.85)
    priorities = make_priorities_chart(results, preference_name, priorities_size)
    importance_size = compute_item_figure_size(results, 0.42 if priorities else 1, 0.85)
    importance = make_importance_chart(results, preference_name, importance_size, "key-drivers")
    return Section(
        variable_labels.make_numbered_name(results, "key-drivers", preference_name),
        make_message("Key drivers"),
        (
            claims.describe_item_r_squared(results, preference_name),
            claims.describe_first_fix(results, preference_name),
        ),
        [Beside([importance], [priorities], 0.43) if priorities else importance],
        claims.describe_leading_items(results, preference_name),
        insert_before=FOLLOWING_SLIDE_NAMES,
    )


def _make_diagnostics_slide(results: Results, preference_name: str) -> Section:
    table, summary = claims.get_key_drivers(results, preference_name)
    r_squared = results.preferences[preference_name].item_r_squared
    tiles: list[tuple[Text, Text]] = [
        (f"{summary.respondents:,}", make_message("Respondents")),
        (f"{len(table):,}", make_message("Items")),
        (f"{r_squared:.0%}", make_message("Variance explained")),
    ]
    has_missing_values = (
        results.sample is not None and results.sample.complete_rows < results.sample.rows_analysed
    )
    checks = [
        make_message("The items' link is beyond chance ({p:p}).", p=summary.p_value)
        if summary.linked
        else "",
        make_message(
            "The widest 95% interval of an item's importance spans {width:.0f} points.",
            width=100 * (table["upper"] - table["lower"]).max(),
        ),
        make_message("Missing answers were estimated from each person's other answers.")
        if has_missing_values
        else "",
        claims.describe_sign_reversals(results, preference_name),
    ]
    limitations = [
        CAUSALITY_CAVEAT,
        make_message("Items that rise and fall together share the credit, and what was not asked gets none."),
        make_message("Performance is relative: it says which items lag, not whether a rating is good."),
    ]
    right: list[Block] = [Points(make_message("What it cannot tell"), limitations)]
    left: list[Block] = [Points(make_message("Checks"), [check for check in checks if check])]
    if warnings := _list_driver_warnings(results):
        left.append(Points(make_message("What to check"), warnings[:2], "caution"))
    blocks: list[Block] = [Tiles(tiles), Beside(left, right)]
    return Section(
        "trust",
        make_message("How far to trust it"),
        "",
        blocks,
        claims.describe_item_r_squared(results, preference_name),
    )
