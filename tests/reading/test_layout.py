"""Finding the table: separators, headers, footnotes and rows of the wrong length."""

import pytest

HEADER = "name,height,weight\n"
ROWS = "Ada,20.5,45\nBo,16.25,20\nCy,18.5,35\nDee,27.5,120\n"
PLAIN = HEADER + ROWS
TABLE = {
    "name": ["Ada", "Bo", "Cy", "Dee"],
    "height": [20.5, 16.25, 18.5, 27.5],
    "weight": [45, 20, 35, 120],
}
SAME_TABLE = {
    "plain": PLAIN,
    "semicolons": PLAIN.replace(",", ";"),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "pasted cells": PLAIN.replace(",", "\t").replace("\n", "\r\n"),
    "pasted with decimal commas": PLAIN.replace(",", "\t").replace(".", ","),
    "bars": PLAIN.replace(",", "|"),
    "spaces": PLAIN.replace(",", " "),
    "spaces with decimal commas": PLAIN.replace(",", " ").replace(".", ","),
    "runs of spaces": "  " + PLAIN.replace(",", "    ").replace("\n", " \n "),
    "aligning tabs": PLAIN.replace(",", "\t").replace("Bo\t", "Bo\t\t"),
    "old Mac line ends": PLAIN.replace("\n", "\r"),
    "doubled line ends": PLAIN.replace("\n", "\r\r\n"),
    "no last line end": PLAIN.strip(),
    "end-of-file mark": PLAIN + "\x1a",
    "byte-order mark": "\ufeff" + PLAIN,
    "padding": PLAIN.replace(",", " , "),
    "space before quotes": PLAIN.replace(",", '", "').replace("\n", '"\n"').join('""')[:-2],
    "single quotes": PLAIN.replace(",", "','").replace("\n", "'\n'").join("''")[:-2],
    "wrapped lines": PLAIN.replace("\n", '"\n"').join('""')[:-2],
    "trailing separators": PLAIN.replace("\n", ",,\n"),
    "trailing separators below the header": HEADER + ROWS.replace("\n", ",\n"),
    "trailing separator in the header": HEADER.replace("\n", ",\n") + ROWS,
    "empty first column": "," + PLAIN.replace("\n", "\n,"),
    "sep line": "sep=;\n" + PLAIN.replace(",", ";"),
    "title": "Dog sizes\n" + PLAIN,
    "padded title": "Dog sizes,,\n,,\n" + PLAIN,
    "title with a comma": "Dog sizes, spring 2024\n\n" + PLAIN,
    "title with commas above semicolons": "Dogs, by size, 2024\n" + PLAIN.replace(",", ";"),
    "title above spaces": "Sizes of some dogs that we met\n\n" + PLAIN.replace(",", " "),
    "many titles": "A line about dogs\n" * 30 + PLAIN,
    "export details": "Exported,2024-01-31\nRows,4\nBy,Ada\n" + PLAIN,
    "wide export details": "Account,123,open,7\nOwner,Ada,since,2020\n\n" + PLAIN,
    "comments": "# one, two, three\n# 1, 2, 3\n" + PLAIN,
    "very many comments": "# a comment\n" * 1500 + PLAIN,
    "header as a comment": "# name height weight\n" + ROWS.replace(",", " "),
    "code fence": "```csv\n" + PLAIN + "```\n",
    "Markdown": "|name|height|weight|\n|---|--:|--:|\n|"
    + ROWS.replace(",", "|").replace("\n", "|\n|"),
    "database shell": HEADER.replace(",", " | ")
    + "-----+--------+------\n"
    + ROWS.replace(",", " | ")
    + "(4 rows)\n",
    "dashes for units": HEADER + ",-,-\n" + ROWS,
    "name of the row labels below the names": ",height,weight\nname,,\n" + ROWS,
    "underlined names": HEADER + "----,------,-\n" + ROWS + "\n(4 rows affected)\n",
    "numbers as formulas": PLAIN.replace("20.5", '="20.5"'),
    "groups above the names": ",Size,\n" + PLAIN,
    "two groups above the names": "Who,Size,\n" + PLAIN,
    "repeated groups above the names": "Who,Size,Size\n" + PLAIN,
    "units": HEADER + ",cm,kg\n" + ROWS,
    "units in brackets": HEADER + "[-],[furlongs],[stones]\n" + ROWS,
    "empty row below the header": HEADER + "\n" + ROWS,
    "empty rows inside": PLAIN.replace("Cy", "\n,,\n   \nCy"),
    "repeated header": PLAIN.replace("Cy", HEADER + "Cy"),
    "source": PLAIN + "Source: a kennel club\n",
    "source with commas": PLAIN + "Source: a kennel club, Leeds, in spring, rounded\n",
    "footnotes": PLAIN + ",,\n(a) Weighed while wet,,\n* Not a dog,,\n",
    "remark after a gap": PLAIN + "\nAll of them were weighed on the same day\n",
}


