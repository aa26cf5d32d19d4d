"""What calamine does not report of a sheet: number formats and uncalculated formulas.

openpyxl reports both, but needs a slow second parse (see benchmarks/writers.py). So only the styles
are parsed, and a sheet is searched only if a format matters or formulas may be uncalculated.
"""

import io
import posixpath
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.tables.reading.strings import as_mask, matches, number_texts
from kmeans_core.tables.reading.units import as_percentages, is_unit

# A quoted text, an escaped character, a currency, padding or a colour, or any other character.
TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|[_*].|\[[^\]]*\]|(.)')
PLACEHOLDERS = "#0?,."

# Formats that a workbook may give by number alone. 42 and 44 are the accounting formats.
BUILT_IN = {5: "$#,##0", 6: "$#,##0", 7: "$#,##0.00", 8: "$#,##0.00", 9: "0%", 10: "0.00%"}
BUILT_IN |= {42: "$#,##0", 44: "$#,##0.00"}
TABLE, OFFICE = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("table", "office")
)
# An ODS number's type and displayed text, if that has leading zeros or more than a plain numeral.
ODS_FORMATTED = re.compile(
    rb'value-type="(percentage|currency|float)"[^>]*><text:p>(0\d+|[-\d., ]*[^-\d., <][^<]*)<'
)
XML_PIECE = 1 << 20


@dataclass(frozen=True)
class NumberFormat:
    """What a spreadsheet shows around a number, and how it pads the digits."""

    before: str = ""
    after: str = ""
    width: int = 1  # the minimum number of digits before the point
    decimals: int = 0  # the minimum number of digits after the point
    grouped: bool = False
    percent: bool = False  # shows a hundred times the stored number

    @classmethod
    def parse(cls, code: str) -> "NumberFormat | None":
        """Parse an Excel format code. None if it adds neither a unit nor leading zeros."""
        before = digits = after = ""
        percent = False
        for literal, escaped, currency, plain in TOKEN.findall(code.replace("General", "0")):
            if plain == ";":  # The sections for negative numbers and zero only restyle the first.
                break
            percent |= plain == "%"
            if plain and plain in PLACEHOLDERS and not after:
                digits += plain
            elif digits:
                after += literal + escaped + currency + plain
            else:
                before += literal + escaped + currency + plain
        whole, _, fraction = digits.partition(".")
        before, after = before.lstrip("+ \u00a0"), after.rstrip()
        if digits and is_unit((before + after).strip()):
            return cls(before, after, 1, fraction.count("0"), "," in whole, percent)
        is_code = not before + after and re.fullmatch("00+", digits)
        return cls(width=len(digits)) if is_code else None

    def show(self, numbers: np.ndarray) -> pa.Array:
        """The numbers as the spreadsheet shows them, except that no digit is rounded away."""
        sizes = np.abs(as_percentages(numbers) if self.percent else numbers)
        texts = number_texts(pa.array(sizes))
        if (tiny := as_mask(pc.match_substring(texts, "e"))).any():
            spelled = pa.array([np.format_float_positional(size) for size in sizes[tiny]])
            texts = pc.replace_with_mask(texts, pa.array(tiny), spelled)
        whole, fraction = pc.extract_regex(texts, r"(?P<whole>\d*)\.?(?P<rest>\d*)").flatten()
        whole, fraction = (
            pc.utf8_lpad(whole, self.width, "0"),
            pc.utf8_rpad(fraction, self.decimals, "0"),
        )
        if self.grouped and sizes.max() >= 1000:
            backwards = pc.replace_substring_regex(pc.utf8_reverse(whole), r"\d{3}", r"\0,")
            whole = pc.utf8_reverse(pc.utf8_rtrim(backwards, ","))
        digits = pc.utf8_rtrim(pc.binary_join_element_wise(whole, fraction, "."), ".")
        minus = pc.if_else(numbers < 0, "-", "")
        return pc.binary_join_element_wise(minus, self.before, digits, self.after, "")


@dataclass
class SheetStyles:
    """By column, the rows with each format and those with uncalculated formulas, all from 0."""

    formats: dict[int, dict[NumberFormat, list[int]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(list))
    )
    uncalculated: dict[int, list[int]] = field(default_factory=dict)


def sheet_styles(data: bytes, kind: str, sheet: str) -> SheetStyles:
    if kind == "xls":
        return _xls(data, sheet)
    if kind == "xlsb":
        return SheetStyles()
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return (_ods if kind == "ods" else _xlsx)(archive, sheet)


