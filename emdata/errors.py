"""The errors that emdata raises on purpose."""


class EmdataError(ValueError):
    """A mistake that the user can mend. The message names the cause and the remedy."""


class DamagedDataError(EmdataError):
    """Stored data is lost, or is not what was written."""
