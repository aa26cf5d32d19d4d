"""The one exception that the product raises on purpose."""


class InputError(ValueError):
    """A refusal, in words that an analyst can act on."""
