"""R code that reproduces the CFA or, if there is none, confirms the scales on a new sample."""

import re
import textwrap
from collections.abc import Iterator

import numpy as np
import pandas as pd

from surveyfa.analyses.measurement.confirmation.result import GENERAL
from surveyfa.analyses.results import Results
from surveyfa.core.messages import make_message
from surveyfa.core.series import IntSeries
from surveyfa.document.blocks import Code
from surveyfa.numerics.arrays import Bools
from surveyfa.reading.result import Coding
from surveyfa.reports.r_code import (
    R_IDENTIFIER,
    format_literal,
    format_vector,
    make_unique_name,
    wrap_code_line,
)

RESPONSE_PARSER_CODE = """answers <- function(text, missing = NULL, labels = NULL, codes = NULL) {
  x <- suppressWarnings(as.numeric(text))
  step <- match(ifelse(is.na(x), tolower(trimws(text)), x), tolower(labels))
  ifelse(x %in% missing, NA, ifelse(is.na(step), x, codes[step]))
}
d <- raw[0]"""
READER_CALLS = frozendict(
    {
        (".sav", ".zsav"): "haven::read_sav({}, user_na = TRUE)",
        (".dta",): "haven::read_dta({})",
        (".sas7bdat",): "haven::read_sas({})",
        (".xpt",): "haven::read_xpt({})",
        (".parquet", ".pq"): "arrow::read_parquet({})",
    }
)
MAX_LISTED_ROWS, MAX_BITMASK_ROWS = 40, 20_000


def make_lavaan_code(results: Results) -> Iterator[Code]:
    """Yield a code block that fits the model in lavaan, or nothing if there is no model.

    Brand studies yield nothing: their rows are not independent, and are transformed before analysis.
    """
    if results.responses.is_brand_study or (keys := _get_model_keys(results)) is None:
        return
    confirmation = results.confirmation
    used_names = {item for item in keys.index if R_IDENTIFIER.fullmatch(item)}
    r_names = {
        item: item if item in used_names else make_unique_name(f"item{n}", used_names)
        for n, item in enumerate(keys.index, 1)
    }
    signs = (keys.max(axis=1) > 0) * 2 - 1
    reversed_items = [
        item for item in keys.index if (signs[item] < 0) != results.responses.codings[item].turned
    ]
    model_lines = list(_generate_model_syntax(results, keys, r_names, used_names))
    design_lines, options = _generate_design_options(results, used_names)
    if confirmation and results.sample is None:
        data_lines = _generate_matrix_input(results, r_names, signs)
        options = ["sample.cov = r", f"sample.nobs = {confirmation.n}"]
    else:
        preparation_lines = [
            *_generate_response_parsing(results, r_names),
            *_generate_reverse_scoring(results, reversed_items, r_names),
            *design_lines,
        ]
        data_lines = [
            *map(wrap_code_line, _generate_file_input(results)),
            RESPONSE_PARSER_CODE,
            *map(wrap_code_line, preparation_lines),
        ]
        options = ["data = d", *options]
    options.append("std.lv = TRUE")
    if confirmation and confirmation.structure == "bifactor":
        options.append("orthogonal = TRUE")
    fit_lines = [
        "model <- '",
        *model_lines,
        "'",
        f"fit <- cfa(model, {', '.join(options)})",
        "summary(fit, fit.measures = TRUE, standardized = TRUE)",
    ]
    heading = (
        make_message("R code that repeats the confirmatory fit")
        if confirmation
        else make_message("lavaan syntax, to confirm the model on a new sample")
    )
    yield Code(heading, "\n".join(["library(lavaan)", *data_lines, *map(wrap_code_line, fit_lines)]))


def _get_model_keys(results: Results) -> pd.DataFrame | None:
    """Return the signed item × scale key of the CFA, or else of the scales with two or more items.

    Return None if there is no key, or if those scales have fewer than three items in total.
    """
    if results.confirmation or results.scoring_key is None:
        return results.confirmation.keys if results.confirmation else None
    # A factor with a single indicator is not identified.
    key = results.scoring_key[results.scoring_key.duplicated("factor", keep=False)]
    items = [item for item in results.correlation.matrix.index if item in key.index]
    keys = key.pivot(columns="factor", values="key").reindex(items, columns=key["factor"].unique())
    return keys.fillna(0) if len(items) >= 3 else None


