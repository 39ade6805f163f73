"""Map alternative spellings of a brand to one name, and detect brands split across spellings."""

from collections.abc import Collection, Mapping
from difflib import SequenceMatcher

from surveyfa.core.errors import SurveyError
from surveyfa.core.messages import format_list
from surveyfa.reading.ambiguities import format_flags
from surveyfa.reading.cells import normalise_key
from surveyfa.reading.selection import NameResolver


def map_brand_names(
    spellings: Collection[str], brand_names: Mapping[str, str], strict: bool
) -> dict[str, str]:
    """Map each of `spellings` to its canonical name in `brand_names`, or else to itself.

    If `strict`, a key of `brand_names` that is not among `spellings` raises `SurveyError`.
    """
    name_by_key = {normalise_key(spelling): name.strip() for spelling, name in brand_names.items()}
    observed_keys = set(map(normalise_key, spellings))
    for spelling in brand_names if strict else ():
        if normalise_key(spelling) not in observed_keys:
            raise NameResolver(filter(None, spellings), "brand").make_unknown_name_error(
                spelling, "brand_names"
            )

    def get_mapped_name(text: str) -> str:
        return name_by_key.get(normalise_key(text), text)

    # Mapped twice, since a target name may itself be a key of `brand_names`.
    return {text: get_mapped_name(get_mapped_name(text)) for text in spellings}


def reject_split_brands(
    missing_questions_by_brand: Mapping[str, set[str]], questions_by_other_name: Mapping[str, set[str]]
) -> None:
    """Raise `SurveyError` if a brand's questions seem to be split between two spellings of its name.

    The evidence is a name that has only questions which a brand lacks. Continuing would omit a brand,
    possibly the leader, from the ranking.
    """
    similarities = {
        (other_name, brand): SequenceMatcher(None, normalise_key(other_name), normalise_key(brand)).ratio()
        for other_name, asked_questions in questions_by_other_name.items()
        for brand, missing_questions in missing_questions_by_brand.items()
        if asked_questions and asked_questions <= missing_questions and other_name != brand
    }
    pairs: dict[str, str] = {}
    for other_name, brand in sorted(similarities, key=similarities.__getitem__, reverse=True):
        if (
            not {other_name, brand} & pairs.keys()
            and other_name not in pairs.values()
            and all(
                paired_brand != brand
                or not questions_by_other_name[paired_name] & questions_by_other_name[other_name]
                for paired_name, paired_brand in pairs.items()
            )
        ):
            pairs[other_name] = brand
    if not pairs:
        return
    flags = format_flags({"brand_names": pairs})
    questions = sorted(set().union(*(questions_by_other_name[other_name] for other_name in pairs)))
    raise SurveyError(
        f"{format_list(questions)} is asked of {format_list(list(pairs))}, but the other questions are asked "
        f"of {format_list(list(pairs.values()))}. If they are the same brands, merge them in `brand_names`. "
        "Check each pair, since it is inferred from the spelling:"
        f"\n  {flags}\nOtherwise, list them all in `keep_brands`."
    )
