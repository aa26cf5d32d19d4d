"""The one exception that the product raises on purpose."""


class InputError(ValueError):
    """Input was refused. The message is written for an analyst to act on."""
