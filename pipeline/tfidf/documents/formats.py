"""Every format that a corpus may hold: how to tell it, and how to read it or what to do instead."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from pipeline.core.storage.input_file import COMPRESSIONS, InputFile, open_input
from pipeline.inputs.archives import Packed, tar_members, zip_members
from pipeline.inputs.columns import TableReader
from pipeline.inputs.csv_header import find_header, wanted_by
from pipeline.inputs.csv_table import read_csv
from pipeline.inputs.cursor import Cursor, is_binary
from pipeline.inputs.excel_table import read_workbook
from pipeline.inputs.json_table import read_json
from pipeline.inputs.parquet_table import read_parquet
from pipeline.inputs.spans import TYPICAL_COMPRESSION
from pipeline.inputs.streams import codec_of
from pipeline.tfidf.documents.crawls import read_crawl
from pipeline.tfidf.documents.extracts import read_extract
from pipeline.tfidf.documents.html import extract_html
from pipeline.tfidf.documents.office import extract_pdf, extract_word
from pipeline.tfidf.documents.places import Found
from pipeline.tfidf.documents.plain import BINARY, BINARY_ADVICE, TEXT_EXTENSIONS, read_text
from pipeline.tfidf.documents.rows import document_columns, read_table


@dataclass(frozen=True)
class Format:
    name: str  # for --format; of one that is not read, what to call it
    extensions: str = ""
    signature: bytes = b""  # a regex for its first bytes
    read: Callable[[Cursor, int], Iterator[Found]] | None = None
    members: Callable[[Cursor], Iterator[Packed]] | None = None
    advice: str = ""
    is_text: bool = False  # so it has an encoding
    is_table: bool = False
    needs_seeking: bool = False
    cost: int = 1  # of a byte, against one of plain text


def _table(
    name: str, extensions: str, signature: bytes, read: TableReader, **traits: Any
) -> Format:
    return Format(name, extensions, signature, partial(read_table, read), is_table=True, **traits)


_ZIP, _OLE = rb"PK\x03\x04", rb"\xd0\xcf\x11\xe0\xa1\xb1"
_OOXML = _ZIP + rb".{26}(?:\[Content_Types\]|_rels/|docProps/|word/|xl/|ppt/).*?"
_PROLOGUE = rb"\s*(?:<\?xml[^>]*>\s*)?(?:<!--.{0,2000}?-->\s*){0,5}+"
_BARE_HEAD = rb"meta\s[^>]*>" + _PROLOGUE + rb"<(?:meta\s|link\s|title>)"
_HTML = _PROLOGUE + rb"<(?i:!doctype\s+html|html[\s>]|head>|body>|%b)" % _BARE_HEAD
_JSON = rb'\s*(?:\[\s*)?\{\s*"(?:[^"\\\n]|\\.)*+"\s*:'
_AS_TEXT = "Convert it to JSON Lines, or score it as it stands with --format text"
_TO_TABLE = "Convert it to Parquet, JSON Lines or CSV"
_NO_TEXT = "Give files that hold text"

TEXT = Format("text", TEXT_EXTENSIONS, read=read_text, is_text=True)
CSV = _table("csv", "csv", b"", read_csv, is_text=True)
XML = Format(
    "XML", "xml rss atom rdf sgm sgml nxml", rb"\s*<\?xml\s", advice=_AS_TEXT, is_text=True
)
# The first signature that fits wins.
FORMATS = (
    TEXT,
    CSV,
    _table("tsv", "tsv tab", b"", read_csv, is_text=True),
    _table("json", "json", _JSON, read_json, is_text=True),
    _table("jsonl", "jsonl ndjson", b"", read_json, is_text=True),
    _table("parquet", "parquet pq", rb"PAR1[\0-\x1f]", read_parquet, needs_seeking=True, cost=4),
    _table("excel", "xlsx xlsm xlsb xls ods", _OOXML + rb"xl/work(?:book|sheets)", read_workbook,
           needs_seeking=True, cost=32),
    Format("html", "html htm xhtml shtml", _HTML, partial(read_extract, extract_html),
           is_text=True, cost=2),
    Format("pdf", "pdf", rb"\s*%PDF-\d", partial(read_extract, extract_pdf),
           needs_seeking=True, cost=32),
    Format("docx", "docx docm dotx", _OOXML + rb"word/", partial(read_extract, extract_word),
           needs_seeking=True, cost=32),
    Format("warc", "warc wet", rb"WARC/\d\.\d+\r?\n", read_crawl, cost=2),
    Format("a slide deck", "ppt pptx odp", _OOXML + rb"ppt/", advice="Export it as PDF"),
    Format("an OpenDocument or EPUB file", "odt epub", _ZIP + rb".{26}mimetype",
           advice="Convert it to HTML, PDF or .docx"),
    Format("zip", "zip", _ZIP + rb"|PK\x05\x06", members=zip_members, needs_seeking=True, cost=8),
    Format("tar", "tar tgz tbz tbz2 txz tzst", rb".{257}ustar(?:\0|  \0)",
           members=tar_members, cost=4),
    Format("an old Office file", "", _OLE, advice="Save it as .docx, .xlsx or PDF"),
    Format("RTF", "rtf", rb"\{\\rtf\d", advice="Save it as .docx or plain text"),
    Format("PostScript or DjVu", "eps djvu", rb"%!PS|AT&TFORM", advice="Convert it to PDF"),
    Format("mail in MIME", "eml mbox mht mhtml", rb"From \S+ +\w{3} \w{3} [ \d]\d \d\d:",
           advice=_AS_TEXT),
    Format("a notebook", "ipynb", advice="Export it as Markdown or HTML"),
    Format("an Avro table", "avro", rb"Obj\x01", advice=_TO_TABLE, is_table=True),
    Format("an ORC table", "orc", rb"ORC[\0-\x08\x0e-\x1f]", advice=_TO_TABLE, is_table=True),
    Format("an Arrow table", "arrow feather", rb"ARROW1\0", advice=_TO_TABLE, is_table=True),
    Format("a Hadoop SequenceFile", "", rb"SEQ[\x04-\x06]", advice=_TO_TABLE, is_table=True),
    Format("an SQLite database", "sqlite sqlite3", rb"SQLite format 3\0", advice=_TO_TABLE),
    Format("a pickle", "pkl pickle", advice=_TO_TABLE),
    Format("a 7z or RAR archive", "7z rar", rb"7z\xbc\xaf|Rar!\x1a", advice="Unpack it first"),
    Format("compressed with Snappy, LZO or compress", "snappy lzo", rb"\x89LZO|\x1f\x9d",
           advice="Decompress it first"),
    Format("a Git LFS pointer", "", rb"version https://git-lfs\.", advice="Run `git lfs pull`"),
    Format("an image", "png jpg jpeg gif webp svg svgz ico bmp tif tiff heic avif psd",
           rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|\s*<svg[\s>]", advice="Run OCR on it first"),
    Format("sound or video", "mp3 wav flac ogg m4a mp4 mov avi mkv webm", advice=_NO_TEXT),
    Format("a program or a font", "exe dll so dylib pyc class jar whl wasm ttf otf woff woff2",
           rb"\x7fELF", advice=_NO_TEXT),
    XML,
)  # fmt: skip
UNKNOWN = Format(BINARY, advice=BINARY_ADVICE)
_OTHER = Format("not in the format that was named", advice="Leave out --format")
READ = {each.name: each for each in FORMATS if each.read}

_BY_EXTENSION = {name: each for each in FORMATS for name in each.extensions.split()}
_SIGNED = [each for each in FORMATS if each.signature]
_SIGNATURES = re.compile(b"|".join(b"(%b)" % each.signature for each in _SIGNED), re.DOTALL)
_CONTAINER = re.compile(_ZIP + b"|" + _OLE)
_HTML_TAGS = b"meta title body p div h1 h2 h3 a b center table ul span section main pre".split()
_TAGS = re.compile(
    _PROLOGUE + rb"<([A-Za-z][\w:.-]*)(?:\s[^<>]*=[^<>]*)?>(?:\s*<[A-Za-z]|.*?</\1>)", re.DOTALL
)
_NAMES = re.compile(rb'(?:[\w"#. -]{0,40}[,;\t|])+[\w". -]{0,40}\r?\n')
_CONTROLS = re.compile(rb"[\0-\x06\x0e-\x19]")
_UTF16 = re.compile(rb"\xff\xfe|\xfe\xff|(?:[\t-~]\0){8}|(?:\0[\t-~]){8}")


def identify(cursor: Cursor) -> Format:
    """Sets the file's compression too, where its name is wrong about that."""
    chosen = READ.get(cursor.reading.format or "")
    named = _BY_EXTENSION.get(cursor.span.file.extension)
    if named and named.advice and not (named.is_text or chosen):
        return named  # with no need to open it
    _find_compression(cursor)
    found = _by_name_and_signature(cursor, named)
    if not chosen:
        return found or _by_shape(cursor)
    if found and found.members and (chosen.is_text or found is named):
        return found  # --format is then that of its members.
    if found and chosen.is_text and not found.is_text and is_binary(cursor.text_head):
        return found if found.advice else _OTHER
    return chosen


