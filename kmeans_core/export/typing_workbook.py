"""The typing tool as a workbook. Its formulas use only functions that Excel 2007 has.

A row of answers is worked out in three steps: each answer's *lookup* (its row on the Points sheet,
its number, "blank" or "x"), each cluster's score, and the result. Points are counted from the
average answer, so that a blank gets none.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import BinaryIO

import numpy as np
import xlsxwriter
from xlsxwriter.utility import xl_col_to_name as letter
from xlsxwriter.worksheet import Worksheet

from kmeans_core.preprocessing.step import spans_of
from kmeans_core.profiling.scorecard import Question, allowed_blanks, coordinates
from kmeans_core.profiling.typing_tool import TypingTool
from kmeans_core.tables.statistics import Floats
from kmeans_core.tables.values import SECONDS_A_DAY, Values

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


def _entry_format(question: Question) -> tuple[str, float]:
    """The number format of a cell for the answer, and what its stored value is multiplied by."""
    if question.takes_text:
        return "@", 1  # In any other cell, 1-10 would become a date.
    if question.feature.type.kind == "date":
        return "yyyy-mm-dd", 1
    if question.is_duration:
        return "[h]:mm:ss", SECONDS_A_DAY
    return ("0.0#%", 100) if question.feature.type.unit == "%" else ("General", 1)


@dataclass(frozen=True)
class _Entry:
    """A question's rows on the Points sheet: one names it, some hold points, the rest blanks."""

    question: Question
    head: int
    last: int  # with points
    end: int
    limits: Floats  # of a number's coordinate: the lowest, the mean and the highest

    def lookup(self, cell: str) -> str:
        question, value = self.question, f"{cell}*1"
        if (factor := _entry_format(question)[1]) != 1:
            value = f"ROUND({cell}*{factor},9)"
        typed = f'LOWER(TRIM({cell}&""))'
        if not question.takes_text:
            digits = f"SUMPRODUCT(--ISNUMBER(FIND({{0,1,2,3,4,5,6,7,8,9}},{cell})))"
            typed = f'IF({digits}=0,"",{value}&"")'

        def row_among(first: int, last: int) -> str:
            """0 for no match. MATCH would take * and ? in an answer for wildcards."""
            keys = f"Points!$B${first}:$B${last}"
            return f"SUMPRODUCT(MAX((LOWER(TRIM({keys}))={typed})*ROW({keys})))"

        # Dividing by row 0 is an error, and so gives "x".
        answer = f"ROUND(1/(1/{row_among(self.head + 1, self.last)}),0)"
        if not question.answers:
            answer = self._coordinate(value)
        if self.end > self.last:
            answer = f'IF({row_among(self.last + 1, self.end)}>0,"blank",{answer})'
        return f'IFERROR({answer},"x")'

    def _coordinate(self, value: str) -> str:
        question, (lowest, mean, highest) = self.question, self.limits
        if question.feature.type.kind == "date":
            value = f"({value}-{EXCEL_EPOCH})"
        in_range = f"AND({value}>={question.low:.17g},{value}<={question.high:.17g})"
        if unit := question.feature.log_unit:
            value = f"SIGN({value})*LN(1+ABS({value})/{unit:.17g})"
        return f'IF({in_range},MEDIAN({lowest:.17g},{value},{highest:.17g})-({mean:.17g}),"x")'

    def points(self, lookup: str, label: int) -> str:
        column = letter(FIRST_POINTS + label)
        if self.question.answers:  # For a blank, that is row 1, which is empty.
            return f"INDEX(Points!${column}$1:${column}${self.last},MAX(1,{lookup}))"
        return f"N({lookup})*Points!${column}${self.last}"


def write_scorecard(file: BinaryIO, card: TypingTool) -> None:
    with xlsxwriter.Workbook(file, {"in_memory": True}) as workbook:
        _Writer(workbook, card).write()


