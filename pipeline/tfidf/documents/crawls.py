"""The pages of a web crawl, in WARC or WET. Each is named by its URL."""

import io
import re
from collections.abc import Iterator
from typing import Any

from pipeline.errors import needs_extra
from pipeline.inputs.cursor import Cursor
from pipeline.inputs.reading import NO_ID
from pipeline.inputs.streams import BrokenArchiveError, Stream, is_damage
from pipeline.tfidf.documents.extracts import Extract, NoTextError, UnreadableError, read_whole
from pipeline.tfidf.documents.html import decode_as, extract_page
from pipeline.tfidf.documents.office import extract_pdf
from pipeline.tfidf.documents.places import Whole

_PAGES = ("response", "resource", "conversion")
_CHARSET = re.compile(r"""charset=["']?([\w-]+)""")


def read_crawl(cursor: Cursor, _: int) -> Iterator[Whole]:
    """Its owner cannot mend a page, so one that cannot be read is left out, and is no error."""
    file = cursor.span.file
    with needs_extra("documents", file.path):
        from warcio.archiveiterator import WARCIterator
    seen = set()
    try:
        for record in WARCIterator(io.BufferedReader(Stream(cursor.reader))):
            cursor.lines += 1
            url = (record.rec_headers.get_header("WARC-Target-URI") or "").strip("<>")
            found: Extract | str | None = None
            # A crawler stores its own logs under other schemes.
            if record.rec_type in _PAGES and url.lower().startswith(("http", "ftp")):
                found = "a later capture of a page" if url in seen else _extract(cursor, record)
            while record.raw_stream.read(1 << 20):
                pass
            if record.length is None or record.raw_stream.limit:
                raise EOFError("it ends within a record")
            if isinstance(found, Extract):
                seen.add(url)
                cursor.note("unit", "page")
                name = None if cursor.reading.id_column == NO_ID else url
                yield found.whole(cursor)._replace(id=name, row=cursor.lines)
            elif found:
                cursor.note_left_out(f"{file.name}/{url}", found)
    except Exception as error:
        if not is_damage(error):
            raise
        raise BrokenArchiveError(file, str(error)[:60].partition("\n")[0]) from None


def _extract(cursor: Cursor, record: Any) -> Extract | str:
    """Or else why it is left out."""
    http = record.http_headers
    if http and not http.get_statuscode().startswith("2"):
        return "a redirect or an error page"
    stated = ((http.get_header("Content-Type") if http else record.content_type) or "").lower()
    kind, charset = stated.partition(";")[0].strip(), _CHARSET.search(stated)
    encoding = cursor.reading.encoding
    if kind not in ("text/html", "application/xhtml+xml", "text/plain", "application/pdf"):
        return "not HTML, plain text or PDF"
    from warcio.bufferedreaders import BufferedReader

    packing = http and http.get_header("Content-Encoding", "").lower()
    if packing and packing not in ("identity", *BufferedReader.get_supported_decompressors()):
        return "a page that cannot be decoded"
    try:
        data = read_whole(record.content_stream())
        if kind == "application/pdf":
            return extract_pdf(cursor, io.BytesIO(data))
        if kind == "text/plain":
            return Extract(decode_as(data, charset[1]) if charset else data.decode(encoding), None)
        return extract_page(data, encoding, charset[1] if charset else None)
    except NoTextError as error:
        return error.reason
    except (UnreadableError, UnicodeError, LookupError):
        return "a page that cannot be decoded"
