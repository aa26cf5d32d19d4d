ROWS = [f"c{row},{row // 30 * 50 + row}.5,{10 + row // 30 * 90},{row % 2}" for row in range(40)]
TABLE = "\n".join(["who,visits,paid,left", *ROWS])


def opened(visitor):
    visitor.upload("shop.csv", TABLE).set("multiselect", "Features", ["visits"])
    return visitor.set("slider", "Clusters (k)", 2).open("cluster")


def test_marked_columns_lead_the_cards_without_a_new_fit(visitor):
    session = opened(visitor).session
    fit = session.workspace.fitted(session.settings).fit
    for label, columns in (("Amounts to total", ["paid"]), ("Outcomes to compare", ["left"])):
        visitor.tab(session.key("worth"), True).widget("multiselect", label).set_value(columns)
        visitor.tab(session.key("worth"), True)
    assert "is 25% of the rows and 77% of paid" in visitor.text
    assert "77% of paid · Left rate: 50%" in visitor.text
    assert session.workspace.fitted(session.settings).fit is fit


def test_a_found_row_comes_with_its_peers(visitor):
    opened(visitor).set("text_input", "Find a row", "c39").set("number_input", "How many", 12)
    assert "The 12 rows most like c39" in visitor.text
    assert "3 are in other clusters" in visitor.text
    listed = next(table.value for table in visitor.app.dataframe if "Peer" in table.value)
    assert listed["Peer"].tolist()[:2] == ["c38", "c37"]


def test_the_analyst_picks_the_level_that_leads(visitor):
    session = opened(visitor).session
    visitor.tab(session.key("worth"), True).set("multiselect", "Outcomes to compare", ["left"])
    box = visitor.tab(session.key("worth"), True).widget("selectbox", "give the share of")
    assert box.value == "1"
    box.set_value("0")
    assert "Left is 0: 50%" in visitor.run().text


def test_the_run_is_folded_away_until_the_seed_moves(visitor):
    assert "Cost " not in opened(visitor).text
    assert "with seed 5" in visitor.set("slider", "Seed", 5).text
    assert "Cost " not in visitor.set("slider", "Clusters (k)", 3).text
    assert "Cost " in visitor.tab("method", True).text


def test_a_namesake_keeps_its_own_peers(visitor):
    visitor.open("data").upload("twins.csv", TABLE.replace("c3,", "Jo,").replace("c39,", "Jo,"))
    visitor.open("cluster").set("text_input", "Find a row", "jo").set("selectbox", "Peers of", 3)
    assert "most like Jo" in visitor.set("number_input", "How many", 2).text
    box = visitor.widget("selectbox", "Peers of")
    assert (box.options, box.value) == (["Jo (row 4)", "Jo (row 40)"], 3)
