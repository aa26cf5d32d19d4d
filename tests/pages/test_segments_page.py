ROWS = [f"c{row},{row // 30 * 50 + row}.5,{10 + row // 30 * 90},{row % 2}" for row in range(40)]
TABLE = "\n".join(["who,visits,paid,left", *ROWS])


def opened(visitor):
    visitor.open("data").upload("shop.csv", TABLE).open("cluster")
    visitor.session.change(features=["visits"], k=2, metric="euclidean", log=[], cap=[])
    return visitor.run()


def test_marked_columns_lead_the_cards_without_a_new_fit(visitor):
    session = opened(visitor).session
    fit = session.workspace.fitted(session.settings).fit
    for label, columns in (("Amounts to total", ["paid"]), ("Outcomes to compare", ["left"])):
        visitor.tab(session.key("worth"), True).widget("multiselect", label).set_value(columns)
        visitor.tab(session.key("worth"), True)
    assert "is 25% of the rows and 77% of paid" in visitor.text
    assert "**77% of paid** · **Left rate: 50%**" in visitor.text
    assert session.workspace.fitted(session.settings).fit is fit


def test_a_found_row_comes_with_its_peers(visitor):
    opened(visitor).set("text_input", "Find a row", "c39").set("number_input", "How many", 12)
    assert "The 12 rows most like c39" in visitor.text
    assert "3 are in other clusters" in visitor.text
    listed = next(table.value for table in visitor.app.dataframe if "Peer" in table.value)
    assert listed["Peer"].tolist()[:2] == ["c38", "c37"]
