"""Colours and text widths, which the report, the slides and the workbook share."""

import unicodedata

BELOW, ABOVE = (0x43, 0x93, 0xC3), (0xE8, 0x82, 0x3A)
INK, GREY = "#262730", "#B9BDC9"


def tint(score: float) -> str:
    """From white to the heat map's full colour at two standard deviations, in eight steps."""
    strength = min(8, round(4 * abs(score))) / 8
    channels = (round(255 + strength * (end - 255)) for end in (ABOVE if score > 0 else BELOW))
    return "#" + bytes(channels).hex()


def ink_on(background: str) -> str:
    """Dark text on a light colour, and white on a dark one."""
    red, green, blue = bytes.fromhex(background[1:])
    return INK if 0.299 * red + 0.587 * green + 0.114 * blue > 140 else "#FFFFFF"


def text_width(text: str) -> int:
    """In the widths of a digit, of which a Chinese character takes two."""
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def clipped(text: str, width: int) -> str:
    """Cut to so many digits' widths, with an ellipsis to show it."""
    if text_width(text) <= width:
        return text
    text = text[:width]
    while text and text_width(text) >= width:
        text = text[:-1]
    return f"{text.rstrip()}…"