@pytest.mark.parametrize("text", SAME_TABLE.values(), ids=SAME_TABLE)
def test_every_spelling_gives_the_same_table_without_a_warning(read, values, text):
    table = read(text)
    assert values(table) == TABLE
    assert table.warnings == ()


def test_a_clean_file_draws_no_remark(read):
    table = read(PLAIN)
    assert table.notes == ()
    assert table.summary == (
        "Read 4 rows and 3 columns from UTF-8 text, separated by commas, decimal point, "
        "header in row 1."
    )


def test_what_was_skipped_is_quoted_with_its_row(read):
    notes = " ".join(read("Dog sizes\n" + PLAIN + "Total,82.75,220\nSource: a vet\n").notes)
    assert "row 1 above the table: “Dog sizes”" in notes
    assert "row 5 (“Total”)" in notes
    assert "row 8 below the table: “Source: a vet”" in notes


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\n1\n2\n", {"x": [1, 2]}),
        ("1.5\n2.5\n", {"Column 1": [1.5, 2.5]}),
        ("x\n1,5\n2,25\n3\n", {"x": [1.5, 2.25, 3]}),
        ("net income\n1 234,5\n12 000,25\n", {"net income": [1234.5, 12000.25]}),
        ("x\n1,234,567\n2,000\n", {"x": [1234567, 2000]}),
        ('x\n"1,234.5"\n"2,000"\n', {"x": [1234.5, 2000]}),
        ("full name\nAda King\nBo Li\n", {"full name": ["Ada King", "Bo Li"]}),
        ("item\nRoom 1\nRoom 2\n", {"item": ["Room 1", "Room 2"]}),
        ("12,5\n7\n13,75\n", {"Column 1": [12.5, 7, 13.75]}),
        ("x\n1,5\nNA\n2,25\n", {"x": [1.5, None, 2.25]}),
        ('name\n"King, Ada"\n"Li, Bo"\n', {"name": ["King, Ada", "Li, Bo"]}),
        ("Title\n\nx\n1\n2\n", {"x": [1, 2]}),
    ],
)
def test_a_single_column_stays_one_column(read, values, text, expected):
    assert values(read(text)) == expected


@pytest.mark.parametrize(
    ("text", "first_row"),
    [
        ("a;0,435\nb;0,5\n", ["a", 0.435]),
        ("a;0,435\n", ["a", 0.435]),
        ("1,5;2,5\n3,5;4,5\n", [1.5, 2.5]),
        ("1,5 2,5\n3,5 4,5\n", [1.5, 2.5]),
        ("1,2\n3,4\n", [1, 2]),
        ("1,2,3\n4,5,6\n7,8,9\n", [1, 2, 3]),
        ("1,2,3,4,5,6,7,8\n2,1,3,4,5,6,8,7\n", [1, 2, 3, 4, 5, 6, 7, 8]),
        ("1,2,3\n4.5,5.5,6.5\n", [1, 2, 3]),
        ("Ada,1990,2005\nBo,1985,2001\n", ["Ada", 1990, 2005]),
        ("2019,5.5\n2020,6.5\n2021,7.5\n", [2019, 5.5]),
        ("?,2.5,a\n1,3.5,b\n2,4.5,a\n", [None, 2.5, "a"]),
        ("Ada,,\nBo,1,2\nCy,3,4\n", None),
        ("y,n,y\nn,n,y\ny,y,n\ny,n,n\n", ["y", "n", "y"]),
        ("% made by a script\n 1.5e+00  2\n-3.0e-01  4\n", [1.5, 2]),
        ('18.0   8   307.0\t"big car"\n15.0   8   350.0\t"van"\n', [18, 8, 307, "big car"]),
    ],
)
def test_a_first_row_of_data_is_not_taken_for_a_header(read, values, text, first_row):
    table = read(text)
    assert table.source.header_row == 0
    if first_row is None:
        assert "Ada" in " ".join([*table.notes, *map(str, table.frame.iloc[0])])
    else:
        assert [column[0] for column in values(table).values()] == first_row


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("country,2019,2020", None),
        ("country,2020,2010", None),
        ("country,area,2020", None),
        ("place,1/22/20,1/23/20", None),
        ("athlete,100m,400m", None),
        ("#,x,y", None),
        ("# of legs,x,y", None),
        ("NA,None,y", None),
        (",0,1", ["Column 1", "0", "1"]),
        (",x,y", ["Column 1", "x", "y"]),
        ("a,x,x", ["a", "x", "x (2)"]),
        ("x,x (2),x", ["x", "x (2)", "x (3)"]),
        ("a,,y", ["a", "Column 2", "y"]),
        ('a,"two\nlines",y', ["a", "two lines", "y"]),
        ('"x","y"', ["Column 1", "x", "y"]),
        (",2019,2020\ncountry,,", ["country", "2019", "2020"]),
        ("who,Size,\n,min,max", ["who", "min", "max"]),
    ],
)
def test_headers(read, header, names):
    table = read(f"{header}\n{ROWS}")
    assert list(table.frame) == (names or header.split(","))
    assert table.frame.iloc[:, 2].tolist() == TABLE["weight"]
    assert table.warnings == ()