def _generate_model_syntax(
    results: Results, keys: pd.DataFrame, r_names: dict[str, str], used_names: set[str]
) -> Iterator[str]:
    """Yield lavaan lines for the factors, any general factor and the correlated errors."""
    confirmation = results.confirmation
    factors = [_make_factor_name(scale, n, used_names) for n, scale in enumerate(keys.columns, 1)]
    for factor, (scale, key) in zip(factors, keys.items(), strict=True):
        items = key.index[key != 0]
        if confirmation:
            # lavaan takes a factor's sign from its first indicator, so the largest loading comes first.
            items = confirmation.loadings.loc[items, str(scale)].sort_values(ascending=False).index
        yield f"  {factor} =~ {' + '.join(r_names[item] for item in items)}"
    if confirmation and confirmation.structure != "correlated":
        indicators = (
            factors
            if confirmation.structure == "second-order"
            else [r_names[item] for item in confirmation.loadings[GENERAL].sort_values(ascending=False).index]
        )
        yield f"  {make_unique_name(GENERAL, used_names)} =~ {' + '.join(indicators)}"
    if confirmation:
        for first, second in confirmation.correlated_errors[["first", "second"]].to_numpy():
            yield f"  {r_names[first]} ~~ {r_names[second]}"


def _generate_matrix_input(results: Results, r_names: dict[str, str], signs: IntSeries) -> list[str]:
    """Return R lines that define `r`, the input matrix with its items in the keyed direction."""
    reflections = np.array(
        [signs[item] * (-1 if results.responses.codings[item].reverse else 1) for item in r_names]
    )
    assert results.responses.matrix is not None
    matrix = results.responses.matrix.loc[list(r_names), list(r_names)].to_numpy()
    keyed_matrix = matrix * np.outer(reflections, reflections)
    lower_triangle = format_vector(keyed_matrix[np.tril_indices(len(keyed_matrix))].round(6))
    return [
        wrap_code_line(f"r <- lav_matrix_lower2full({lower_triangle})"),
        wrap_code_line(f"rownames(r) <- colnames(r) <- {format_vector(r_names.values())}"),
    ]


def _generate_file_input(results: Results) -> Iterator[str]:
    """Yield R lines that read the data file as text into `raw`, and select the fitted rows."""
    confirmation, path, dialect = results.confirmation, results.responses.path, results.responses.dialect
    if confirmation is None:
        name, dialect = "new_sample.csv", {}
    else:
        name = path.name if path else "data.csv"
    reader = next((call for suffixes, call in READER_CALLS.items() if name.lower().endswith(suffixes)), None)
    if "sheet" in dialect:
        sheet = format_literal(dialect["sheet"])
        yield f'raw <- readxl::read_excel({format_literal(name)}, {sheet}, col_types = "text")'
    elif reader:
        yield f"raw <- {reader.format(format_literal(name))}"
        yield "raw[] <- lapply(raw, function(x) as.character(unclass(x)))"
    else:
        encoding = dialect.get("encoding", "utf-8").upper()
        encoding = "UTF-8-BOM" if encoding in ("ASCII", "UTF-8", "UTF-8-SIG") else encoding
        options = f'check.names = FALSE, colClasses = "character", fileEncoding = "{encoding}"'
        delimiter = format_literal(dialect.get("delimiter", ","))
        yield f"raw <- read.csv({format_literal(name)}, sep = {delimiter}, {options})"
    if confirmation:
        yield f"raw <- tail(as.data.frame(raw), {len(confirmation.rows)})"
        yield from _generate_row_filter(confirmation.rows)


