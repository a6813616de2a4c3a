"""What one part of a URL looks like, taken alone."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache


def word_list(text: str) -> list[str]:
    return text.split()


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
DATE = r"(?:19|20)\d\d-[01]\d(?:-[0-3]\d(?:T[\d:]+(?:\.\d+)?Z?)?)?"
IP_ADDRESS = r"\d{1,3}(?:\.\d{1,3}){3}"
VERSION = re.compile(
    r"(?i)(?:v\d{1,3}(?:[._]\d{1,2}){0,2}(?:[-_.]?(?:p\d|alpha|beta|preview|rc)\d?){0,2}"
    r"|\d\.\d{1,2})"
)

# Extensions that choose a representation or name a handler, and so belong to the route.
SCRIPTS = word_set("php asp aspx ashx asmx axd jsp jsf do cgi cfm pl")
FORMATS = SCRIPTS | word_set("json xml html htm xhtml shtml csv rss atom ics geojson")
PAGES = (".html", ".htm")
# Extensions of files that are served or stored as they are.
ASSETS = word_set(
    """css js mjs map png jpg jpeg gif svg ico webp avif bmp tif tiff woff woff2 ttf otf eot mp3 mp4
    webm ogg wav mov avi m3u8 m4s swf wasm pdf txt md rst doc docx xls xlsx ppt pptx zip gz tgz bz2
    xz tar 7z rar jar war deb rpm whl gem exe dmg iso msi apk py rb c h cpp java go rs ts tsx jsx sh
    yml yaml toml ini cfg conf log lock patch diff sql scss less xsl xslt webmanifest"""
)

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_a-zA-Z]+")
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_CERTAIN = re.compile(
    r"\d{5}|^-?\d{3,}$|.(?:@|%40).+\.|^eyJ[\w-]{8}"
    rf"|{UUID}|{IP_ADDRESS}|(?=[a-fA-F]*\d)[0-9a-fA-F]{{12}}|(?:\d+[a-zA-Z]+){{4}}"
)
_KINDS = re.compile(
    rf"(?P<integer>-?[0-9]+)|(?P<uuid>{UUID})|(?P<date>{DATE})|(?P<address>{IP_ADDRESS})"
    r"|(?P<email>.+(?:@|%40).+\..+)|(?P<version>v?\d+(?:\.\d+)+(?:-[\w.]+)?|v\d+)"
    r"|(?P<hash>(?=.*\d)[0-9a-fA-F]{7,})|(?P<locale>[a-z]{2}[-_][A-Z]{2})"
    r"|(?P<slug>[a-z]+(?:-(?:[a-z]+\d?|\d{1,4})){2,}|[a-z]+-[a-z]+)"
    r"|(?P<name>(?:[^\W\d]|[-.+'@~]|%[0-9a-fA-F]{2})+\d{0,2})|(?P<code>.*)",
    re.DOTALL,
)


@lru_cache(maxsize=1 << 15)
def words_of(text: str) -> tuple[str, ...]:
    """`listLogs_v2` has the words list, logs and v."""
    return tuple(word.lower() for word in _WORD.findall(_ESCAPE.sub(" ", text)))


def is_certain_value(text: str) -> bool:
    """True of what no route word looks like: long numbers, UUIDs, hashes, keys, addresses."""
    return not text.isalpha() and _CERTAIN.search(text) is not None


def kind_of(text: str) -> str:
    match = _KINDS.fullmatch(text)
    return match.lastgroup if match and match.lastgroup else "code"


def extension_of(text: str) -> str:
    """The known extension that `text` ends in, in lower case, or nothing."""
    stem, _, extension = text.rpartition(".")
    extension = extension.lower()
    return extension if stem and (extension in FORMATS or extension in ASSETS) else ""


def commonest_kind(values: Iterable[str]) -> str:
    ordered = sorted(values)
    kinds = Counter(map(kind_of, ordered[:: len(ordered) // 32 + 1]))
    return kinds.most_common(1)[0][0]
