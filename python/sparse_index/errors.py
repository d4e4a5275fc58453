"""What can go wrong. Each message names the cause and the remedy, as the command's does."""


class Error(Exception):
    """The base of all of this package's errors. After any of them, the index is as it was."""

    code = "internal"
    """For programs: the HTTP API's code, or `bad_input` or `refused`."""


class UsageError(Error, ValueError):
    """An option or a request is wrong, or asks for more than the index has."""


class InputError(Error):
    """The events cannot be read, or cannot be indexed as they are."""


class StateError(Error):
    """The index is missing or damaged, has moved on, or refuses the call."""


class StorageError(Error):
    """A disk, AWS or a server failed. Trying again may work."""


class ResultWarning(UserWarning):
    """A result is right, but may not be what was meant: an unknown event, say, or skipped rows."""


_CODES: dict[type[Error], str] = {
    UsageError: "invalid_request window_past_horizon not_built request_too_large "
    "response_too_large too_much_work",
    InputError: "bad_input",
    StateError: "refused no_index index_damaged generation_mismatch forbidden unauthorized",
    StorageError: "store_unavailable body_not_received",
}


def of_code(code: str, message: str) -> Error:
    """The exception for an error of the native module or of the HTTP API."""
    error = next((kind for kind, codes in _CODES.items() if code in codes.split()), Error)(message)
    error.code = code
    return error


def wrong(message: str) -> Error:
    """The exception for a wrong call."""
    return of_code("invalid_request", message)