def _generate_row_filter(is_fitted: Bools) -> Iterator[str]:
    """Yield R lines that keep the fitted rows, by row number or, if many are excluded, by bitmask.

    Above `MAX_BITMASK_ROWS` rows, a comment replaces the bitmask.
    """
    excluded_rows = np.flatnonzero(~is_fitted) + 1
    if 0 < len(excluded_rows) <= MAX_LISTED_ROWS:
        yield f"raw <- raw[-{format_vector(excluded_rows)}, ]"
    elif len(excluded_rows) and len(is_fitted) <= MAX_BITMASK_ROWS:
        hex_lines = textwrap.wrap(np.packbits(is_fitted, bitorder="little").tobytes().hex(), 72)
        yield "# One bit for each row says whether the model was fitted to it."
        yield f'bits <- paste(collapse = "", {format_vector(hex_lines)})'
        yield "at <- seq(1, nchar(bits), 2)"
        yield "raw <- raw[which(rawToBits(as.raw(strtoi(substring(bits, at, at + 1), 16))) > 0), ]"
    elif len(excluded_rows):
        yield f"# Keep only the {is_fitted.sum()} rows that analysis.confirmation.rows marks."


def _generate_response_parsing(results: Results, r_names: dict[str, str]) -> Iterator[str]:
    """Yield R lines that convert the items of `raw` to numbers in `d`, grouped by coding."""
    items_by_arguments: dict[str, list[str]] = {}
    for item in r_names:
        arguments = _format_coding_arguments(results.responses.codings[item])
        items_by_arguments.setdefault(arguments, []).append(item)
    for arguments, items in items_by_arguments.items():
        yield f"items <- {format_vector(items)}"
        renamed = [r_names[item] for item in items]
        target = "items" if renamed == items else format_vector(renamed)
        yield f"d[{target}] <- lapply(raw[items], answers{arguments})"


def _format_coding_arguments(coding: Coding) -> str:
    """Return the extra arguments of the R function `answers`: missing codes and response labels."""
    missing = [code for code in coding.missing if not isinstance(code, str)]
    sorted_labels = dict(sorted(coding.labels.items(), key=lambda label_and_code: label_and_code[::-1]))
    labels = f", labels = {format_vector(sorted_labels)}, codes = {format_vector(sorted_labels.values())}"
    return (f", missing = {format_vector(missing)}" if missing else "") + (labels if coding.labels else "")


def _generate_reverse_scoring(
    results: Results, reversed_items: list[str], r_names: dict[str, str]
) -> Iterator[str]:
    """Yield R lines that reverse each of `reversed_items` as minimum + maximum − response."""
    items_by_range_sum: dict[float, list[str]] = {}
    for item in reversed_items:
        range_sum = sum(results.responses.codings[item].scale or (0, 0))
        items_by_range_sum.setdefault(range_sum, []).append(r_names[item])
    for range_sum, items in items_by_range_sum.items():
        yield f"reversed <- {format_vector(items)}"
        yield f"d[reversed] <- {range_sum:g} - d[reversed]"


def _generate_design_options(results: Results, used_names: set[str]) -> tuple[list[str], list[str]]:
    """Return R lines that add the weight and cluster columns, and the estimation options of `cfa`."""
    confirmation, lines = results.confirmation, []
    is_ordinal = (
        confirmation.estimator == "wlsmv" if confirmation else results.correlation.method == "polychoric"
    )
    options = []
    if is_ordinal:
        options.append("ordered = TRUE")
    elif confirmation:
        options.append(f'estimator = "{confirmation.estimator.upper()}"')
    if confirmation.has_gaps if confirmation else results.sample and results.settings.missing != "listwise":
        options.append('missing = "pairwise"' if is_ordinal else 'missing = "fiml"')
    if (weight := results.responses.weight) is not None:
        name = make_unique_name("weight", used_names)
        lines.append(f"d${name} <- answers(raw[[{format_literal(str(weight.name))}]])")
        lines.append(f"d <- d[which(d${name} > 0), ]")
        options.append(f'sampling.weights = "{name}"')
    respondent_ids = results.responses.respondent
    if (
        respondent_ids is not None
        and results.sample
        and results.sample.respondents < results.sample.rows_analysed
        and not is_ordinal
    ):
        name = make_unique_name("person", used_names)
        lines.insert(0, f"d${name} <- raw[[{format_literal(str(respondent_ids.name))}]]")
        options.append(f'cluster = "{name}"')
    return lines, options


def _make_factor_name(factor: str, number: int, used_names: set[str]) -> str:
    """Return a unique R identifier for `factor`, or one based on `F<number>` if its name is not valid."""
    name = re.sub(r"[ -]+", "_", factor)
    return make_unique_name(name if R_IDENTIFIER.fullmatch(name) else f"F{number}", used_names)
