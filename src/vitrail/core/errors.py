"""The errors that vitrail raises on purpose."""


class VitrailError(Exception):
    """A failure whose message names the input, the problem and the remedy."""


class InputError(VitrailError, ValueError):
    """A file, array or option that cannot be used as it is."""


class KeywordError(InputError, TypeError):
    """A keyword that a function does not take."""


class MissingExtraError(VitrailError, ImportError):
    """A feature whose optional dependency is not installed."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(feature, extra)

    def __str__(self) -> str:
        feature, extra = self.args
        return f"{feature} needs vitrail's '{extra}' extra: in the checkout, run pip install '.[{extra}]'"
