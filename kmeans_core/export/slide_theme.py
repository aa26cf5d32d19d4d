"""An empty 16:9 presentation. Its look is in the theme and layouts, so others can replace them."""

import re
from typing import Any

import pptx
from pptx.dml.color import ColorFormat, RGBColor
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.presentation import Presentation
from pptx.shapes.base import BaseShape
from pptx.util import Pt

from kmeans_core.export.looks import GREY, INK
from kmeans_core.plots.style import COLORS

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
# By layout, its placeholders in order: where each stands, and any text style of its own.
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


def empty_presentation() -> Presentation:
    presentation = pptx.Presentation()
    presentation.slide_width, presentation.slide_height = Pt(960), Pt(540)
    presentation.element.sldSz.attrib.pop("type")  # It says 4:3.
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
    """A leftover of the blank deck that python-pptx starts from."""
    part.drop_rel(part.relate_to(part.part_related_by(kind), kind))


def _place(shape: BaseShape, box: Box) -> None:
    shape.left, shape.top, shape.width, shape.height = map(Pt, box)


def _set_style(levels: Any, size: int, color: str, *, bold: bool = False, side: str = "l") -> None:
    """Give a list of text styles its first level: plain paragraphs, in the theme's font."""
    levels[:] = [
        parse_xml(
            f'<a:lvl1pPr {nsdecls("a")} marL="0" indent="0" algn="{side}">'
            f'<a:spcBef><a:spcPts val="{PARAGRAPH_GAP * 100}"/></a:spcBef><a:buNone/>'
            f'<a:defRPr sz="{size * 100}" b="{int(bold)}">{_fill(color)}'
            '<a:latin typeface="+mn-lt"/><a:ea typeface="+mn-ea"/><a:cs typeface="+mn-cs"/>'
            "</a:defRPr></a:lvl1pPr>"
        )
    ]


def _set_theme(presentation: Presentation) -> None:
    """Our colours, a font that every system has, and a table style of rules alone."""
    theme = presentation.part.part_related_by(RELATIONSHIP_TYPE.THEME)
    xml = theme.blob.decode().replace('"Calibri"', '"Arial"')
    for name, color in _THEME_COLORS.items():
        xml = re.sub(f"(?<=<a:{name}>).*?(?=</a:{name}>)", f'<a:srgbClr val="{color[1:]}"/>', xml)
    theme.blob = xml.encode()

    def rule(side: str, color: str, width: int) -> str:
        return f'<a:{side}><a:ln w="{width}">{_fill(color)}</a:ln></a:{side}>'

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


def _fill(color: str) -> str:
    return f'<a:solidFill><a:schemeClr val="{color}"/></a:solidFill>'


def paint(target: ColorFormat, color: str) -> None:
    """By its name in the theme, if it has one."""
    names = {INK: "TEXT_1", GREY: "BACKGROUND_2"}
    names |= {accent: f"ACCENT_{number}" for number, accent in enumerate(ACCENTS, 1)}
    if color in names:
        target.theme_color = MSO_THEME_COLOR[names[color]]
    else:
        target.rgb = RGBColor.from_string(color[1:])


def printable(text: str) -> str:
    """On one line, and without the characters that XML cannot hold."""
    return " ".join(re.sub("[\0-\x1f\ufffe\uffff]", " ", text).split())
