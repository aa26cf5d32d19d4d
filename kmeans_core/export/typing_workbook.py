"""The typing tool as a workbook. Its formulas use only functions that Excel 2007 has.

A row of answers is worked out in three steps: each answer's *lookup* (its row on the Points sheet,
or its measure, or "x"), each cluster's score, and the result.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import BinaryIO

import numpy as np
import xlsxwriter
from xlsxwriter.utility import xl_col_to_name as letter
from xlsxwriter.worksheet import Worksheet

from kmeans_core.profiling.scorecard import Question, Scorecard, coordinates
from kmeans_core.tables.statistics import Floats
from kmeans_core.tables.values import Values

PASTE_ROWS, LAST_ROW = 1_000, 1_048_576
EXCEL_EPOCH = 25_569  # 1970-01-01
# On the Points sheet, rows count from 1 and columns from 0.
NAMES_ROW, START_ROW, FIRST_POINTS = 2, 3, 2
RESULTS = ("Cluster", "Cluster name", "How sure", "Message")
LOOKS: dict[str, dict[str, object]] = {
    "title": {"bold": True, "font_size": 15},
    "heading": {"bold": True, "font_color": "white", "bg_color": "#262730", "text_wrap": True},
    "text": {"text_wrap": True, "valign": "top"},
    "entry": {"bg_color": "#FFF8DC", "border": 1, "border_color": "#C8C8C8", "align": "left"},
    "result": {"bold": True, "bg_color": "#DCEBF7", "align": "left"},
    "sure": {"bg_color": "#DCEBF7", "align": "left", "num_format": "0%"},
    "message": {"font_color": "#B00020"},
    "working": {"font_color": "#6B6B6B"},
    "share": {"num_format": "0%", "align": "left"},
    "left": {"align": "left"},
    "points": {"num_format": "0.000###", "align": "left"},
}


@dataclass(frozen=True)
class _Entry:
    """A question's rows on the Points sheet. The first names it; the others hold points."""

    question: Question
    head: int
    last: int
    ends: tuple[float, float] = (0, 0)  # of a measure's coordinate

    def lookup(self, cell: str) -> str:
        own = self.question
        if own.answers:
            keys = f"Points!$B${self.head + 1}:$B${self.last}"
            # MATCH would take * and ? in an answer for wildcards.
            row = f'SUMPRODUCT(MAX((LOWER(TRIM({keys}))=LOWER(TRIM({cell}&"")))*ROW({keys})))'
            return f'IFERROR(ROUND(1/(1/{row}),0),"x")'  # Row 0, for no match, is an error.
        value = f"({cell}-{EXCEL_EPOCH})" if own.feature.type.kind == "date" else cell
        tests = [f"{value}>={own.low:.17g}", f"{value}<={own.high:.17g}"]
        tests += [f"{value}<>{code:.17g}" for code in own.codes[:20]]
        if unit := own.feature.log_unit:
            value = f"SIGN({value})*LN(1+ABS({value})/{unit:.17g})"
        value = f"MEDIAN({self.ends[0]:.17g},{value},{self.ends[1]:.17g})"
        return f'IF(ISNUMBER({cell}),IF(AND({",".join(tests)}),{value},"x"),"x")'

    def points(self, lookup: str, label: int) -> str:
        column = letter(FIRST_POINTS + label)
        if self.question.answers:
            return f"INDEX(Points!${column}$1:${column}${self.last},{lookup})"
        return f"{lookup}*Points!${column}${self.last}"


def write_scorecard(file: BinaryIO, card: Scorecard) -> None:
    with xlsxwriter.Workbook(file, {"in_memory": True}) as workbook:
        _Writer(workbook, card).write()


