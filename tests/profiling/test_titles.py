import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kmeans_core.tables.titles import as_words, short_titles

QUESTION = "How satisfied were you on your last visit with the"
FILMS = "Please rank these films, with 1 for the one that you like best. - Saga: Episode"


def test_the_shared_part_of_long_names_is_what_gets_cut():
    names = [f"{QUESTION} food quality", f"{QUESTION} food price", f"{QUESTION} staff", "Age"]
    assert list(short_titles(names, 36).values()) == [
        "How satisfied were you… food quality",
        "How satisfied were you… food price",
        "How satisfied were you on… staff",
        "Age",
    ]


def test_in_a_sentence_an_item_stands_without_its_question():
    ages = "Age of the residents at the last census:"
    names = [f"{FILMS} I", f"{FILMS} II", f"{QUESTION} staff", f"{QUESTION} food"]
    titles = as_words([*names, f"{ages} 0-17", f"{ages} 18+"], 20)
    assert list(titles.values()) == [
        "Episode I", "Episode II", "staff", "food", "Age of the… 0-17", "Age of the… 18+",
    ]  # fmt: skip


def test_an_item_loses_its_brackets_with_its_question():
    names = [f"{QUESTION} following? [{item}]" for item in ("staff", "food")]
    assert list(as_words(names).values()) == ["staff", "food"]


def test_two_questions_about_the_same_items_stay_apart():
    names = [f"{ask} {item}" for ask in (FILMS, "Which of these films have you seen? - Episode")
             for item in ("I", "II")]  # fmt: skip
    assert list(as_words(names, 24).values())[::2] == [
        "Please rank… Episode I",
        "Which of… Episode I",
    ]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("MntMeatProducts", "amount of meat products"),
        ("NumWebVisitsMonth", "web visits per month"),
        ("avg_order_qty", "average order quantity"),
        ("Sepal.Length", "sepal length"),
        ("bill_length_mm", "bill length"),
        ("Annual Income (k$)", "Annual Income"),
        ("GDP", "GDP"),
        ("Q2_1", "Q2_1"),
        ("Pop", "Pop"),
        ("iPhone", "iPhone"),
    ],
)
def test_names_written_for_programs_are_spelled_as_words(name, words):
    assert as_words([name], units=False) == {name: words}


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.sets(st.lists(st.sampled_from(["Which of those", "a_b", "aB", "-", "(g)", "多" * 9]),
                        min_size=1, max_size=9).map(" ".join), max_size=8))  # fmt: skip
def test_different_names_never_get_one_title(names):
    for titles in (short_titles(names, 24), as_words(names, 24, units=False)):
        assert len(set(titles.values())) == len(names)


def test_a_whole_question_keeps_the_words_before_what_differs():
    ask = "Would you describe yourself to a friend as a fan of the"
    names = [f"{ask} {saga} films? - Response" for saga in ("Red Moon", "Red Sun")]
    assert as_words(names, 40)[names[1]] == "…a friend as a fan of the Red Sun films?"
