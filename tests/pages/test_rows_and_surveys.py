"""Rows left out and brought back, a corrected encoding, and a survey's own controls."""

import numpy as np

from kmeans_core.samples import BOXES, RATINGS, shopper_survey

DOGS = "name,height,weight\nAda,20.5,45\nBo,16.25,20\nCy,18.5,35\nDee,27.5,120\nTotal,82.75,220\n"


def test_a_total_is_listed_and_comes_back_with_one_click(visitor):
    visitor.upload("dogs.csv", DOGS)
    assert "Total :gray[· a total of other rows]" in visitor.text
    visitor.click("Bring back")
    assert visitor.session.settings.bring_back == (4,)
    assert "5 rows in" in visitor.open("cluster").text


def test_a_guessed_encoding_can_be_set(visitor):
    visitor.upload("towns.csv", "town,x,y\nKøge,1.5,7\nOslo,2.5,3\nRome,9,4\n".encode("cp850"))
    assert "was guessed" in visitor.text
    assert visitor.set("selectbox", "Encoding", "cp850").session.source.frame["town"][0] == "Køge"
    assert "was guessed" not in visitor.text


def test_a_survey_is_centred_and_its_straight_liners_set_aside(visitor):
    visitor.upload("survey.csv", shopper_survey(300, np.random.default_rng(0)).to_csv(index=False))
    visitor.set("slider", "Clusters", 4).open("cluster")
    assert "how high people rate everything" in visitor.text
    visitor.click("Centre within each person")
    assert visitor.session.settings.center_rows == RATINGS
    assert "how high people rate everything" not in visitor.text
    visitor.click("aside and refit")
    assert "same answer throughout" not in visitor.text

    visitor.tab(visitor.session.key("many"), True).set("checkbox", "Where have you", True)
    assert visitor.session.settings.features == (*RATINGS, *BOXES)


def test_a_total_in_a_log_that_is_rolled_up_can_be_brought_back(visitor):
    lines = [f"c{n % 9},2024-01-{n % 28 + 1:02},{n * 37 % 101 + 0.5}" for n in range(90)]
    total = sum(float(line.rpartition(",")[2]) for line in lines)
    visitor.upload("log.csv", "\n".join(["customer,date,amount", *lines, f"Total,,{total}"]))
    visitor.session.change(roll_up={"per": "customer", "amount": "amount"}, features=(), labels=())
    visitor.session.change(features=["Total spend"])
    assert visitor.run().click("Bring back").session.settings.bring_back == (90,)