class _Writer:
    def __init__(self, workbook: xlsxwriter.Workbook, card: Scorecard) -> None:
        self._workbook, self._card = workbook, card
        self._look = {name: workbook.add_format(look) for name, look in LOOKS.items()}
        self._entries: list[_Entry] = []

    def write(self) -> None:
        titles = ("One row", "Many rows", "Accuracy", "Points")
        one, many, accuracy, points = map(self._workbook.add_worksheet, titles)
        for sheet in (one, many, accuracy, points):  # Users' text stays text, however it begins.
            sheet.add_write_handler(str, Worksheet.write_string)
        self._points(points)
        self._one_row(one)
        self._many_rows(many)
        self._accuracy(accuracy)

    def _points(self, sheet: Worksheet) -> None:
        card, scores = self._card, self._card.scores
        sheet.set_column(0, 1, 36)
        sheet.set_column(FIRST_POINTS, FIRST_POINTS + len(card.names), 22, self._look["points"])
        sheet.write(
            0, 0, "The cluster with the most points wins. You may rename the clusters here."
        )
        sheet.write_row(NAMES_ROW - 1, 0, ["Column", "Answer", *card.names], self._look["heading"])
        start = scores.intercepts - scores.means @ scores.slopes
        sheet.write_row(START_ROW - 1, 0, ["To start with", None, *start])
        row, at = START_ROW, 0
        for own in card.questions:
            slopes = scores.slopes[at : (at := at + len(own.feature.coordinates))]
            heading = [own.name, f"“{own.name}” must be {own.takes}."]
            sheet.write_row(row, 0, heading, self._look["result"])
            lines, ends = self._lines(own, slopes)
            for below, (answer, points) in enumerate(lines, row + 1):
                sheet.write_row(below, 1, [answer, *points])
            self._entries.append(_Entry(own, row + 1, row := row + 1 + len(lines), ends))

    def _lines(
        self, own: Question, slopes: Floats
    ) -> tuple[list[tuple[str, Floats]], tuple[float, float]]:
        """Each answer with its points. For a measure, its points a unit, and its two ends."""
        pipeline = self._card.pipeline
        if not own.answers:
            ends = coordinates(pipeline, {own.name: Values(np.array([own.low, own.high]))})
            unit = "for each unit" + " of its log" * bool(own.feature.log_unit)
            return [(unit, slopes[0])], (ends[0, 0], ends[1, 0])
        answers = [*own.answers, ""]  # A box that is not ticked can be an answer too.
        points = coordinates(pipeline, pipeline.read({own.name: own.values(answers)})) @ slopes
        lines = [line for line in zip(answers, points, strict=True) if not np.isnan(line[1][0])]
        typed = {answer.lower() for answer in answers}
        others = [(key, points[at]) for key, at in own.spellings.items() if key not in typed]
        return [*lines, *others], (0, 0)

    def _formulas(
        self, answers: Sequence[str], lookups: Sequence[str], scores: Sequence[str], cluster: str
    ) -> tuple[list[str], list[str], list[str]]:
        """The lookups, scores and results, given the addresses of those cells."""
        asked, found, scored = (f"{own[0]}:{own[-1]}" for own in (answers, lookups, scores))
        pairs = list(zip(self._entries, answers, lookups, strict=True))
        first, last = letter(FIRST_POINTS), letter(FIRST_POINTS + len(scores) - 1)
        names = f"Points!${first}${NAMES_ROW}:${last}${NAMES_ROW}"
        lookup_formulas = [f'IF(COUNTA({asked})=0,"",{own.lookup(cell)})' for own, cell, _ in pairs]
        score_formulas = []
        for label in range(len(scores)):
            terms = "+".join(own.points(cell, label) for own, _, cell in pairs)
            start = f"Points!${letter(FIRST_POINTS + label)}${START_ROW}"
            score_formulas.append(f'IF(COUNT({found})<{len(pairs)},"",{start}+{terms})')
        faulty = f'MATCH("x",{found},0)'
        messages = ",".join(f"Points!$B${own.head}" for own in self._entries)
        results = [
            f'IF({scores[0]}="","",MATCH(MAX({scored}),{scored},0))',
            f'IF({cluster}="","",INDEX({names},{cluster}))',
            f'IF({cluster}="","",1/SUMPRODUCT(EXP({scored}-MAX({scored}))))',
            f'IFERROR(CHOOSE({faulty},{messages}),"")',
        ]
        return lookup_formulas, score_formulas, results

    def _one_row(self, sheet: Worksheet) -> None:
        card, look, top = self._card, self._look, 9
        for column, width in enumerate((50, 28, 50)):
            sheet.set_column(column, column, width)
        sheet.set_column(4, 5, 12, look["working"], {"hidden": True})
        sheet.write(0, 0, "Typing tool", look["title"])
        sheet.write(
            1, 0, "Type an answer in each yellow cell. For a list, use the Many rows sheet."
        )
        sheet.write_row(top - 1, 0, ["Column", "Answer", "It takes"], look["heading"])
        for row, entry in enumerate(self._entries, top):
            own = entry.question
            sheet.write(row, 0, own.name, look["text"])
            sheet.write_blank(row, 1, None, look["entry"])
            sheet.write(row, 2, own.takes, look["text"])
            if own.answers:
                listed = f"=Points!$B${entry.head + 1}:$B${entry.head + len(own.answers)}"
                offer = {"validate": "list", "source": listed, "show_error": False}
                sheet.data_validation(row, 1, row, 1, offer)
        sizes = {"B": len(card.questions), "E": len(card.questions), "F": len(card.names)}
        answers, *working = ([f"{c}{top + 1 + i}" for i in range(n)] for c, n in sizes.items())
        *steps, results = self._formulas(answers, working[0], working[1], "B4")
        for cells, formulas in zip(working, steps, strict=True):
            for cell, formula in zip(cells, formulas, strict=True):
                sheet.write_formula(cell, formula, None, "")
        waiting = "Every answer is blank."
        results[-1] = f'IF({working[0][0]}="","{waiting}",{results[-1]})'
        sheet.write_column(3, 0, RESULTS)
        for row, (formula, style) in enumerate(zip(results, self._result_looks, strict=True), 3):
            sheet.merge_range(row, 1, row, 2, "", style)
            sheet.write_formula(row, 1, formula, style, waiting * (formula is results[-1]))
        sheet.set_selection(top, 1, top, 1)

    def _many_rows(self, sheet: Worksheet) -> None:
        card, look, n = self._card, self._look, len(self._card.questions)
        edges = np.cumsum([1, n, len(RESULTS), n, len(card.names)]).tolist()
        rows = PASTE_ROWS
        answers, results, lookups, scores = (
            [letter(column) + "{row}" for column in range(*ends)] for ends in pairwise(edges)
        )
        *steps, shown = self._formulas(answers, lookups, scores, results[0])
        formulas = [*shown, *steps[0], *steps[1]]
        styles = [*self._result_looks, *[look["working"]] * (len(formulas) - len(shown))]
        sheet.set_column(0, edges[-1], 18)
        sheet.set_column(edges[1] + 1, edges[1] + 1, 40)
        sheet.set_column(edges[2] - 1, edges[2] - 1, 60)
        working = [*card.features, *(f"Points: {name}" for name in card.names)]
        sheet.write_row(1, 0, ["Id (optional)", *card.features, *RESULTS], look["heading"])
        sheet.write_row(1, edges[2], [f"Working: {own}" for own in working], look["working"])
        sheet.set_row(1, 32)
        sheet.freeze_panes(2, 1)
        for row in range(2, rows + 2):
            for column, (formula, style) in enumerate(zip(formulas, styles, strict=True), edges[1]):
                sheet.write_formula(row, column, formula.format(row=row + 1), style, "")
        # A row without formulas would otherwise be passed over in silence.
        invite = f"Paste up to {rows:,} rows below, in this order of columns."
        bare = f"COUNTA({letter(edges[2])}:{letter(edges[2])})+2"
        past = f"INDEX(B:B,{bare}):{letter(n)}{LAST_ROW}"
        more = f"Too many rows: fill row {rows + 2}'s formulas down, from {letter(edges[1])} on."
        notice = f'IF(COUNTA({past})>0,"{more}","{invite}")'
        sheet.write_formula(0, 0, notice, look["title"], invite)

    def _accuracy(self, sheet: Worksheet) -> None:
        card, look = self._card, self._look
        sheet.set_column(0, 0, 12)
        sheet.set_column(1, 1, 50)
        sheet.set_column(2, 4, 22)
        sheet.write(0, 0, card.summary)
        headings = [
            "Cluster",
            "Name",
            "Rows tested",
            "Of its rows, found",
            "Of rows put in it, right",
        ]
        tables = (
            (headings, card.by_cluster),
            (["Columns", "Column added", "Accuracy"], card.curve),
        )
        row = 2
        for titles, table in tables:
            sheet.write_row(row, 0, titles, look["heading"])
            for below, line in enumerate(table.itertuples(), row + 1):
                for column, value in enumerate(line):
                    if not isinstance(value, float):
                        sheet.write(below, column, value, look["left"])
                    elif not np.isnan(value):
                        sheet.write(below, column, value, look["share"])
            row += len(table) + 2

    @property
    def _result_looks(self) -> list[object]:
        return [self._look[name] for name in ("result", "result", "sure", "message")]
