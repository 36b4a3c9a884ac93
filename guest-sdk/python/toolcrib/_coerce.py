"""Makes strings and bytes safe for the generated bindings.

The bindings trap on a wrong type or on invalid Unicode, which ends the call with no useful message.
"""


def as_bytes(value: bytes | bytearray | memoryview) -> bytes:
    """Returns `value` as `bytes`. The type is checked first, because `bytes(5)` would hide a mistake."""
    if not isinstance(value, bytes | bytearray | memoryview):
        raise TypeError(f"expected bytes, not {type(value).__name__}")
    return bytes(value)


def text(value: str) -> str:
    """Replaces lone surrogates, such as those in an undecodable file name, with `?`."""
    if not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            return value.encode(errors="replace").decode()
    return value


def required_text(value: object, name: str) -> str:
    """Like `text`. A value of any other type raises a `TypeError` that mentions `name`."""
    if not isinstance(value, str):
        raise TypeError(f"`{name}` must be a str, not {type(value).__name__}")
    return text(value)


def optional_text(value: object, name: str) -> str | None:
    return None if value is None else required_text(value, name)