def _xlsx(archive: zipfile.ZipFile, sheet: str) -> SheetStyles:
    parts = {part.filename.lower().replace("\\", "/"): part for part in archive.infolist()}

    def tree(name: str) -> Element:
        return ElementTree.fromstring(archive.read(parts[name])) if name in parts else Element("")

    book, style_sheet = tree("xl/workbook.xml"), tree("xl/styles.xml")
    codes = BUILT_IN | {
        int(entry.get("numFmtId", 0)): entry.get("formatCode", "")
        for entry in style_sheet.iterfind("{*}numFmts/{*}numFmt")
    }
    formats = {
        b"%d" % place: parsed
        for place, style in enumerate(style_sheet.iterfind("{*}cellXfs/{*}xf"))
        if (parsed := NumberFormat.parse(codes.get(int(style.get("numFmtId", 0)), "")))
    }
    # Libraries that write formulas without calculating them set this flag.
    asks_to_calculate = any(
        c.get("fullCalcOnLoad") in ("1", "true") for c in book.iterfind("{*}calcPr")
    )
    entry = next(e for e in book.iterfind("{*}sheets/{*}sheet") if e.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    target = next(e for e in tree("xl/_rels/workbook.xml.rels") if e.get("Id") == link)
    part = parts[posixpath.normpath(posixpath.join("/xl", target.get("Target", "")))[1:].lower()]

    styles, calculated = SheetStyles(), set[int]()
    for piece in pieces(archive, part, b"row>") if formats or asks_to_calculate else ():
        has_formulas = asks_to_calculate and b"f>" in piece
        if not formats and not has_formulas:
            continue
        cells = pc.split_pattern(pa.array([piece], pa.binary()), b"c ").values
        cell_styles = pc.extract_regex(cells, r'^[^>]*\bs="(?P<style>\d+)"').flatten()[0]
        for style in formats.keys() & set(cell_styles.unique().to_pylist()):
            styled = cells.filter(pc.equal(cell_styles, style))
            for column, rows in _rows_by_column(styled).items():
                styles.formats[column][formats[style]] += rows
        if has_formulas:
            formulas = cells.filter(matches(cells, r"^[^>]*><f[ >]"))
            has_result = matches(formulas, r"<v>(?:[^0<]|0[^<])")
            calculated.update(_rows_by_column(formulas.filter(has_result)))
            for column, rows in _rows_by_column(formulas).items():
                styles.uncalculated.setdefault(column, []).extend(rows)
    for column in calculated:  # One result other than 0 shows that the column was calculated.
        del styles.uncalculated[column]
    return styles


def _rows_by_column(cells: pa.Array) -> dict[int, list[int]]:
    """The rows of these cells by column, from 0. Each cell's XML begins with its attributes."""
    addresses = pc.extract_regex(cells, r'^[^>]*\br="(?P<column>[A-Z]+)(?P<row>\d+)"').drop_null()
    letters, numbers = addresses.flatten()
    rows = numbers.cast(pa.string()).cast(pa.int64()).to_numpy() - 1
    return {
        column_number(column.as_py()) - 1: rows[as_mask(pc.equal(letters, column))].tolist()
        for column in letters.unique()
    }


def _xls(data: bytes, sheet: str) -> SheetStyles:
    import xlrd  # Slow to import, and only for this old format.

    styles = SheetStyles()
    options = {"formatting_info": True, "on_demand": True, "ignore_workbook_corruption": True}
    with xlrd.open_workbook(file_contents=data, logfile=io.StringIO(), **options) as book:
        formats = {
            place: parsed
            for place, style in enumerate(book.xf_list)
            if not style.is_style
            and (parsed := NumberFormat.parse(book.format_map[style.format_key].format_str or ""))
        }
        if formats:
            cells = book.sheet_by_name(sheet)
            for row, column in np.ndindex(cells.nrows, cells.ncols):
                if parsed := formats.get(cells.cell_xf_index(row, column)):
                    styles.formats[column][parsed].append(row)
    return styles


def _ods(archive: zipfile.ZipFile, sheet: str) -> SheetStyles:
    """Infer the formats from each cell's displayed text, which OpenDocument stores."""
    styles, part = SheetStyles(), archive.getinfo("content.xml")
    shown = {
        cell for piece in pieces(archive, part, b"cell>") for cell in ODS_FORMATTED.findall(piece)
    }
    if not any(_format_shown(text.decode(), kind.decode()) for kind, text in shown):
        return styles
    row, is_wanted = 0, False
    with archive.open(part) as stream:
        for event, element in ElementTree.iterparse(stream, ("start", "end")):
            if element.tag == f"{TABLE}table":
                if is_wanted:
                    break
                is_wanted = event == "start" and element.get(f"{TABLE}name") == sheet
            elif element.tag == f"{TABLE}table-row" and event == "end":
                if is_wanted:
                    height = int(element.get(f"{TABLE}number-rows-repeated", 1))
                    _ods_row(element, range(row, row + height), styles)
                    row += height
                element.clear()
    return styles


def _ods_row(cells: Element, rows: range, styles: SheetStyles) -> None:
    column = 0
    for cell in cells:
        width = int(cell.get(f"{TABLE}number-columns-repeated", 1))
        if cell.get(f"{OFFICE}value") is not None:
            shown = "".join("".join(line.itertext()) for line in cell.iterfind("{*}p"))
            shown = re.sub(r"[1-9]", "1", shown)  # Cells of one format then share a cache entry.
            if parsed := _format_shown(shown, cell.get(f"{OFFICE}value-type")):
                for place in range(column, column + width):
                    styles.formats[place][parsed] += rows
        column += width


@lru_cache(1024)
def _format_shown(shown: str, kind: str | None) -> NumberFormat | None:
    if re.fullmatch(r"0\d+", shown):
        return NumberFormat(width=len(shown))
    parts = re.fullmatch(r"(\D*)(\d[\d.,'\s]*?)(?:[.,](\d\d?))?(\D*)", re.sub("[-−()]", "", shown))
    if not parts:
        return NumberFormat(after="%", percent=True) if kind == "percentage" else None
    before, whole, fraction, after = parts.groups("")
    digits = f"{'#,##0' if re.search(r'[.,]', whole) else '0'}.{'0' * len(fraction)}"
    return NumberFormat.parse(
        f"0.{'0' * len(fraction)}%" if kind == "percentage" else f'"{before}"{digits}"{after}"'
    )


def pieces(archive: zipfile.ZipFile, part: zipfile.ZipInfo, end: bytes) -> Iterator[bytes]:
    """Stream the part's XML in pieces cut after `end`. Raises if it exceeds its declared size."""
    rest = b""
    with archive.open(part) as stream:
        while piece := stream.read(max(XML_PIECE, len(rest))):
            piece = rest + piece
            cut = piece.rfind(end) + len(end) if end in piece else 0
            yield piece[:cut]
            rest = piece[cut:]
    yield rest


def column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1]))
