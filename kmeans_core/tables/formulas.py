"""Keeping text from being run as a formula when a spreadsheet opens a CSV file."""

import pyarrow as pa
import pyarrow.compute as pc

# Text that already looks guarded is guarded again, so that `unguard` undoes `guard` exactly.
FORMULA = r"'*[=+\-@\t\r]"
# These begin like a formula, but a spreadsheet shows them as they are.
_PLAIN_NUMBER = r"^-([0-9]*[.,]?[0-9]+)?$"
# A formula acts only through a function's bracket, DDE's bar, or a reference to another file.
_ACTIVE = r"""(?s)^\s*[=+\-@].*(?:\pL[\pL\d._]*\s*\(|\||![$\pL\d']|'#|\[.*\]\S|://)"""


def needs_guard(texts: pa.Array, *, active_only: bool = False) -> pa.Array:
    """Which texts a spreadsheet would take for formulas, or only for ones that could act."""
    if active_only:
        return pc.match_substring_regex(texts, _ACTIVE)
    formulas = pc.match_substring_regex(texts, f"^{FORMULA}")
    if not pc.any(formulas).as_py():
        return formulas
    return pc.and_not(formulas, pc.match_substring_regex(texts, _PLAIN_NUMBER))


def guard(texts: pa.Array, *, active_only: bool = False) -> pa.Array:
    """Put one apostrophe before each text that `needs_guard`."""
    needed = needs_guard(texts, active_only=active_only)
    if not pc.any(needed).as_py():
        return texts
    return pc.if_else(needed, pc.binary_join_element_wise("'", texts, ""), texts)


def unguard(texts: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Take off the apostrophes that `guard` adds, and no others."""
    if not pc.any(pc.starts_with(texts, "'")).as_py():
        return texts
    return pc.replace_substring_regex(texts, f"^'({FORMULA})", r"\1")


def unwrap_texts(texts: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Some programs write ="007" so that Excel keeps the zeros, and '-5' to guard a minus."""
    if pc.any(pc.starts_with(texts, '="')).as_py():
        texts = pc.replace_substring_regex(texts, '^="([^"]*)"$', r"\1")
    if pc.any(pc.starts_with(texts, "'-")).as_py():
        texts = pc.replace_substring_regex(texts, r"^'(-[\d.,]+)'$", r"\1")
    return texts