class _Writer:
    def __init__(self, workbook: xlsxwriter.Workbook, card: TypingTool) -> None:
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
        sheet.write_row(START_ROW - 1, 0, ["To start with", None, *scores.intercepts])
        head = START_ROW + 1
        spans = spans_of([question.feature for question in card.questions])
        for question, span in zip(card.questions, spans, strict=True):
            heading = [question.name, f"“{question.title}” must be {question.takes}."]
            sheet.write_row(head - 1, 0, heading, self._look["result"])
            lines, limits = self._lines(question, scores.means[span], scores.slopes[span])
            blanks = [] if "" in lines else ["", *question.blanks]
            rows = [[answer, *points] for answer, points in lines.items()]
            rows += [[blank, "counts as a blank"] for blank in blanks]
            for row, cells in enumerate(rows, head):
                sheet.write_row(row, 1, cells)
            end = head + len(rows)
            self._entries.append(_Entry(question, head, head + len(lines), end, limits))
            head = end + 1

    def _lines(
        self, question: Question, means: Floats, slopes: Floats
    ) -> tuple[dict[str, Floats], Floats]:
        """Each answer's points. For a number, its points a unit, and its `_Entry.limits`."""
        pipeline, name = self._card.pipeline, question.name
        if not question.answers:
            ends = coordinates(pipeline, {name: Values(np.array([question.low, question.high]))})
            unit = "unit of its log" if question.feature.log_unit else "unit"
            return {f"for each {unit} above average": slopes[0]}, np.insert(ends, 1, means)
        answers = [*question.answers, ""]  # A box that is not ticked can be an answer too.
        read = pipeline.read({name: question.values(answers)})
        points = (coordinates(pipeline, read) - means) @ slopes
        lines = {a: row for a, row in zip(answers, points, strict=True) if not np.isnan(row[0])}
        typed = {answer.lower() for answer in answers}
        others = {key: points[at] for key, at in question.spellings.items() if key not in typed}
        return lines | others, means

    def _formulas(
        self,
        entered: str,
        answers: Sequence[str],
        lookups: Sequence[str],
        scores: Sequence[str],
        cluster: str,
    ) -> tuple[list[str], list[str], list[str]]:
        """The lookups, scores and results, given the addresses of those cells.

        A row is idle until a cell from `entered` to the last answer is filled.
        """
        looked_up, scored = f"{lookups[0]}:{lookups[-1]}", f"{scores[0]}:{scores[-1]}"
        entries = list(zip(self._entries, answers, lookups, strict=True))
        first, last = letter(FIRST_POINTS), letter(FIRST_POINTS + len(scores) - 1)
        names = f"Points!${first}${NAMES_ROW}:${last}${NAMES_ROW}"
        idle = f"COUNTA({entered}:{answers[-1]})=0"
        lookup_formulas = [f'IF({idle},"",{entry.lookup(cell)})' for entry, cell, _ in entries]
        needed = len(entries) - allowed_blanks(self._card.pipeline, len(entries))
        too_few, faulty = f"COUNT({looked_up})<{needed}", f'MATCH("x",{looked_up},0)'
        score_formulas = []
        for label in range(len(scores)):
            terms = "+".join(entry.points(cell, label) for entry, _, cell in entries)
            start = f"Points!${letter(FIRST_POINTS + label)}${START_ROW}"
            score_formulas.append(f'IF(OR({too_few},ISNUMBER({faulty})),"",{start}+{terms})')
        messages = ",".join(f"Points!$B${entry.head}" for entry in self._entries)
        gaps = f"Too many blanks: it takes {needed} of the {len(entries)} answers."
        results = [
            f'IF({scores[0]}="","",MATCH(MAX({scored}),{scored},0))',
            f'IF({cluster}="","",INDEX({names},{cluster}))',
            f'IF({cluster}="","",1/SUMPRODUCT(EXP({scored}-MAX({scored}))))',
            f'IFERROR(CHOOSE({faulty},{messages}),IF(AND({lookups[0]}<>"",{too_few}),"{gaps}",""))',
        ]
        return lookup_formulas, score_formulas, results

    def _entry_look(self, question: Question, look: dict[str, object]) -> object:
        return self._workbook.add_format(look | {"num_format": _entry_format(question)[0]})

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
            question = entry.question
            sheet.write(row, 0, question.title, look["text"])
            sheet.write_blank(row, 1, None, self._entry_look(question, LOOKS["entry"]))
            sheet.write(row, 2, question.takes, look["text"])
            if question.answers:
                listed = f"=Points!$B${entry.head + 1}:$B${entry.head + len(question.answers)}"
                offer = {"validate": "list", "source": listed, "show_error": False}
                sheet.data_validation(row, 1, row, 1, offer)
        sizes = {"B": len(card.questions), "E": len(card.questions), "F": len(card.names)}
        answers, *working = ([f"{c}{top + 1 + i}" for i in range(n)] for c, n in sizes.items())
        *steps, results = self._formulas(answers[0], answers, working[0], working[1], "B4")
        for cells, formulas in zip(working, steps, strict=True):
            for cell, formula in zip(cells, formulas, strict=True):
                sheet.write_formula(cell, formula, None, "")
        waiting = "Every answer is blank."
        results[-1] = f'IF({working[0][0]}="","{waiting}",{results[-1]})'
        sheet.write_column(3, 0, RESULTS)
        for row, (formula, style) in enumerate(zip(results, self._result_looks, strict=True), 3):
            sheet.merge_range(row, 1, row, 2, "", style)
            sheet.write_formula(row, 1, formula, style, waiting if formula is results[-1] else "")
        sheet.set_selection(top, 1, top, 1)

    def _many_rows(self, sheet: Worksheet) -> None:
        card, look, n = self._card, self._look, len(self._card.questions)
        edges = np.cumsum([1, n, len(RESULTS), n, len(card.names)]).tolist()
        rows = PASTE_ROWS
        answers, results, lookups, scores = (
            [letter(column) + "{row}" for column in range(*ends)] for ends in pairwise(edges)
        )
        *steps, shown = self._formulas("A{row}", answers, lookups, scores, results[0])
        formulas = [*shown, *steps[0], *steps[1]]
        styles = [*self._result_looks, *[look["working"]] * (len(formulas) - len(shown))]
        sheet.set_column(0, edges[-1], 18)
        for column, question in enumerate(card.questions, 1):
            sheet.set_column(column, column, 18, self._entry_look(question, {}))
        sheet.set_column(edges[1] + 1, edges[1] + 1, 40)
        sheet.set_column(edges[2] - 1, edges[2] - 1, 60)
        working = [*card.features, *(f"Points: {name}" for name in card.names)]
        sheet.write_row(1, 0, ["Id (optional)", *card.features, *RESULTS], look["heading"])
        sheet.write_row(1, edges[2], [f"Working: {name}" for name in working], look["working"])
        sheet.set_row(1, 32)
        sheet.freeze_panes(2, 1)
        for row in range(2, rows + 2):
            for column, (formula, style) in enumerate(zip(formulas, styles, strict=True), edges[1]):
                sheet.write_formula(row, column, formula.replace("{row}", str(row + 1)), style, "")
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
