"""The text and the title of PDF and Word files."""

import re
from collections.abc import Iterator
from contextlib import closing
from typing import Any, BinaryIO

from pipeline.core.arrays.locks import own_lock
from pipeline.errors import needs_extra
from pipeline.inputs.archives import check_zip_size
from pipeline.inputs.cursor import Cursor, NoDocumentError
from pipeline.inputs.reading import LONGEST_RECORD
from pipeline.inputs.streams import is_damage
from pipeline.tfidf.documents.extracts import Extract, NoTextError, UnreadableError, too_long

# PDFium's marks for a hyphen at which a line was broken.
_BREAKS = str.maketrans("", "", "\x02\ufffe")
_RIGHT_TO_LEFT = re.compile(
    "[\u0591-\u05f4\u0620-\u065f\u066e-\u06d3\ufb1d-\ufdff\ufe70-\ufefc]{2,}"
)
_WORD_PARTS = ("/header", "/footer", "/footnotes", "/endnotes")
_WORD_MARKS = {"p": "\n", "br": "\n", "cr": "\n", "tab": " ", "ptab": " ", "noBreakHyphen": "-"}
_OLE = b"\xd0\xcf\x11\xe0"


def extract_pdf(cursor: Cursor, handle: BinaryIO) -> Extract:
    with needs_extra("documents", cursor.span.file.path):
        import pypdfium2 as pdfium
    try:
        with own_lock("pdfium"), closing(pdfium.PdfDocument(handle)) as pdf:  # not thread-safe
            text, title = "\n".join(_pages(pdf)), pdf.get_metadata_value("Title")
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise NoTextError("encrypted", "Save it without a password") from None
        raise UnreadableError("not readable as a PDF", "Copy the file again") from None
    if not text.strip():
        raise NoTextError("a PDF with no text, such as a scan", "Run OCR on it first")
    return Extract(text.translate(_BREAKS), title)


def _pages(pdf: Any) -> Iterator[str]:
    size = 0
    for number in range(len(pdf)):
        with closing(pdf[number]) as page, closing(page.get_textpage()) as words:
            yield (text := _in_reading_order(words))
        if (size := size + len(text)) > LONGEST_RECORD:
            raise too_long()


def _in_reading_order(words: Any) -> str:
    """PDFium gives some right-to-left words backwards, which their letters' places show."""
    from pypdfium2.raw import FPDFText_GetCharIndexFromTextIndex as index_of

    def turned(word: re.Match[str]) -> str:
        first, last = (index_of(words, at) for at in (word.start(), word.end() - 1))
        if min(first, last) < 0:
            return word[0]
        (start, level, _, top), (end, bottom, _, _) = map(words.get_charbox, (first, last))
        is_backwards = start < end and abs(level - bottom) < end - start + top - level
        return word[0][::-1] if is_backwards else word[0]

    return _RIGHT_TO_LEFT.sub(turned, words.get_text_range())


def extract_word(cursor: Cursor, handle: BinaryIO) -> Extract:
    with needs_extra("documents", cursor.span.file.path):
        from docx.opc.package import OpcPackage
        from docx.oxml.parser import parse_xml
    if cursor.head.startswith(_OLE):
        raise NoTextError(
            "encrypted, or of Word's old format", "Save it as .docx, with no password"
        )
    if not check_zip_size(cursor, handle, LONGEST_RECORD, "Save it as plain text"):
        raise NoDocumentError
    try:
        package = OpcPackage.open(handle)
        main = package.main_document_part
        others = (
            rel.target_part for rel in main.rels.values() if rel.reltype.endswith(_WORD_PARTS)
        )
        # A part that the library knows is parsed already.
        roots = [
            part.element if hasattr(part, "element") else parse_xml(part.blob)
            for part in (main, *others)
        ]
        titles = (
            rel.target_part.core_properties.title
            for rel in package.rels.values()
            if rel.reltype.endswith("/core-properties")
        )
        return Extract("\n".join(map(_word_text, roots)), next(titles, None))
    except Exception as error:
        if not is_damage(error):
            raise
        raise UnreadableError(
            f"not readable as a Word file ({error})", "Save it as an ordinary .docx"
        ) from None


def _word_text(root: Any) -> str:
    """With tables, text boxes and tracked insertions, which the library's own `text` omits."""
    hidden = (
        mark.getparent().getparent()
        for mark in root.iter("{*}vanish")
        if {*mark.values()} <= {"1", "true"}
    )
    runs = (each for each in hidden if each.tag.endswith("}r"))
    for unseen in [*root.iter("{*}Fallback", "{*}moveFrom", "{*}rt"), *runs]:
        unseen.clear()
    for box in list(root.iter("{*}txbxContent")):  # Its paragraph goes on after it.
        box.append(box.makeelement("br"))
    found = root.iter("{*}t", *(f"{{*}}{name}" for name in _WORD_MARKS))
    return "".join(
        _WORD_MARKS.get(each.tag.rpartition("}")[2]) or each.text or "" for each in found
    )
