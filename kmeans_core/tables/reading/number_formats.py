"""A workbook's number formats, where they say what a number is: 5.9%, $12.50 or 00007."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.tables.reading.strings import flags, number_texts
from kmeans_core.tables.reading.units import as_percentages, is_unit

# A quoted text, an escaped character, a currency, padding or a colour, or any other character.
TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|[_*].|\[[^\]]*\]|(.)')
PLACEHOLDERS = "#0?,."


@dataclass(frozen=True)
class NumberFormat:
    before: str = ""
    after: str = ""
    width: int = 1  # digits before the point, at the least
    decimals: int = 0  # and after it
    grouped: bool = False
    percent: bool = False  # shows a hundred times the stored number

    @classmethod
    def parse(cls, code: str) -> "NumberFormat | None":
        """Excel's code for a format, or None if it adds neither a unit nor leading zeros."""
        before = digits = after = ""
        percent = False
        for quoted, escaped, currency, plain in TOKEN.findall(code.replace("General", "0")):
            if plain == ";":  # The sections for negative numbers and zero only restyle the first.
                break
            percent |= plain == "%"
            if plain and plain in PLACEHOLDERS and not after:
                digits += plain
            elif digits:
                after += quoted + escaped + currency + plain
            else:
                before += quoted + escaped + currency + plain
        whole, _, fraction = digits.partition(".")
        before, after = before.lstrip("+ \u00a0"), after.rstrip()
        if digits and is_unit((before + after).strip()):
            return cls(before, after, 1, fraction.count("0"), "," in whole, percent)
        is_code = not before + after and re.fullmatch("00+", digits)
        return cls(width=len(digits)) if is_code else None

    def show(self, numbers: np.ndarray) -> pa.Array:
        """As the spreadsheet would, except that no digit is rounded away."""
        sizes = np.abs(as_percentages(numbers) if self.percent else numbers)
        texts = number_texts(pa.array(sizes))
        if (tiny := flags(pc.match_substring(texts, "e"))).any():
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
