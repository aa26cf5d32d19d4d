"""Keeping text from being run as a formula when a spreadsheet opens a CSV file."""

import pyarrow as pa
import pyarrow.compute as pc

# Text that already looks guarded is guarded again, so that `unguard` undoes `guard` exactly.
FORMULA = r"'*[=+\-@\t\r]"


def guard(texts: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Put one apostrophe before each text that a spreadsheet would take for a formula."""
    if not pc.any(pc.match_substring_regex(texts, f"^{FORMULA}")).as_py():
        return texts
    return pc.replace_substring_regex(texts, f"^({FORMULA})", r"'\1")


def unguard(texts: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Take off the apostrophes that `guard` adds, and no others."""
    if not pc.any(pc.starts_with(texts, "'")).as_py():
        return texts
    return pc.replace_substring_regex(texts, f"^'({FORMULA})", r"\1")


def unwrap_texts(texts: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Some programs write 007 as the formula ="007", so that Excel keeps its zeros."""
    if not pc.any(pc.starts_with(texts, '="')).as_py():
        return texts
    return pc.replace_substring_regex(texts, '^="([^"]*)"$', r"\1")
