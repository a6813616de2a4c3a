"""Dataclasses as JSON."""

from typing import Any, TypeVar

import msgspec

from pipeline.core.storage.location import Location
from pipeline.core.storage.urls import locate

Value = TypeVar("Value")


def encode(value: object) -> bytes:
    """One line of JSON."""
    return msgspec.json.encode(value, enc_hook=_url_of)


def decode(data: bytes | str, kind: type[Value]) -> Value:
    """Raises ValueError unless the JSON fits `kind`."""
    return msgspec.json.decode(data, type=kind, dec_hook=lambda _, url: locate(url))


def _url_of(location: Any) -> str:
    if not isinstance(location, Location):
        raise TypeError(f"cannot store a {type(location).__name__} as JSON")
    return location.url
