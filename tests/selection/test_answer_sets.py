"""The sets of answers and the batteries that the Data page offers to edit as one."""

import pandas as pd

from kmeans_core.selection.answers import answer_sets
from kmeans_core.selection.surveys import survey_of
from kmeans_core.tables.table import as_table
from tests.selection.test_roles import AGREE, draws
from tests.selection.test_surveys import battery


def test_columns_that_share_answers_form_one_set():
    frame = pd.DataFrame({"a": draws(AGREE), "b": draws(AGREE[1:]), "c": draws(list("xyz"))})
    assert [shared.columns for shared in answer_sets(as_table(frame), frame)] == [
        ("a", "b"),
        ("c",),
    ]


def test_batteries_are_told_apart_by_their_stems_and_answers():
    columns = battery() | battery("Q2_") | battery("Q3_", (1, 2)) | battery("Q4_", (-1, 1))
    assert [each.title for each in survey_of(as_table(pd.DataFrame(columns))).batteries] == [
        "Q1 (5, ratings)",
        "Q2 (5, ratings)",
        "Q3 (5, yes or no)",
        "Q4 (5, tick boxes)",
    ]