def test_numbered_columns_from_pandas_are_a_header(read, values):
    assert values(read("0,1\n0.5,1.5\n2.5,3.5\n")) == {"0": [0.5, 2.5], "1": [1.5, 3.5]}


def test_an_unnamed_index_above_text_columns_is_a_header(read):
    assert list(read(",pet,town\n0,cat,Rome\n1,dog,Oslo\n").frame) == ["Column 1", "pet", "town"]


def test_groups_join_the_names_that_repeat_below_them(read):
    table = read("Region,Men,,Women,\n,2019,2020,2019,2020\nNorth,1,2,3,4\nSouth,5,6,7,9\n")
    assert list(table.frame) == [
        "Region",
        "Men - 2019",
        "Men - 2020",
        "Women - 2019",
        "Women - 2020",
    ]
    assert len(table.frame) == 2


def test_a_survey_with_answer_options_in_a_second_row(read):
    table = read(
        "Id,Age?,Rate these,,Town\n,Response,Tea,Milk,Response\n1,30,4,5,Rome\n2,41,3,1,Oslo\n"
    )
    assert list(table.frame)[2:4] == ["Rate these - Tea", "Rate these - Milk"]
    assert table.frame["Id"].tolist() == [1, 2]


def test_a_survey_with_question_texts_and_import_ids_below_the_names(read, values):
    ids = ",".join(f'"{{""ImportId"":""{name}""}}"' for name in ("who", "QID1", "QID2"))
    table = read(f"name,height,weight\nYour name,How tall?,How heavy?\n{ids}\n{ROWS}")
    assert values(table) == TABLE
    assert table.warnings == ()


def test_question_texts_below_the_names_become_their_labels(read):
    ids = ",".join(f'"{{""ImportId"":""QID{n}""}}"' for n in range(3))
    table = read(f"who,Q1,Q2\nWho,How tall is your dog?,How heavy?\n{ids}\n{ROWS}")
    assert table.variable_labels == {"Q1": "How tall is your dog?", "Q2": "How heavy?"}
    assert read(HEADER + ",centimetres,kg\n" + ROWS).variable_labels == {}


def test_a_doubtful_second_header_row_is_warned_of_and_can_be_kept(read):
    text = HEADER + "Eve,tall,heavy\n" + ROWS
    assert "set the header row to 1" in read(text).warnings[0]
    assert read(text, header_row=1).frame["name"].tolist() == ["Eve", *TABLE["name"]]


def test_aligned_columns_may_hold_spaces_and_blanks(read, values):
    text = (
        "dog breed        height  weight\n"
        "Border Collie        20      45\n"
        "Pug                          14\n"
        "Old Water Dog        21      50\n"
    )
    assert values(read(text)) == {
        "dog breed": ["Border Collie", "Pug", "Old Water Dog"],
        "height": [20, None, 21],
        "weight": [45, 14, 50],
    }


def test_row_names_from_r(read, values):
    table = read('"x" "y"\n"New York" 1.5 2\n"Rome" 3.5 4\n')
    assert values(table) == {"Column 1": ["New York", "Rome"], "x": [1.5, 3.5], "y": [2, 4]}


@pytest.mark.parametrize(
    "last",
    [
        "Zed,,",
        "Notes,,",
        "Zed,NA,NA",
        "Sir Zed of the Glen,1,",
        "Total Eclipse,19,40",
        "Sum Yi,90,300",
        "Giant,900,5000",
        ",19,40",
        "Source: Ada,19,40",
        "\nZed,19,40",
        "#7,19,40",
    ],
)
def test_a_last_row_of_data_is_kept_without_a_warning(read, last):
    table = read(f"{PLAIN}{last}\n")
    assert (len(table.frame), table.flagged, table.warnings) == (5, {}, ())


