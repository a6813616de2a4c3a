"""The keys that name stored work."""

import hashlib

import msgspec


def digest(*values: object) -> str:
    return hashlib.sha256(msgspec.json.encode(values, enc_hook=str)).hexdigest()[:16]
