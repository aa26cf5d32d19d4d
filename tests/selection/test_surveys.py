"""A survey's first answer: its weight, codes, boxes and batteries, and how people use the scale."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kmeans_core import cluster_table, suggest_settings
from kmeans_core.samples import BOXES, RATINGS, shopper_survey

ROWS = 120


def draws(values, seed=0):
    return np.random.default_rng(seed).permutation(np.resize(np.array(values), ROWS))


def battery(stem="Q1_", values=(1, 2, 3, 4, 5), items=5):
    return {f"{stem}{item}": draws(values, item) for item in range(1, items + 1)}


def guess(**columns):
    return suggest_settings(pd.DataFrame(columns), k=2)


@pytest.fixture(scope="module")
def shoppers():
    return shopper_survey(600, np.random.default_rng(0))


def test_the_first_guess_reads_a_survey(shoppers):
    settings = suggest_settings(shoppers, k=4)
    assert (settings.features, settings.weight) == (RATINGS, "weight")
    assert dict(settings.missing_codes) == dict.fromkeys(RATINGS, ("-1",))
    assert settings.tick_boxes == (BOXES,)
    assert (settings.cap, settings.center_rows) == ((), ())


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([-1, 1, 2, 3, 4], ("-1",)),
        ([-999, 1, 2, 3, 4, 5, 98, 99], ("-999", "98", "99")),
        ([1, 2, 3, 4, 5, 9], ("9",)),
        ([-1, *range(11)], ("-1",)),
        ([-99, -2, -1, 0, 1, 2], ("-99",)),
        ([-1, 1], None),
        ([-1, 0, 1], None),
        ([-2, -1, 1, 2], None),
        ([-3, -2, -1, 0, 1, 2], None),
        (list(range(1, 10)), None),
    ],
)
def test_codes_lie_outside_the_scale(values, codes):
    assert dict(guess(**battery(values=values)).missing_codes).get("Q1_1") == codes


def test_minus_one_among_ages_is_a_code_only_in_a_survey():
    ages = draws([*range(18, 100), -99, 999])
    assert dict(guess(age=ages, **battery()).missing_codes) == {"age": ("-99", "999")}
    assert dict(guess(age=ages, x=draws(range(50))).missing_codes) == {"age": ("-99", "999")}
    assert guess(age=draws(range(-1, 90)), x=draws(range(50))).missing_codes == ()


@pytest.mark.parametrize(
    ("name", "mean", "in_survey", "is_weight"),
    [
        ("weight", 1, True, True),
        ("wt_final", 25_000, True, True),
        ("Weight", 66, True, False),
        ("weight", 1.2, False, False),
        ("sampling_weight", 40, False, True),
    ],
)
def test_a_survey_weight_is_told_from_a_body_weight(name, mean, in_survey, is_weight):
    weights = mean * np.random.default_rng(0).lognormal(0, 0.4, ROWS)
    others = battery() if in_survey else {"height": draws(range(40))}
    settings = suggest_settings(pd.DataFrame({name: weights, **others}), k=2)
    assert (settings.weight == name) == is_weight


def test_a_survey_tools_own_columns_are_neither_features_nor_labels():
    frame = pd.DataFrame(
        {
            "IPAddress": [f"10.0.0.{row}" for row in range(ROWS)],
            "Duration (in seconds)": draws(range(60, 900, 7)),
            "ResponseId": [f"R_{row:x}" for row in range(ROWS)],
            "LocationLatitude": draws(np.linspace(40, 50, ROWS)),
            "Q1_Page Submit": draws(np.linspace(2, 30, ROWS)),
            **battery("Q", items=3),
        }
    )
    settings = suggest_settings(frame, k=2)
    assert (settings.features, settings.labels) == (("Q1", "Q2", "Q3"), ("ResponseId",))


def test_tick_boxes_take_part_where_there_are_few_ratings(shoppers):
    frame = shoppers[["age", *BOXES]].assign(height=shoppers["weight"] * 170)
    settings = suggest_settings(frame, k=2)
    assert set(BOXES) < set(settings.features)
    assert not any("constant" in warning for warning in cluster_table(frame, settings).warnings)


def test_centring_turns_levels_of_rating_into_kinds_of_people(shoppers):
    settings = suggest_settings(shoppers, k=4)
    plain = cluster_table(shoppers, settings)
    assert "how high people rate everything" in plain.level_finding.sentence
    centred = cluster_table(shoppers, replace(settings, center_rows=plain.level_finding.items))
    favourites = centred.centers.to_numpy().argmax(axis=1) // 3
    assert (sorted(favourites), centred.level_finding) == ([0, 1, 2, 3], None)

    answers = shoppers[list(RATINGS)].replace(-1, np.nan)
    assert plain.ratings.straight.tolist() == np.flatnonzero(answers.nunique(axis=1) == 1).tolist()


def test_the_command_takes_ranges_codes_and_centring(shoppers, command):
    assert "--center-rows" in command(shoppers, "-k", "4")
    features = "--features", f"{RATINGS[0]}..{RATINGS[8]}"
    said = command(shoppers, "-k", "4", *features, "--center-rows", "--missing-code", "5", "How*")
    assert "own mean over 9 features" in said
    assert "Missing codes (“-1”, “5”)" in said


def test_a_scale_may_have_words_at_its_ends_alone():
    scale = ("1 - Awful", "2", "3", "4", "Superb (5)")
    settings = suggest_settings(pd.DataFrame(battery(values=scale)), k=2)
    assert dict(settings.orders) == dict.fromkeys(battery(), scale)


def test_a_tick_may_be_the_number_of_its_box():
    boxes = {f"Q2_{box}": draws((box, np.nan), box) for box in (1, 2, 3)}
    assert guess(**boxes).tick_boxes == (tuple(boxes),)
