"""The colours of cells, for the workbook and the report."""

BELOW, ABOVE = (0x43, 0x93, 0xC3), (0xE8, 0x82, 0x3A)
INK = "#262730"


def tint(score: float) -> str:
    """From white to the heat map's full colour at two standard deviations, in eight steps."""
    strength = min(8, round(4 * abs(score))) / 8
    channels = (round(255 + strength * (end - 255)) for end in (ABOVE if score > 0 else BELOW))
    return "#" + bytes(channels).hex()


def ink_on(background: str) -> str:
    """Dark text on a light colour, and white on a dark one."""
    red, green, blue = bytes.fromhex(background[1:])
    return INK if 0.299 * red + 0.587 * green + 0.114 * blue > 140 else "#FFFFFF"
