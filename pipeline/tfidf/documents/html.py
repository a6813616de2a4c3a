"""The title and the visible text of a web page."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING, BinaryIO

from pipeline.core.arrays.strings import is_utf8
from pipeline.inputs.cursor import Cursor
from pipeline.inputs.streams import as_utf8
from pipeline.tfidf.documents.extracts import Extract, UnreadableError, read_whole

if TYPE_CHECKING:
    from turbohtml import Document

_UNSEEN = (
    "script, style, template, noscript, iframe, noembed, noframes, datalist, rt, rp, annotation, "
    "svg title, svg desc, svg metadata, body [hidden]:not([hidden=until-found]), "
    'body [style*="display:none" i], body [style*="display: none" i]'
)
# A word runs on through these. Links side by side are a menu, which a style sheet spaces out.
_INLINE = (
    "span, code, em, strong, b, i, a:not(a + a), abbr, bdi, bdo, big, cite, data, del, dfn, font, "
    "ins, kbd, mark, nobr, q, rb, ruby, s, samp, small, strike, sub, time, tspan, tt, u, var, wbr"
)
_XML_CHARSET = re.compile(rb"""\s*<\?xml[^>]*encoding=["']([\w-]+)""")
# XHTML may close these at once. As HTML, one that is unseen would take in the rest of the page.
_SELF_CLOSED = re.compile(
    rb"<(script|style|title|textarea|iframe|noscript|div|span|p)\b[^<>]*+(?<=/)>"
)


def extract_html(cursor: Cursor, handle: BinaryIO) -> Extract:
    return extract_page(read_whole(handle), cursor.reading.encoding)


def extract_page(data: bytes, encoding: str, charset: str | None = None) -> Extract:
    """`charset` is what a server said. `encoding` is for a page that declares none."""
    if declared := _XML_CHARSET.match(data):
        charset = charset or declared[1].decode()
    if data.find(b"/1999/xhtml", 0, 1024) >= 0:
        data = _SELF_CLOSED.sub(rb"<\1></\1>", data)
    page = _parse(data := data.replace(b"<!-- -->", b""), charset)  # React puts it within words.
    is_declared = page.encoding_confidence == "certain"
    if not (is_declared or (encoding == "utf-8" and is_utf8(data))):
        try:
            page = _parse(b"".join(as_utf8([data], encoding, at_start=True)).decode())
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            reason = f"not {encoding} text, and the page declares no character set"
            raise UnreadableError(reason, line=line) from None
    if page.encoding == "replacement":
        raise UnreadableError("in a character set that browsers refuse", "Convert it to UTF-8")
    page.remove(_UNSEEN)
    title = page.select_one("title")
    page.strip_tags(_INLINE)
    if page.root:
        page.root.normalize()
    text = "\n".join(page.strings)
    if is_declared and "\ufffd" in text and (damaged := _first_undecodable(data, page.encoding)):
        reason = f"not {page.encoding} text, which the page says it is"
        raise UnreadableError(reason, "Correct its charset", damaged)
    return Extract(text, None if title is None else title.text)


def _parse(markup: bytes | str, charset: str | None = None) -> "Document":
    import turbohtml  # which would slow the start of every job

    with suppress(LookupError):  # A browser, too, ignores a name that it does not know.
        return turbohtml.parse(markup, encoding=charset, positions=False)
    return turbohtml.parse(markup, positions=False)


def decode_as(data: bytes, charset: str) -> str:
    """As a browser does, to which ISO-8859-1 is Windows-1252. Raises LookupError."""
    import turbohtml.detect  # noqa: F401 (registers the codecs of the web)

    return data.decode(f"whatwg-{charset}")


def _first_undecodable(data: bytes, charset: str | None) -> int | None:
    """Its line. The page may itself hold the character that stands for such bytes."""
    name = (charset or "").lower()
    if name.startswith("utf-"):
        text = data.decode(name, "pipeline.mark").replace("\ufffd", "").replace("\udcff", "\ufffd")
    else:
        text = decode_as(data, name)
    return text.count("\n", 0, at) + 1 if (at := text.find("\ufffd")) >= 0 else None