@pytest.mark.parametrize("first", ["Zed,,", "Zed,NA,?", "Zed,pending,5", "Zed,unknown,unknown"])
def test_a_first_row_of_data_with_gaps_or_words_is_kept(read, first):
    assert read(f"{HEADER}{first}\n{ROWS}").frame["name"].tolist() == ["Zed", *TABLE["name"]]


def test_a_last_row_that_may_be_a_footnote_stays_in_the_table_with_a_flag(read):
    table = read(PLAIN + "Sir Zed of the Northern Glen,,\nSource: a vet\n")
    assert table.frame["name"].iloc[-1] == "Sir Zed of the Northern Glen"
    assert table.flagged == {4: "a possible footnote"}


@pytest.mark.parametrize("header_row", [None, 1])
def test_a_blank_first_row_under_an_empty_corner_is_data(read, header_row):
    table = read(f",height,weight\nAnna,,\n{ROWS}", header_row=header_row)
    assert table.frame["Column 1"].tolist() == ["Anna", *TABLE["name"]]


def test_setting_the_header_row_brings_back_a_row_taken_for_a_name(read):
    assert read(f",height,weight\nname,,\n{ROWS}", header_row=1).frame.iloc[0, 0] == "name"


def test_a_row_with_too_many_cells_is_reported(read):
    table = read(PLAIN.replace("Bo,16.25,20", "Bo,16.25,20,99"))
    assert table.frame.shape == (4, 3)
    assert "row 2" in table.warnings[0]
    assert "“99”" in table.warnings[0]


def test_odd_rows_far_down_keep_their_places_and_numbers(read):
    rows = [f"{n},{n % 7}.5" for n in range(5000)]
    rows[3000] += ",extra"
    rows[4000] = "4000"
    table = read("id,x\n" + "\n".join(rows))
    assert table.frame["id"].tolist() == list(range(5000))
    assert "too many cells in row 3001" in table.warnings[0]
    assert "too few cells in row 4001" in table.warnings[1]


def test_quoted_cells_keep_separators_quotes_and_line_breaks(read):
    table = read('a,b\n"x, ""y""\nz, w",1\n5" nail,2\n')
    assert table.frame["a"].tolist() == ['x, "y"\nz, w', '5" nail']


def test_a_quote_that_never_closes_swallows_no_rows(read):
    assert read(PLAIN.replace("Bo", '"Bo')).frame["weight"].tolist() == TABLE["weight"]
    table = read(PLAIN.replace("Bo", '"Bo').replace("Dee", '"Dee, Jr"'))
    assert table.frame["name"].tolist() == ["Ada", '"Bo', "Cy", "Dee, Jr"]


def test_rows_between_two_stray_quotes_are_warned_of(read):
    table = read(PLAIN.replace("Ada", '"Ada').replace("Cy", 'Cy 12"'))
    assert "swallowed rows 2 to 4" in table.warnings[0]


def test_a_line_that_excel_wrapped_for_its_quotes_is_split(read):
    table = read(PLAIN.replace("Bo,16.25,20", '"""Bo, Jr"",16.25,20"'))
    assert table.frame.iloc[1].tolist() == ["Bo, Jr", 16.25, 20]


def test_lines_of_two_whole_numbers_may_be_decimal_commas(read, values):
    text = "7,5\n2,25\n\n10,1\n"
    assert "set the decimal mark" in read(text).warnings[0]
    assert values(read(text, decimal=",")) == {"Column 1": [7.5, 2.25, 10.1]}
    assert (read(text, decimal=".").frame.shape, read(text, decimal=".").warnings) == ((3, 2), ())
    assert values(read("7,5\n2,05\n")) == {"Column 1": [7.5, 2.05]}


@pytest.mark.parametrize("copies", [1, 10])
@pytest.mark.parametrize("title", ["", "# Detail\n\n", "Detail\n"])
def test_a_wider_table_with_the_same_names_is_a_second_table(read, copies, title):
    second = "name,height,weight,age,litters\nAda,20.5,45,3,0\nBo,16.25,20,7,2\nCy,18.5,35,5,1\n"
    table = read(f"{HEADER}{ROWS * copies}\n{title}{second}")
    assert table.frame.shape == (4 * copies, 3)
    assert "second table" in table.warnings[0]


def test_only_a_column_without_name_and_values_is_dropped(read):
    assert list(read("a,,empty,,b\n1,,,2,3\n4,,,5,6\n").frame) == ["a", "empty", "Column 3", "b"]