def _by_name_and_signature(cursor: Cursor, named: Format | None) -> Format | None:
    head, text = cursor.head, cursor.text_head
    signed = _signed(head) or (_signed(text) if text != head else None)
    if not (signed and named) or named is TEXT:
        return signed or named
    # Many formats are zip or OLE files inside, and one text format may begin like another.
    are_alike = signed.is_text if named.is_text else _CONTAINER.match(head)
    return named if are_alike else signed


def cost_of(file: InputFile) -> int:
    return cost_by_name(file.name, file.size)


def cost_by_name(name: str, size: int) -> int:
    """As so many bytes of plain text."""
    stem, _, ending = name.lower().rpartition(".")
    if ending in COMPRESSIONS:
        return cost_by_name(stem, size * TYPICAL_COMPRESSION)
    return size * _BY_EXTENSION.get(ending, TEXT).cost


def _signed(head: bytes) -> Format | None:
    found = _SIGNATURES.match(head)
    return _SIGNED[(found.lastindex or 1) - 1] if found else None


def _find_compression(cursor: Cursor) -> None:
    if named := cursor.span.file.compression:
        with open_input(cursor.span.file) as handle:
            raw = handle.read(512)
        if (codec := codec_of(raw)) != named and (codec or _signed(raw)):
            cursor.decompress_as(codec or "")
    elif codec := codec_of(cursor.head):
        cursor.decompress_as(codec)


