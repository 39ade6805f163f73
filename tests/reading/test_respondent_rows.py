"""Each respondent is counted once, and legitimately identical rows raise no error."""

import numpy as np
import pandas as pd
import pytest
from support import MARKET_SETTINGS, assert_close, get_findings, simulate_likert, simulate_market

from surveyfa import Pipeline, SurveyError, read

SMALL_SAMPLE = simulate_likert(0, rows=60, items=6, factors=1)
LARGE_SAMPLE = simulate_likert(1, rows=300, items=6, factors=1)
ROLES = {"items": "a*", "respondent": "id", "brand": "brand", "preference": "liking"}


def get_finding_texts(result, code):
    return [str(finding) for finding in get_findings(result, code)]


def stack_frames(*frames):
    return pd.concat(frames, ignore_index=True)


def make_wide_table(long):
    table = long.pivot(index="id", columns="brand")
    return table.set_axis([f"{brand}_{item}" for item, brand in table.columns], axis=1).reset_index()


@pytest.mark.parametrize("name", ["record_id", "Participant", "Respondent ID", "id", "回答者ID"])
def test_repeated_id_error_names_the_column(name):
    frame = LARGE_SAMPLE.assign(**{name: np.arange(100).repeat(3)})
    with pytest.raises(SurveyError, match=f"'{name}' has 100 different IDs in 300 rows.*`respondent`"):
        read(frame, items="q*")
    assert Pipeline(items="q*", respondent=name, draws=10).run(frame).sample.respondents == 100
    responses = read(frame, items="q*", identical_rows="keep")
    assert "100 different IDs in 300 rows" in get_finding_texts(responses, "repeated-respondents")[0]


@pytest.mark.parametrize(
    "columns",
    [
        {name: np.arange(300) % 30 for name in ("Collector ID", "site_id", "group_id", "item_id")},
        {"id": np.arange(300) % 30, "respondent_id": np.arange(300)},
        {"id": np.arange(300) % 4},
        {"id": np.arange(300).clip(40)},
        {"id": [*range(250), *[None] * 50]},
        {"Subject": list("abcdefghijklmno") * 20},
        {"Respondent ID": [f"1.{number % 20}E+11" for number in range(300)]},
    ],
)
def test_non_respondent_ids_are_not_reported_as_repeated(columns):
    assert not get_findings(read(LARGE_SAMPLE.assign(**columns), items="q*"), "repeated-respondents")