def test_the_header_row_can_be_set(read):
    text = "Dog sizes\n\n" + PLAIN
    assert read(text).source.header_row == 3
    assert list(read(text, header_row=3).frame) == list(TABLE)
    assert list(read(text, header_row=4).frame) == ["Ada", "20.5", "45"]
    assert read(text, header_row=0).frame["Column 1"].tolist() == ["name", *TABLE["name"]]


def test_quotes_inside_quotes_from_r(read):
    table = read('"x" "said"\n"1" 1.5 "no"\n"2" 2.5 "a \\"yes\\""\n')
    assert table.frame["said"].tolist() == ["no", 'a "yes"']


def test_underlines_mark_the_columns_of_a_database_shell(read, values):
    text = "id    name     x\n----- -------- ----\n    1 Ada King  1.5\n    2 Bo       NULL\n"
    table = read(text + "\n(2 rows affected)\n\nCompletion time: 2024-01-01T10:00:00\n")
    assert values(table) == {"id": [1, 2], "name": ["Ada King", "Bo"], "x": [1.5, None]}


@pytest.mark.parametrize("second", ["town,people,area\nRome,100,5", "day,height\nMonday,3"])
def test_a_second_table_is_left_out_with_a_warning_and_can_be_read(read, values, second):
    text = f"{PLAIN}\n{second}\n"
    table = read(text)
    assert values(table) == TABLE
    assert "second table seems to begin in row 7" in table.warnings[0]
    assert list(read(text, header_row=7).frame) == second.split()[0].split(",")


@pytest.mark.parametrize("row", [HEADER, "Zed,pending,pending\n", "Zed,pending,\n"])
def test_words_after_an_empty_row_do_not_end_the_table(read, row):
    assert read(f"{PLAIN}\n{row}{ROWS}").frame["weight"].count() == 8


def test_the_separator_is_the_mark_that_the_header_has_too(read):
    assert read("tags,x\n" + "a;bb;c;d,1.25\nd;c;a;a,2.75\n" * 30).frame["x"].sum() == 120


@pytest.mark.parametrize("title", ["", "Sales by week\n"])
def test_tabs_separate_cells_that_are_full_of_commas(read, values, title):
    rows = "".join(f"May {day}, 2023\t{day},000,000\n" for day in range(1, 9))
    assert values(read(f"{title}Week\t\n{rows}"))["Column 2"][:2] == [1_000_000, 2_000_000]


def test_long_texts_do_not_stall_the_reader(read):
    assert read("text,x\n" + ("a." * 7000 + "@,1\n") * 9).frame.shape == (9, 2)


@pytest.mark.parametrize("ids", [(71, 72, 73), ("a", "b", "c")])
def test_items_in_words_below_their_question_are_part_of_the_header(read, ids):
    answers = ["Good,Poor,Bus,", "Poor,Good,,Car", "Good,Good,Bus,Car"]
    rows = "".join(f"{who},web,{own}\n" for who, own in zip(ids, answers, strict=True))
    table = read(f"Who,Via,Rate us,,Travel,\n,,Price,Staff,Bus,Car\n{rows}")
    assert list(table.types) == [
        "Who", "Via", "Rate us - Price", "Rate us - Staff", "Travel - Bus", "Travel - Car",
    ]  # fmt: skip
    assert len(table.frame) == 3


def test_a_total_without_numbers_is_not_said_to_be_kept(read):
    table = read(PLAIN + "Total,-,-\n")
    assert (len(table.frame), table.warnings) == (5, ())


def test_the_files_own_headings_are_kept(read):
    assert read("x, y ,x,\n1,2,3,4\n").headings == {"y": " y ", "x (2)": "x", "Column 4": ""}


def test_years_in_a_row_are_names_even_above_amounts_that_look_like_years(read):
    table = read("shop,2021,2022,2023\nA,1500,1820,2010\nB,1990,1750,2200\nC,2100,1900,1650\n")
    assert list(table.frame) == ["shop", "2021", "2022", "2023"]


def test_labelled_details_above_two_columns_are_no_data(read, values):
    table = read("Rows:,3\nVersion:,2\nname,x\nAda,1\nBo,7\nCy,3\n")
    assert (values(table), table.warnings) == ({"name": ["Ada", "Bo", "Cy"], "x": [1, 7, 3]}, ())


def test_a_header_that_could_be_data_is_warned_of_until_it_is_set(read):
    text = "dose,10,20,30\n" + "".join(f"{n},0.{n},1.{n},7.{n}\n" for n in range(1, 6))
    assert list(read(text).frame) == ["dose", "10", "20", "30"]
    text = "dose,15\n1,0.5\n2,0.7\n3,0.2\n"
    assert "set the header row to 0" in read(text).warnings[0]
    assert read(text, header_row=1).warnings == ()
