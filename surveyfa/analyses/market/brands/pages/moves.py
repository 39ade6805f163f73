"""Sentences on the focus brand's simulated moves along the factors."""

from surveyfa.analyses.market.brands.pages.dimensions import describe_direction
from surveyfa.analyses.market.drivers.pages import claims
from surveyfa.analyses.market.drivers.result import Move
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import variable_labels
from surveyfa.core.messages import Message, make_message
from surveyfa.document.text import Text, truncate_text

NO_MOVE_MESSAGE = make_message("No move stands out.")


def describe_move_direction(results: Results, move: Move) -> Message:
    """Return the move's direction as a phrase, such as "towards “Health”"."""
    return describe_direction(results, move.factor, move.sign)


def describe_best_moves(results: Results, preference_name: str) -> Text:
    """Return a headline that names the one or two best moves, or says that there is none."""
    directions = [
        describe_move_direction(results, move) for move in results.preferences[preference_name].best_moves
    ]
    if len(directions) > 1:
        return make_message(
            "It would gain by a move {one}, or {other}.", one=directions[0], other=directions[1]
        )
    return make_message("Its best move is {way}.", way=directions[0]) if directions else NO_MOVE_MESSAGE


def list_move_advice(results: Results) -> tuple[Text, ...]:
    """Return sentences on the first preference's best move: its direction, attributes and gain."""
    preference_name = next(iter(results.preferences), None)
    if preference_name is None or not results.preferences[preference_name].options:
        return ()
    if not (best_moves := results.preferences[preference_name].best_moves):
        no_move_advice = NO_MOVE_MESSAGE, explain_no_move(results, preference_name)
        return no_move_advice, *_list_other_fixes(results, preference_name, ())
    other_directions = [describe_move_direction(results, move) for move in best_moves[1:]]
    alternative_sentence = (
        make_message(
            "A move {ways} would also gain, and is not shown to gain less.", ways=other_directions[:1]
        )
        if other_directions
        else ""
    )
    other_fixes = _list_other_fixes(results, preference_name, (*best_moves[0].more, *best_moves[0].less))
    return (
        describe_recommendation(results, preference_name),
        describe_move_attributes(results, best_moves[0]),
        (describe_share_gain(results, preference_name), alternative_sentence),
        *other_fixes,
    )


def _list_other_fixes(results: Results, preference_name: str, named_items: tuple[str, ...]) -> list[Text]:
    """Return a sentence on the top items with priority `fix` that are not in `named_items`, if any."""
    if not results.preferences[preference_name].key_drivers:
        return []
    other_items = [
        item
        for item in claims.split_items_to_fix(results, preference_name)[0][: claims.MAX_NAMED_ITEMS]
        if item not in named_items
    ]
    if not other_items:
        return []
    return [
        make_message("Also fix {items}.", items=claims.format_item_list(results, other_items))
        if named_items
        else claims.describe_first_fix(results, preference_name)
    ]


def describe_recommendation(results: Results, preference_name: str) -> Text:
    """Return the best move as an instruction, or `NO_MOVE_MESSAGE`."""
    assert results.positioning is not None
    best_moves = results.preferences[preference_name].best_moves
    return (
        make_message(
            "Move {brand} {way}.",
            brand=results.positioning.focus,
            way=describe_move_direction(results, best_moves[0]),
        )
        if best_moves
        else NO_MOVE_MESSAGE
    )


def describe_move_attributes(results: Results, move: Move) -> Text:
    """Return sentences that list the attributes to raise and to lower for `move`."""
    items_to_raise, items_to_lower = (
        [
            make_message("“{item}”", item=truncate_text(results.responses.wordings[item].rstrip(".。"), 22))
            for item in items
        ]
        for items in (move.more, move.less)
    )
    return (
        make_message("Play up: {items}.", items=items_to_raise) if items_to_raise else "",
        make_message("Play down: {items}.", items=items_to_lower) if items_to_lower else "",
    )


def describe_share_gain(results: Results, preference_name: str) -> Text:
    """Return the best move's gain in share with its 95% interval, or the reason why none is advised."""
    result = results.preferences[preference_name]
    if result.moves is None or not result.best_moves:
        return explain_no_move(results, preference_name)
    move = result.moves.iloc[0]
    choice_note = make_message("That share is modelled, among the people who chose a brand that they rated.")
    gain_sentence = make_message(
        "A step of {step:.2f} SD would add about {gain:.1f} points to its {now:.1%} share of preference "
        "(95% CI {lower:.1f} to {upper:.1f}).",
        step=abs(move["change"]),
        now=move["share"] - move["gain"],
        **{column: 100 * move[column] for column in ("gain", "lower", "upper")},
    )
    return gain_sentence, choice_note if preference_name in results.responses.choices else ""


def explain_no_move(results: Results, preference_name: str) -> Text:
    """Return the reason why no move is advised, or an empty string if one is."""
    result = results.preferences[preference_name]
    move_by_verdict = {move.verdict: move for move in reversed(result.options)}
    if "gain" in move_by_verdict:
        return ""
    if result.peaks:
        return make_message(
            "Preference peaks at a point on the map, and the slopes cannot say what nearing it would gain."
        )
    if "no-room" in move_by_verdict:
        return make_message(
            "Preference rises {way}, but the brand is about as far that way as the data can advise.",
            way=describe_move_direction(results, move_by_verdict["no-room"]),
        )
    if "small" in move_by_verdict:
        return make_message("The gains that are clear are too small to act on.")
    if any(move.verdict == "conflict" and move.factor in result.drivers for move in result.options):
        return make_message(
            "The slopes point to a move that would take some attribute the wrong way, so it is not advised."
        )
    if result.drivers and result.advice.empty:
        return make_message("No attribute has a clear direction in which to move.")
    return make_message(
        "No gain in “{preference}” is beyond chance.",
        preference=variable_labels.get_preference_label(results, preference_name),
    )
