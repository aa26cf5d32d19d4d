"""The typing tool as a workbook. Its formulas use only functions that Excel 2007 has.

A row of answers is worked out in three steps: each answer's *lookup* (its row on the Points sheet,
its number, "blank", or "x" if it is invalid), each cluster's score, and the result. Points are
counted from the average answer, so that a blank gets none.
"""

from dataclasses import dataclass
from itertools import pairwise, repeat
from typing import BinaryIO, NamedTuple

import numpy as np
import xlsxwriter
from xlsxwriter.utility import xl_col_to_name as letter
from xlsxwriter.worksheet import Worksheet

from kmeans_core.preprocessing.step import spans_of
from kmeans_core.profiling.scorecard import Question, allowed_blanks, coordinates
from kmeans_core.profiling.typing_tool import TypingTool
from kmeans_core.tables.statistics import Floats
from kmeans_core.tables.values import SECONDS_PER_DAY, Values

PASTE_ROWS, LAST_ROW = 1_000, 1_048_576
EXCEL_EPOCH = 25_569  # 1 January 1970, as Excel counts days
# On the Points sheet, rows count from 1 and columns from 0.
NAMES_ROW, START_ROW, FIRST_POINTS = 2, 3, 2
# Each result's title, and its style.
RESULTS = {"Cluster": "result", "Cluster name": "result", "How sure": "sure", "Message": "message"}
STYLES: dict[str, dict[str, object]] = {
    "title": {"bold": True, "font_size": 15},
    "heading": {"bold": True, "font_color": "white", "bg_color": "#262730", "text_wrap": True},
    "text": {"text_wrap": True, "valign": "top"},
    "answer": {"bg_color": "#FFF8DC", "border": 1, "border_color": "#C8C8C8", "align": "left"},
    "result": {"bold": True, "bg_color": "#DCEBF7", "align": "left"},
    "sure": {"bg_color": "#DCEBF7", "align": "left", "num_format": "0%"},
    "message": {"font_color": "#B00020"},
    "working": {"font_color": "#6B6B6B"},
    "share": {"num_format": "0%", "align": "left"},
    "left": {"align": "left"},
    "points": {"num_format": "0.000###", "align": "left"},
}


def _answer_format(question: Question) -> tuple[str, float]:
    """The number format of a cell for the answer, and what its stored value is multiplied by."""
    if question.takes_text:
        return "@", 1  # In any other cell, 1-10 would become a date.
    if question.feature.type.kind == "date":
        return "yyyy-mm-dd", 1
    if question.is_duration:
        return "[h]:mm:ss", SECONDS_PER_DAY
    return ("0.0#%", 100) if question.feature.type.unit == "%" else ("General", 1)