def test_repeated_ids_warn_in_long_layout_and_raise_in_wide_layout():
    responses = read(simulate_market(), items="a*", brand="brand")
    assert "“id” has 120 different IDs in 720 rows" in get_finding_texts(responses, "repeated-respondents")[0]
    with pytest.raises(SurveyError, match="60 different IDs in 120 rows"):
        read(
            make_wide_table(simulate_market()).assign(id=np.arange(120) // 2),
            wide="{brand}_{item}",
            items="a*",
        )


@pytest.mark.parametrize("extra_columns", [{}, {"id": range(240)}, {"id": np.tile(range(60), 4)}])
def test_duplicated_table_requires_identical_rows(extra_columns, tmp_path):
    stack_frames(*[SMALL_SAMPLE] * 4).assign(**extra_columns).to_csv(path := tmp_path / "a.csv", index=False)
    with pytest.raises(SurveyError, match=r'(?s)180 rows are identical.*row 62.*"keep".*"drop"'):
        read(path)
    deduplicated, with_duplicates = (
        Pipeline(identical_rows=policy, draws=10).run(path) for policy in ("drop", "keep")
    )
    assert (deduplicated.sample.respondents, with_duplicates.sample.respondents) == (60, 240)
    assert_close(deduplicated.correlation.matrix, SMALL_SAMPLE.corr(), 1e-12)
    assert get_finding_texts(deduplicated, "identical-rows") == [
        "180 rows are identical to earlier ones, and were left out."
    ]
    assert get_finding_texts(with_duplicates, "identical-rows") == [
        "180 rows are identical to earlier ones, and were kept."
    ]


def test_first_duplicate_is_located_by_its_entire_multiindex_label():
    frame = pd.concat({"first": SMALL_SAMPLE, "second": SMALL_SAMPLE})
    with pytest.raises(SurveyError, match=r"the first: index \('second', 0\)"):
        read(frame)


def test_duplicated_row_block_and_wide_table_are_dropped():
    row_mask = read(stack_frames(LARGE_SAMPLE[:200], LARGE_SAMPLE[190:]), identical_rows="drop").is_kept
    assert list(np.flatnonzero(~row_mask)) == list(range(200, 210))
    table = make_wide_table(simulate_market())
    responses = read(stack_frames(table, table), wide="{brand}_{item}", items="a*", identical_rows="drop")
    assert responses.is_kept.tolist() == [True] * 720 + [False] * 720
    assert get_finding_texts(responses, "identical-rows")[0].startswith("120 rows")


@pytest.mark.parametrize(
    "identifying_column",
    [
        {"respondent_id": range(300)},
        {"sent": pd.date_range("2024-01-01", periods=300, freq="min")},
        {"remark": [f"a remark, number {number}" for number in range(300)]},
    ],
)
def test_scattered_duplicates_are_detected_by_id_timestamp_or_free_text(identifying_column):
    frame = LARGE_SAMPLE.assign(**identifying_column).iloc[[*range(300), 7, 150, 20]]
    assert list(np.flatnonzero(~read(frame, items="q*", identical_rows="drop").is_kept)) == [300, 301, 302]


THREE_ITEM_SAMPLE = simulate_likert(2, rows=3000, items=3, factors=1, categories=3)


@pytest.mark.parametrize(
    "frame",
    [
        THREE_ITEM_SAMPLE,
        (THREE_ITEM_SAMPLE > 2).astype(int),
        THREE_ITEM_SAMPLE.assign(
            sent=pd.Timestamp("2024") + pd.to_timedelta(np.arange(3000) * 4 // 5, "min")
        ),
        THREE_ITEM_SAMPLE.assign(site=np.arange(3000) % 20)
        .drop_duplicates()
        .sort_values(["site", *THREE_ITEM_SAMPLE]),
        stack_frames(
            SMALL_SAMPLE[:30],
            SMALL_SAMPLE * 0 + 3,
            SMALL_SAMPLE * np.nan,
            SMALL_SAMPLE[30:],
            SMALL_SAMPLE * 0 + 3,
        ),
        LARGE_SAMPLE.loc[LARGE_SAMPLE.index.repeat(np.arange(300) % 4 + 1)],
        SMALL_SAMPLE.sample(20_000, replace=True, random_state=0),
    ],
    ids=["few items", "binary", "same minute", "sorted", "straight and blank", "frequencies", "resampled"],
)
def test_legitimately_identical_rows_are_retained(frame):
    assert read(frame, items="q*").is_kept.all()


def test_rows_with_missing_weights_are_excluded_and_counted():
    frame = LARGE_SAMPLE.assign(w=np.where(np.arange(300) < 89, np.nan, np.arange(300) % 3 + 1))
    analysis, expected = (Pipeline(weight="w", draws=10).run(rows) for rows in (frame, frame[89:]))
    assert get_finding_texts(analysis, "blank-weights") == [
        "89 rows have no weight in “w”, and were left out."
    ]
    assert analysis.sample.respondents == 211
    assert not get_findings(analysis, "rows-left-out")
    assert_close(analysis.correlation.matrix, expected.correlation.matrix, 1e-12)


def test_replicate_ratings_are_averaged():
    replicated = stack_frames(simulate_market(0), simulate_market(1)).sample(frac=1, random_state=0)
    replicated.loc[3, "a0"] = np.nan
    means = replicated.groupby(["id", "brand"], sort=False).mean()
    responses = read(replicated, **ROLES)
    assert_close(responses.data.join(responses.preferences)[responses.is_kept], means, 1e-12)
    assert get_finding_texts(responses, "replicates-averaged")[0].startswith("720 pairs")
    analysis = Pipeline(**MARKET_SETTINGS).run(replicated)
    assert (analysis.sample.respondents, analysis.sample.rows_analysed) == (120, 720)


@pytest.mark.parametrize("id_count", [2, 10, 50, 150])
def test_non_unique_respondent_column_raises(id_count):
    frame = simulate_market().assign(id=np.random.default_rng(0).integers(id_count, size=120).repeat(6))
    with pytest.raises(SurveyError, match="unique to each respondent"):
        read(frame, **ROLES)


@pytest.mark.parametrize(
    ("other", "is_name"), [("EU", True), ("APAC", True), ("Female", False), ("F", False), ("2", False)]
)
def test_a_group_called_na(other, is_name, tmp_path):
    SMALL_SAMPLE.assign(g=["NA", other] * 30).to_csv(tmp_path / "a.csv", index=False)
    responses = read(tmp_path / "a.csv", group="g")
    assert set(responses.group.dropna()) == ({"NA", other} if is_name else {other})
    assert f"NA was read as a {'name' if is_name else 'blank'}" in get_finding_texts(responses, "na-name")[0]


def test_a_brand_called_na_and_a_blank_row_from_r(tmp_path):
    frame = simulate_market().replace({"brand": {"B0": "NA", "B1": "None"}})
    frame.to_csv(tmp_path / "a.csv", index=False)
    assert read(tmp_path / "a.csv", **ROLES).brand.tolist() == frame["brand"].tolist()
    simulate_market().reindex([0, -1, *range(1, 720)]).assign(id=lambda rows: rows["id"].fillna(0)).to_csv(
        tmp_path / "b.csv", index=False, na_rep="NA"
    )
    responses = read(tmp_path / "b.csv", **ROLES)
    assert list(np.flatnonzero(~responses.is_kept)) == [1]
    assert not get_findings(responses, "na-name")


@pytest.mark.parametrize(("header", "brand_count"), [("name", 3), ("name", 6), ("Brand", 6)])
def test_a_plain_table_of_means_is_mapped(header, brand_count):
    means = (
        simulate_market()
        .groupby("brand")
        .mean()
        .filter(like="a")
        .head(brand_count)
        .rename_axis(header)
        .reset_index()
    )
    inferred, declared = (Pipeline(draws=10, **settings).run(means) for settings in ({}, {"brand": header}))
    pd.testing.assert_frame_equal(inferred.positioning.brands, declared.positioning.brands)
    assert inferred.settings.brand == header
    assert f"“{header}”" in get_finding_texts(inferred, "brand-means")[0]
    with pytest.raises(SurveyError, match="at least 3 brands, and the data have 2"):
        Pipeline(brand=header).run(means.head(2))


def test_respondent_names_are_not_detected_as_brands():
    assert read(SMALL_SAMPLE.head(5).assign(name=list("vwxyz")), items="q*").brand is None
    assert read(SMALL_SAMPLE.head(20).assign(name=[f"Person {n}" for n in range(20)])).brand is None
