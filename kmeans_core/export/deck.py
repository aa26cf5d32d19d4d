"""Slides of a few kinds, on which text and tables are sized so that nothing overflows.

Only the program that shows a slide can measure its text, so widths here are generous estimates.
Styling is kept in the theme and the layouts, so that a company's template can replace it.
"""

import copy
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import repeat
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pptx
from pptx.dml.color import ColorFormat, RGBColor
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.enum.text import MSO_ANCHOR, PP_ALIGN
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.presentation import Presentation
from pptx.shapes.base import BaseShape
from pptx.shapes.placeholder import ChartPlaceholder, TablePlaceholder
from pptx.util import Pt

from kmeans_core.plots.style import COLORS, GREY, INK
from kmeans_core.wording import clipped, text_width

LINE_HEIGHT, TALL_LINE_HEIGHT = 1.2, 1.45  # in font sizes; Chinese, Japanese and Korean are tall
DIGIT_WIDTH = 0.56  # in font sizes
BOLD_WIDTH = 1.08  # relative to plain text
WORD = re.compile(r"[\u2e80-\ud7ff]|[^\s\u2e80-\ud7ff]+ ?")  # Chinese wraps at any character.
SCALES = (1, 0.9, 0.8, 0.7)  # Text shrinks by these steps before it is cut.
TABLE_SIZES = (15, 14, 13, 12, 11)  # font sizes, all tried before a table takes another slide
CELL_LINES = 5  # Longer text is cut, so that any row fits on a slide.
SIDE_MARGINS, TOP_MARGINS = 15, 8  # a text box's or cell's two opposite margins summed, in points
ROW_PADDING = 22  # the most points added to a table row's height to fill the slide

COVER, TEXT_AND_CHART, CAPTIONED = "Title Slide", "Two Content", "Content with Caption"
TITLE_SIZE, BODY_SIZE, CAPTION_SIZE, COVER_SIZE = 26, 18, 12, 44
PARAGRAPH_GAP = 14  # in points
ACCENTS = COLORS[:6]
TABLE_STYLE = "{6F1B7E52-3C0A-4D8E-9A41-5B2C7D90E8A3}"

Box = tuple[int, int, int, int]  # left, top, width and height, in points
_TITLE, _BODY = (48, 24, 864, 76), (48, 108, 864, 390)
_FOOTERS = {
    PP_PLACEHOLDER.FOOTER: (48, 506, 640, 22),
    PP_PLACEHOLDER.DATE: (700, 506, 130, 22),
    PP_PLACEHOLDER.SLIDE_NUMBER: (840, 506, 72, 22),
}
# Each layout's placeholders in order: the box, and the font size and colour unless inherited.
_LAYOUTS: dict[str, list[tuple[Box, tuple[int, str] | None]]] = {
    COVER: [((72, 110, 816, 180), (COVER_SIZE, "bg1")), ((72, 300, 816, 130), (BODY_SIZE, "bg2"))],
    TEXT_AND_CHART: [(_TITLE, None), ((48, 108, 350, 390), None), ((422, 108, 490, 390), None)],
    CAPTIONED: [
        (_TITLE, None),
        ((48, 108, 864, 352), None),
        ((48, 464, 864, 40), (CAPTION_SIZE, "tx2")),
    ],
    "Title and Content": [(_TITLE, None), (_BODY, None)],
    "Title Only": [(_TITLE, None)],
}
_THEME_COLORS = {"dk1": INK, "dk2": "#5B6070", "lt2": GREY} | {
    f"accent{number}": accent for number, accent in enumerate(ACCENTS, 1)
}