@dataclass(frozen=True)
class _Block:
    """A question's rows on the Points sheet: its name, its points, and what counts as blank."""

    question: Question
    head: int  # the row that names it
    last: int  # the last row with points
    end: int  # the last row, including the answers that count as blank
    limits: Floats  # a numeric answer's lowest, mean and highest value, after any log and cap

    def lookup(self, cell: str) -> str:
        """The formula for the lookup of the answer in this cell."""
        question, value = self.question, f"{cell}*1"
        if (factor := _answer_format(question)[1]) != 1:
            value = f"ROUND({cell}*{factor},9)"
        typed = f'LOWER(TRIM({cell}&""))'
        if not question.takes_text:
            digits = f"SUMPRODUCT(--ISNUMBER(FIND({{0,1,2,3,4,5,6,7,8,9}},{cell})))"
            typed = f'IF({digits}=0,"",{value}&"")'

        def row_among(first: int, last: int) -> str:
            """The answer's row, or 0. MATCH would take * and ? in an answer for wildcards."""
            keys = f"Points!$B${first}:$B${last}"
            return f"SUMPRODUCT(MAX((LOWER(TRIM({keys}))={typed})*ROW({keys})))"

        # If no row matches, 1/(1/0) is an error, which IFERROR turns into "x".
        answer = f"ROUND(1/(1/{row_among(self.head + 1, self.last)}),0)"
        if not question.answers:
            answer = self._coordinate(value)
        if self.end > self.last:
            answer = f'IF({row_among(self.last + 1, self.end)}>0,"blank",{answer})'
        return f'IFERROR({answer},"x")'

    def _coordinate(self, value: str) -> str:
        """The formula for how far a number lies above the mean, after any log and cap."""
        question, (lowest, mean, highest) = self.question, self.limits
        if question.feature.type.kind == "date":
            value = f"({value}-{EXCEL_EPOCH})"
        in_range = f"AND({value}>={question.low:.17g},{value}<={question.high:.17g})"
        if unit := question.feature.log_unit:
            value = f"SIGN({value})*LN(1+ABS({value})/{unit:.17g})"
        return f'IF({in_range},MEDIAN({lowest:.17g},{value},{highest:.17g})-({mean:.17g}),"x")'

    def points(self, lookup: str, column: str) -> str:
        """The formula for the points that an answer gives the cluster in this column of Points."""
        if self.question.answers:  # A blank selects row 1, which is empty.
            return f"INDEX(Points!${column}$1:${column}${self.last},MAX(1,{lookup}))"
        return f"N({lookup})*Points!${column}${self.last}"


class _Addresses(NamedTuple):
    """The cells of one row of answers."""

    first: str  # The formulas give "" until a cell from this one to the last answer is filled.
    answers: list[str]
    lookups: list[str]
    scores: list[str]
    cluster: str


def write_scorecard(file: BinaryIO, tool: TypingTool) -> None:
    with xlsxwriter.Workbook(file, {"in_memory": True}) as workbook:
        _Writer(workbook, tool).write()


