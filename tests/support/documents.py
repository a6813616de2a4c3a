"""Small files of each format that a corpus may hold."""

import io
import tarfile
import zipfile
from pathlib import Path

import docx
import openpyxl

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\xff"


def save(folder, files):
    for name, data in files.items():
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(as_bytes(data))
    return Path(folder)


def as_bytes(data):
    return data.encode() if isinstance(data, str) else data


def words(result):
    """Each document's terms, in order of first appearance."""
    found = {row[0]: [] for row in result.documents}
    for doc, term in result.counts:
        found[doc].append(term)
    return {doc: " ".join(terms) for doc, terms in found.items()}


def left_out(result):
    return {each["file"]: each["reason"] for each in result.stats["left_out"]["files"]}


def zipped(files):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return saved.getvalue()


def tarred(files, compression=""):
    with tarfile.open(fileobj=(saved := io.BytesIO()), mode=f"w:{compression}") as archive:
        for name, data in files.items():
            (info := tarfile.TarInfo(name)).size = len(as_bytes(data))
            archive.addfile(info, io.BytesIO(as_bytes(data)))
    return saved.getvalue()


def pdf(*lines, title=""):
    shown = "".join(f"({line}) Tj 0 -14 Td " for line in lines)
    content = f"BT /F 12 Tf 50 700 Td {shown}ET"
    font = "/Resources<</Font<</F <</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R{font}>>",
        f"<</Length {len(content)}>>\nstream\n{content}\nendstream",
        f"<</Title({title})>>",
    ]
    body, table = "%PDF-1.4\n", "xref\n0 6\n0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{each}\nendobj\n"
    trailer = f"trailer\n<</Size 6/Root 1 0 R/Info 5 0 R>>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + table + trailer).encode()


def word(text, title="", edit=lambda _: None):
    document = docx.Document()
    document.add_paragraph(text)
    document.core_properties.title = title
    edit(document)
    document.save(saved := io.BytesIO())
    return saved.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def record(url, body, kind="response", content_type="text/html", status="200 OK", headers=""):
    """One record of a WARC file."""
    body = as_bytes(body)
    if kind == "response":
        body = f"HTTP/1.1 {status}\r\nContent-Type: {content_type}\r\n{headers}\r\n".encode() + body
        content_type = "application/http; msgtype=response"
    head = f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: {url}\r\n"
    head += f"Content-Type: {content_type}\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body + b"\r\n\r\n"
