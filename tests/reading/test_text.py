"""Guessed encodings, tables in markup, and text that is no table."""

import pytest

from kmeans_core import InputError, read_table


def towns(names):
    rows = (f"{names[n] if n < len(names) else 'Town'},{n * 7 % 31}.5\n" for n in range(40))
    return "town,x\n" + "".join(rows)


def test_western_words_are_read_right_and_shown():
    names = ["Hélène à Sète", "Orléans", "Besançon", "Nîmes", "Châteauroux"] * 8
    table = read_table(towns(names).encode("cp1252"))
    assert table.frame["town"].tolist() == names
    assert "“Hélène”, “à”, “Sète”, “Orléans”" in table.warnings[0]


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("cp1252", "Muñoz"), ("cp1250", "Łódź"), ("cp850", "Køge"), ("mac-roman", "Nîmes")],
)
def test_a_guess_is_warned_of_and_the_encoding_can_be_set(encoding, name):
    data = towns([name]).encode(encoding)
    assert "set the encoding" in read_table(data).warnings[0]
    assert read_table(data, encoding=encoding).frame["town"][0] == name


def test_an_encoding_that_is_given_or_unicode_draws_no_warning():
    assert read_table(towns(["Sète"]).encode("cp1252"), encoding="cp1252").warnings == ()
    assert read_table(towns(["Sète"]).encode("utf-16")).warnings == ()


def test_a_lone_byte_order_mark_is_an_empty_file_in_any_encoding():
    with pytest.raises(InputError, match="empty"):
        read_table(b"\xef\xbb\xbf", encoding="utf-16")


def test_a_file_cut_inside_a_character_names_its_line():
    with pytest.raises(InputError, match="Line 42 is not UTF-8"):
        read_table(towns(["Sète"]).encode() + "Zoë".encode()[:-1])


def test_a_web_page_gives_its_table(read, values):
    page = """<!DOCTYPE html><html><style>td {color: red}</style><body><h1>Teams</h1><table>
    <thead><tr><th rowspan=2>league<th colspan=2>home<th colspan=2>away
    <tr><th>won<th>lost<th>won<th>lost</thead>
    <tr><td rowspan=2><b>A &amp;<br>B</b><td>1,200.5<td>3<td>4<td>&nbsp;
    <tr><td>7<td>8<td>2<td>5</table>"""
    assert values(read(page)) == {
        "league": ["A & B", "A & B"],
        "home - won": [1200.5, 7],
        "home - lost": [3, 8],
        "away - won": [4, 2],
        "away - lost": [None, 5],
    }


def test_excels_xml_gives_its_table(read, values):
    def cell(text, more=""):
        return f'<Cell{more}><Data ss:Type="String">{text}</Data></Cell>'

    rows = [cell("x") + cell("y"), cell(1) + cell(5), cell(7, ' ss:Index="2"')]
    table = "".join(f"<Row>{row}</Row>" for row in rows)
    book = (
        f'<?xml version="1.0"?><Workbook><Worksheet><Table>{table}</Table></Worksheet></Workbook>'
    )
    assert values(read(book)) == {"x": [1, None], "y": [5, 7]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "Dear team,\n\nThe figures for 2024 are attached. Call me, please.\nThanks",
            "running text",
        ),
        (
            "It was late when we left\nthe harbour, and the wind had\ndropped. Nobody spoke.",
            "running",
        ),
        (
            "we should look at the stores again\nand then at all of the customers too",
            "running text",
        ),
        ("Hello there, this is a note.\nPlease ignore it, thanks.", "running text"),
        ("Dear Sir\nThanks for all", "running text"),
        ("[1, 2, 3]", "JSON"),
        ("[\n  [1.5, 2],\n  [3, 4]\n]\n", "JSON"),
        ('["a",\n"b"]', "JSON"),
        ('{"a": 1}\n{"a": 2}\n', "JSON"),
    ],
)
def test_what_is_no_table_is_refused(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "[id],[x]\n1,[2]\n3,[4]\n",
        "who, said\nAda, I like it very much indeed.\nBo, It is not for me at all.\n",
        'said,score\n"I like it, very much. Really.",5\nIt is not for me at all.,1\n',
    ],
)
def test_tables_that_look_like_it_are_read(read, text):
    assert read(text).frame.shape == (2, 2)