class _Writer:
    def __init__(self, workbook: xlsxwriter.Workbook, tool: TypingTool) -> None:
        self._workbook, self._tool = workbook, tool
        self._styles = {name: workbook.add_format(style) for name, style in STYLES.items()}
        self._result_styles = [self._styles[name] for name in RESULTS.values()]
        self._blocks: list[_Block] = []  # Writing the Points sheet fills these in.

    def write(self) -> None:
        titles = ("One row", "Many rows", "Accuracy", "Points")
        one, many, accuracy, points = map(self._workbook.add_worksheet, titles)
        for sheet in (one, many, accuracy, points):  # Users' text stays text, however it begins.
            sheet.add_write_handler(str, Worksheet.write_string)
        self._write_points(points)
        self._write_one_row(one)
        self._write_many_rows(many)
        self._write_accuracy(accuracy)

    def _write_points(self, sheet: Worksheet) -> None:
        tool, scores = self._tool, self._tool.scores
        sheet.set_column(0, 1, 36)
        sheet.set_column(FIRST_POINTS, FIRST_POINTS + len(tool.names), 22, self._styles["points"])
        sheet.write(
            0, 0, "The cluster with the most points wins. You may rename the clusters here."
        )
        sheet.write_row(
            NAMES_ROW - 1, 0, ["Column", "Answer", *tool.names], self._styles["heading"]
        )
        sheet.write_row(START_ROW - 1, 0, ["To start with", None, *scores.intercepts])
        head = START_ROW + 1
        spans = spans_of([question.feature for question in tool.questions])
        for question, span in zip(tool.questions, spans, strict=True):
            heading = [question.name, f"“{question.title}” must be {question.takes}."]
            sheet.write_row(head - 1, 0, heading, self._styles["result"])
            lines, limits = self._points_by_answer(
                question, scores.means[span], scores.slopes[span]
            )
            blanks = [] if "" in lines else ["", *question.blanks]
            rows = [[answer, *points] for answer, points in lines.items()]
            rows += [[blank, "counts as a blank"] for blank in blanks]
            for row, cells in enumerate(rows, head):
                sheet.write_row(row, 1, cells)
            end = head + len(rows)
            self._blocks.append(_Block(question, head, head + len(lines), end, limits))
            head = end + 1

    def _points_by_answer(
        self, question: Question, means: Floats, slopes: Floats
    ) -> tuple[dict[str, Floats], Floats]:
        """The points by answer (per unit, for a number), and the value for `_Block.limits`."""
        pipeline, name = self._tool.pipeline, question.name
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

    def _formulas(self, cells: _Addresses) -> tuple[list[str], list[str]]:
        """The result formulas, and the intermediate ones: the lookups, then the scores."""
        blocks, lookups, scores, cluster = self._blocks, cells.lookups, cells.scores, cells.cluster
        all_lookups, all_scores = f"{lookups[0]}:{lookups[-1]}", f"{scores[0]}:{scores[-1]}"
        idle = f"COUNTA({cells.first}:{cells.answers[-1]})=0"
        working = [f'IF({idle},"",{term})' for term in map(_Block.lookup, blocks, cells.answers)]
        needed = len(blocks) - allowed_blanks(self._tool.pipeline, len(blocks))
        too_few, faulty = f"COUNT({all_lookups})<{needed}", f'MATCH("x",{all_lookups},0)'
        columns = [letter(FIRST_POINTS + label) for label in range(len(scores))]
        for column in columns:
            terms = "+".join(map(_Block.points, blocks, lookups, repeat(column)))
            start = f"Points!${column}${START_ROW}"
            working.append(f'IF(OR({too_few},ISNUMBER({faulty})),"",{start}+{terms})')
        names = f"Points!${columns[0]}${NAMES_ROW}:${columns[-1]}${NAMES_ROW}"
        messages = ",".join(f"Points!$B${block.head}" for block in blocks)
        gaps = f"Too many blanks: it takes {needed} of the {len(blocks)} answers."
        results = [
            f'IF({scores[0]}="","",MATCH(MAX({all_scores}),{all_scores},0))',
            f'IF({cluster}="","",INDEX({names},{cluster}))',
            f'IF({cluster}="","",1/SUMPRODUCT(EXP({all_scores}-MAX({all_scores}))))',
            f'IFERROR(CHOOSE({faulty},{messages}),IF(AND({lookups[0]}<>"",{too_few}),"{gaps}",""))',
        ]
        return results, working

    def _answer_style(self, question: Question, style: dict[str, object]) -> object:
        return self._workbook.add_format(style | {"num_format": _answer_format(question)[0]})

    def _write_one_row(self, sheet: Worksheet) -> None:
        tool, styles, top = self._tool, self._styles, 9
        for column, width in enumerate((50, 28, 50)):
            sheet.set_column(column, column, width)
        sheet.set_column(4, 5, 12, styles["working"], {"hidden": True})
        sheet.write(0, 0, "Typing tool", styles["title"])
        sheet.write(
            1, 0, "Type an answer in each yellow cell. For a list, use the Many rows sheet."
        )
        sheet.write_row(top - 1, 0, ["Column", "Answer", "It takes"], styles["heading"])
        for row, block in enumerate(self._blocks, top):
            question = block.question
            sheet.write(row, 0, question.title, styles["text"])
            sheet.write_blank(row, 1, None, self._answer_style(question, STYLES["answer"]))
            sheet.write(row, 2, question.takes, styles["text"])
            if question.answers:
                listed = f"=Points!$B${block.head + 1}:$B${block.head + len(question.answers)}"
                offer = {"validate": "list", "source": listed, "show_error": False}
                sheet.data_validation(row, 1, row, 1, offer)
        answers, lookups, scores = (
            [f"{column}{top + 1 + at}" for at in range(len(items))]
            for column, items in (("B", tool.questions), ("E", tool.questions), ("F", tool.names))
        )
        results, working = self._formulas(_Addresses(answers[0], answers, lookups, scores, "B4"))
        for cell, formula in zip(lookups + scores, working, strict=True):
            sheet.write_formula(cell, formula, None, "")
        waiting = "Every answer is blank."
        results[-1] = f'IF({lookups[0]}="","{waiting}",{results[-1]})'
        sheet.write_column(3, 0, RESULTS)
        for row, (formula, style) in enumerate(zip(results, self._result_styles, strict=True), 3):
            sheet.merge_range(row, 1, row, 2, "", style)
            sheet.write_formula(row, 1, formula, style, waiting if formula is results[-1] else "")
        sheet.set_selection(top, 1, top, 1)

    def _write_many_rows(self, sheet: Worksheet) -> None:
        """Write the sheet whose columns are an id, the answers, results, lookups and scores."""
        tool, styles, questions = self._tool, self._styles, len(self._tool.questions)
        edges = np.cumsum([1, questions, len(RESULTS), questions, len(tool.names)]).tolist()
        _, first_result, first_lookup, _, end = edges
        answers, (cluster, *_), lookups, scores = (
            [letter(column) + "{row}" for column in range(*ends)] for ends in pairwise(edges)
        )
        results, working = self._formulas(_Addresses("A{row}", answers, lookups, scores, cluster))
        sheet.set_column(0, end, 18)
        for column, question in enumerate(tool.questions, 1):
            sheet.set_column(column, column, 18, self._answer_style(question, {}))
        sheet.set_column(first_result + 1, first_result + 1, 40)
        sheet.set_column(first_lookup - 1, first_lookup - 1, 60)
        titles = [*tool.features, *(f"Points: {name}" for name in tool.names)]
        sheet.write_row(1, 0, ["Id (optional)", *tool.features, *RESULTS], styles["heading"])
        sheet.write_row(1, first_lookup, [f"Working: {t}" for t in titles], styles["working"])
        sheet.set_row(1, 32)
        sheet.freeze_panes(2, 1)
        styled = [*zip(results, self._result_styles, strict=True)]
        styled += [(formula, styles["working"]) for formula in working]
        for row in range(2, PASTE_ROWS + 2):
            for column, (formula, style) in enumerate(styled, first_result):
                sheet.write_formula(row, column, formula.replace("{row}", str(row + 1)), style, "")
        # Warn of answers pasted below the last row with formulas, which would get no result.
        first_bare_row = f"COUNTA({letter(first_lookup)}:{letter(first_lookup)})+2"
        bare_answers = f"INDEX(B:B,{first_bare_row}):{letter(questions)}{LAST_ROW}"
        invitation = f"Paste up to {PASTE_ROWS:,} rows below, in this order of columns."
        remedy = f"fill row {PASTE_ROWS + 2}'s formulas down, from {letter(first_result)} on"
        notice = f'IF(COUNTA({bare_answers})>0,"Too many rows: {remedy}.","{invitation}")'
        sheet.write_formula(0, 0, notice, styles["title"], invitation)

    def _write_accuracy(self, sheet: Worksheet) -> None:
        tool, styles = self._tool, self._styles
        sheet.set_column(0, 0, 12)
        sheet.set_column(1, 1, 50)
        sheet.set_column(2, 4, 22)
        sheet.write(0, 0, tool.summary)
        rates = ("Of its rows, found", "Of rows put in it, right")
        tables = {
            ("Cluster", "Name", "Rows tested", *rates): tool.by_cluster,
            ("Columns", "Column added", "Accuracy"): tool.curve,
        }
        top = 2
        for headings, table in tables.items():
            sheet.write_row(top, 0, headings, styles["heading"])
            for row, values in enumerate(table.itertuples(), top + 1):
                for column, value in enumerate(values):
                    if not isinstance(value, float):
                        sheet.write(row, column, value, styles["left"])
                    elif not np.isnan(value):
                        sheet.write(row, column, value, styles["share"])
            top += len(table) + 2