def _by_shape(cursor: Cursor) -> Format:
    """For a file whose extension says nothing."""
    head = cursor.text_head
    is_noise = (
        _CONTROLS.search(head, 0, 8192) and "\ufffd" in head[:8192].decode(errors="replace")[:-1]
    )
    if (is_noise or is_binary(head)) and not _UTF16.match(head):
        return UNKNOWN
    if cursor.span.file.extension.isalpha():  # such as a program's source, which is text
        return TEXT
    if tag := _TAGS.match(head):
        return READ["html"] if tag[1].lower() in _HTML_TAGS else XML
    return CSV if _NAMES.match(head) and _has_columns(cursor) else TEXT


def _has_columns(cursor: Cursor) -> bool:
    is_wanted = wanted_by(document_columns(cursor.reading))
    header = find_header(cursor.text_head, is_wanted, cursor.reading.quotes)
    rows = [row for row in header.sample[:-1] or header.sample if row]  # The last may be cut.
    is_even = (
        header.lines == 1 and len(header.names) > 1 and {*map(len, rows)} == {len(header.names)}
    )
    # Prose has a space after a comma, and what Hadoop writes has no names above its numbers.
    are_names = b" " not in cursor.text_head[: header.size] and all(
        name[:1].isalpha() for name in header.names
    )
    return is_even and (is_wanted(header.names) or are_names)