@dataclass(frozen=True)
class Text:
    """A paragraph or a table's cell. Its `lead` comes first, in bold."""

    text: str = ""
    lead: str = ""
    size: float = 1  # relative to the placeholder's or the table's font
    lead_size: float = 1
    lead_color: str | None = None
    fill: str | None = None  # a table cell's background colour

    @property
    def runs(self) -> list[tuple[str, float, bool]]:
        """The (text, size, is_lead) of the lead and of the text, leaving out an empty one."""
        runs = [(self.lead, self.lead_size, True), (self.text, self.size, False)]
        return [run for run in runs if run[0]]

    @property
    def longest_word(self) -> float:
        """The width of the longest word, in font sizes."""
        return BOLD_WIDTH * max(map(_width, WORD.findall(f"{self.lead} {self.text}")), default=0)

    def height(self, font: float, width: float) -> float:
        """The height in points, in a font of this size, once it is wrapped to this width."""
        lines, used = 1, 0.0
        for text, size, is_lead in self.runs:
            for word in WORD.findall(text):
                length = _width(word) * font * size * (BOLD_WIDTH if is_lead else 1)
                if used and used + length > width:
                    lines, used = lines + 1, 0
                lines, used = lines + int((used + length) // width), (used + length) % width
        first_line = max((size for _, size, _ in self.runs), default=1)
        is_tall = text_width(whole := self.lead + self.text) > len(whole)
        spacing = TALL_LINE_HEIGHT if is_tall else LINE_HEIGHT
        return (first_line + (lines - 1) * self.size) * font * spacing

    def cut_to(self, width: int) -> "Text":
        """A copy without line breaks, its lead and text each cut to `width` digit widths."""
        lead, text = (clipped(printable(part), width) for part in (self.lead, self.text))
        return replace(self, lead=lead, text=text)


Cells = Sequence[Sequence[Text]]


class _TableSizes(NamedTuple):
    """A table's font size, its columns' widths and its rows' heights, in points."""

    font: int
    widths: np.ndarray
    heights: np.ndarray


class Deck:
    """A presentation with a cover. It has no speaker notes: Keynote rejects python-pptx's."""

    def __init__(self, title: str, subtitles: Sequence[str]) -> None:
        self._presentation = _empty_presentation()
        about = self._presentation.core_properties
        about.title = clipped(printable(title), 200)
        about.author = about.last_modified_by = about.comments = ""
        about.created = about.modified = datetime.now(UTC)
        (subtitle,) = self._add_slide(COVER, title)
        _write(subtitle, [Text(line) for line in subtitles], BODY_SIZE)

    def add_text_and_chart(self, title: str, paragraphs: Sequence[Text]) -> ChartPlaceholder:
        """Add a slide of text, and return the place for a chart beside it."""
        text, chart = self._add_slide(TEXT_AND_CHART, title)
        _write(text, paragraphs, BODY_SIZE)
        return ChartPlaceholder(chart.element, chart.part.slide.shapes)

    def add_chart(self, title: str, caption: str) -> ChartPlaceholder:
        """Add a slide with a caption, and return the place for a chart above it."""
        chart, below = self._add_slide(CAPTIONED, title)
        _write(below, [Text(caption)], CAPTION_SIZE)
        return ChartPlaceholder(chart.element, chart.part.slide.shapes)

    def add_table(
        self, title: str, rows: Cells, widths: Sequence[float], text_columns: int, caption: str = ""
    ) -> None:
        """Add a table on as many slides as it needs, with its first row as the heading of each.

        `widths` are relative. Columns past the first `text_columns` hold figures, aligned right.
        """
        space = self._presentation.slide_layouts.get_by_name(CAPTIONED).placeholders[1]
        wanted = np.array(widths) * space.width.pt / sum(widths)
        limits = (CELL_LINES * wanted / (DIGIT_WIDTH * TABLE_SIZES[-1])).astype(int).tolist()
        cells = [list(map(Text.cut_to, row, limits)) for row in rows]
        sizes, pages = _paginate(cells, wanted, space.height.pt)
        for number, page in enumerate(pages, 1):
            part = f" ({number} of {len(pages)})" if len(pages) > 1 else ""
            body, below = self._add_slide(CAPTIONED, title.removesuffix(".") + part)
            _write(below, [Text(caption)], CAPTION_SIZE)
            page_sizes = sizes._replace(heights=sizes.heights[page])
            _draw_table(body, [cells[row] for row in page], page_sizes, text_columns)

    def save(self, file: BinaryIO) -> None:
        self._presentation.save(file)

    def _add_slide(self, layout_name: str, title: str) -> list[Any]:
        """Add a titled and numbered slide, and return its other placeholders."""
        layout = self._presentation.slide_layouts.get_by_name(layout_name)
        heading, *others = self._presentation.slides.add_slide(layout).placeholders
        size = COVER_SIZE if layout_name == COVER else TITLE_SIZE
        _write(heading, [Text(title.removesuffix("."))], size)
        if layout_name != COVER:
            *_, number = layout.placeholders
            heading.element.getparent().append(copy.deepcopy(number.element))
        return list(others)


def _write(place: Any, paragraphs: Sequence[Text], font: int) -> None:
    """Fill a placeholder at the layout's `font` size. Text that overflows shrinks, then is cut."""
    width, room = place.width.pt - SIDE_MARGINS, place.height.pt - TOP_MARGINS
    if place.placeholder_format.idx == 0:  # The layout makes a title bold.
        width /= BOLD_WIDTH
    paragraphs = [paragraph for paragraph in paragraphs if paragraph.runs]
    if not paragraphs:
        place.element.getparent().remove(place.element)
        return
    room -= (len(paragraphs) - 1) * PARAGRAPH_GAP
    attempts = [(scale, 10_000) for scale in SCALES]
    attempts += [(SCALES[-1], length) for length in range(600, 0, -20)]
    for scale, length in attempts:
        shown = [paragraph.cut_to(length) for paragraph in paragraphs]
        if sum(paragraph.height(font * scale, width) for paragraph in shown) <= room:
            break
    frame = place.text_frame
    for at, text in enumerate(shown):
        _add_runs(frame.add_paragraph() if at else frame.paragraphs[0], text, font * scale, font)


def _paginate(cells: Cells, widths: np.ndarray, room: float) -> tuple[_TableSizes, list[list[int]]]:
    """The sizes for the fewest slides, then the largest font; and each slide's rows, from row 0."""
    choices = [_table_sizes(cells, widths, font) for font in TABLE_SIZES]
    for count in range(1, len(cells)):
        pages = [[0, *rows] for rows in np.array_split(range(1, len(cells)), count)]
        for sizes in choices:
            if all(sizes.heights[page].sum() <= room for page in pages):
                return sizes, pages
    return sizes, pages


def _table_sizes(cells: Cells, wanted: np.ndarray, font: int) -> _TableSizes:
    """Give each column room for its longest word, and share the rest to approach `wanted`."""
    least = font * np.max([[cell.longest_word for cell in row] for row in cells], axis=0)
    least = (least + SIDE_MARGINS + 1).clip(max=2 * wanted)
    more, spare = (wanted - least).clip(min=0), wanted.sum() - least.sum()
    if spare <= 0 and font > TABLE_SIZES[-1]:  # Only the smallest font may break words.
        return _TableSizes(font, wanted, np.full(len(cells), np.inf))
    widths = least + spare * more / more.sum() if spare > 0 else wanted
    heights = [max(map(Text.height, row, repeat(font), widths - SIDE_MARGINS)) for row in cells]
    return _TableSizes(font, widths, np.array(heights) + TOP_MARGINS)


def _draw_table(place: Any, cells: Cells, sizes: _TableSizes, text_columns: int) -> None:
    padding = np.clip((place.height.pt - sizes.heights.sum()) / len(cells), 0, ROW_PADDING)
    place = TablePlaceholder(place.element, place.part.slide.shapes)
    frame = place.insert_table(len(cells), len(sizes.widths))
    frame.element.xpath(".//a:tableStyleId")[0].text = TABLE_STYLE
    frame.table.horz_banding = False
    for column, width in zip(frame.table.columns, sizes.widths, strict=True):
        column.width = Pt(width)
    for number, (row, texts) in enumerate(zip(frame.table.rows, cells, strict=True)):
        row.height = Pt(sizes.heights[number] + padding)
        for at, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
            paragraph = cell.text_frame.paragraphs[0]
            # An empty cell would be as tall as a line of the default size.
            _add_runs(paragraph, text if text.runs else Text("\N{NO-BREAK SPACE}"), sizes.font)
            paragraph.alignment = PP_ALIGN.LEFT if at < text_columns else PP_ALIGN.RIGHT
            cell.vertical_anchor = MSO_ANCHOR.MIDDLE if number else MSO_ANCHOR.BOTTOM
            if text.fill and text.fill != "#ffffff":
                cell.fill.solid()
                paint(cell.fill.fore_color, text.fill)


def _add_runs(paragraph: Any, text: Text, font: float, inherited: int | None = None) -> None:
    """Add the text. A run at the `inherited` size sets no size, so it follows a change of theme."""
    for words, size, is_lead in text.runs:
        run = paragraph.add_run()
        run.text = f"{words} " if is_lead and text.text else words
        if (points := math.floor(font * size)) != inherited:
            run.font.size = Pt(points)
        if is_lead:
            run.font.bold = True
        if is_lead and text.lead_color:
            paint(run.font.color, text.lead_color)


def _width(word: str) -> float:
    """The word's width in font sizes, for a font as wide as Arial."""
    narrow = sum(letter in " fijlrtI.,:;()'" for letter in word)
    wide = sum(letter.isupper() or letter in "mw%@▲▼●—…" for letter in word)
    return DIGIT_WIDTH * text_width(word) - 0.25 * narrow + 0.24 * wide


def _empty_presentation() -> Presentation:
    presentation = pptx.Presentation()
    presentation.slide_width, presentation.slide_height = Pt(960), Pt(540)
    presentation.element.sldSz.attrib.pop("type")  # The default deck's type is 4:3.
    _drop(presentation.part, RELATIONSHIP_TYPE.PRINTER_SETTINGS)
    _drop(presentation.part.package, RELATIONSHIP_TYPE.THUMBNAIL)
    _set_theme(presentation)
    master, layouts = presentation.slide_master, presentation.slide_layouts
    _set_style(master.element.xpath("//p:titleStyle")[0], TITLE_SIZE, "tx1", bold=True)
    _set_style(master.element.xpath("//p:bodyStyle")[0], BODY_SIZE, "tx1")
    title, body, *footers = master.placeholders
    _place(title, _TITLE)
    _place(body, _BODY)
    for footer in footers:
        kind = footer.placeholder_format.type
        _place(footer, _FOOTERS[kind])
        side = "l" if kind == PP_PLACEHOLDER.FOOTER else "r"
        _set_style(footer.element.xpath(".//a:lstStyle")[0], 10, "tx2", side=side)
    for layout in list(layouts):
        if layout.name not in _LAYOUTS:
            layouts.remove(layout)
            continue
        for placeholder, (box, style) in zip(
            layout.placeholders, _LAYOUTS[layout.name], strict=False
        ):
            _place(placeholder, box)
            placeholder.text_frame.vertical_anchor = None
            levels = placeholder.element.xpath(".//a:lstStyle")[0]
            levels.clear()
            if style:
                _set_style(levels, *style, bold=style[0] == COVER_SIZE)
    cover = layouts.get_by_name(COVER)
    cover.background.fill.solid()
    cover.background.fill.fore_color.theme_color = MSO_THEME_COLOR.TEXT_1
    cover.placeholders[0].element.txBody.bodyPr.set("anchor", "b")
    return presentation


def _drop(part: Any, kind: str) -> None:
    """Remove a leftover of the blank deck that python-pptx starts from."""
    part.drop_rel(part.relate_to(part.part_related_by(kind), kind))


def _place(shape: BaseShape, box: Box) -> None:
    shape.left, shape.top, shape.width, shape.height = map(Pt, box)


def _set_style(levels: Any, size: int, color: str, *, bold: bool = False, side: str = "l") -> None:
    """Replace a list of text styles with one level: no bullets, and the theme's font."""
    levels[:] = [
        parse_xml(
            f'<a:lvl1pPr {nsdecls("a")} marL="0" indent="0" algn="{side}">'
            f'<a:spcBef><a:spcPts val="{PARAGRAPH_GAP * 100}"/></a:spcBef><a:buNone/>'
            f'<a:defRPr sz="{size * 100}" b="{int(bold)}">{_solid_fill(color)}'
            '<a:latin typeface="+mn-lt"/><a:ea typeface="+mn-ea"/><a:cs typeface="+mn-cs"/>'
            "</a:defRPr></a:lvl1pPr>"
        )
    ]


def _set_theme(presentation: Presentation) -> None:
    """Set our colours, a font that every system has, and a table style with only rules."""
    theme = presentation.part.part_related_by(RELATIONSHIP_TYPE.THEME)
    xml = theme.blob.decode().replace('"Calibri"', '"Arial"')
    for name, color in _THEME_COLORS.items():
        xml = re.sub(f"(?<=<a:{name}>).*?(?=</a:{name}>)", f'<a:srgbClr val="{color[1:]}"/>', xml)
    theme.blob = xml.encode()

    def rule(side: str, color: str, width: int) -> str:
        return f'<a:{side}><a:ln w="{width}">{_solid_fill(color)}</a:ln></a:{side}>'

    rules = rule("bottom", "lt2", 6350) + rule("insideH", "lt2", 6350)
    presentation.part.part_related_by(RELATIONSHIP_TYPE.TABLE_STYLES).blob = (
        f'<a:tblStyleLst {nsdecls("a")} def="{TABLE_STYLE}">'
        f'<a:tblStyle styleId="{TABLE_STYLE}" styleName="Rules">'
        '<a:wholeTbl><a:tcTxStyle><a:fontRef idx="minor"/><a:schemeClr val="dk1"/></a:tcTxStyle>'
        f"<a:tcStyle><a:tcBdr>{rules}</a:tcBdr></a:tcStyle></a:wholeTbl>"
        '<a:firstRow><a:tcTxStyle b="on"/>'
        f"<a:tcStyle><a:tcBdr>{rule('bottom', 'dk1', 15875)}</a:tcBdr></a:tcStyle></a:firstRow>"
        "</a:tblStyle></a:tblStyleLst>"
    ).encode()


def _solid_fill(color: str) -> str:
    return f'<a:solidFill><a:schemeClr val="{color}"/></a:solidFill>'


def paint(target: ColorFormat, color: str) -> None:
    """Set a colour, by its name in the theme if it has one."""
    names = {INK: "TEXT_1", GREY: "BACKGROUND_2"}
    names |= {accent: f"ACCENT_{number}" for number, accent in enumerate(ACCENTS, 1)}
    if color in names:
        target.theme_color = MSO_THEME_COLOR[names[color]]
    else:
        target.rgb = RGBColor.from_string(color[1:])


def printable(text: str) -> str:
    """The text on one line, and without the characters that XML cannot hold."""
    return " ".join(re.sub("[\0-\x1f\ufffe\uffff]", " ", text).split())
