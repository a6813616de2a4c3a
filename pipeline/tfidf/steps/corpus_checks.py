"""What can be refused only once all of a corpus has been seen."""

from pipeline.core.storage.file_list import FileList
from pipeline.errors import InputError
from pipeline.inputs.columns import listed
from pipeline.inputs.reading import Reading
from pipeline.tfidf.documents.rows import document_columns
from pipeline.tfidf.steps.parts import Part
from pipeline.tfidf.steps.remarks import Account


def check_corpus(
    source: str, files: FileList, reading: Reading, account: Account, parts: list[Part]
) -> None:
    if not parts and account.rejected:
        raise InputError(
            f"{source} has no good records: {account.rejected:,} were skipped. "
            "Run without --on-bad-record skip to see why."
        )
    _check_left_out(source, files, account, sum(part.documents for part in parts))
    if not parts:
        raise InputError(f"{source} is empty: it has no documents. Name one that has text.")
    if reading.names_columns:
        _check_columns(source, reading, account)
    if not any(part.terms for part in parts):
        raise InputError(
            f"{source} has no words: every document is empty. "
            "Check the text column, the token pattern and the stop words."
        )


def _check_left_out(source: str, files: FileList, account: Account, documents: int) -> None:
    """A stray table among documents is left out. A README among tables is not the corpus."""
    nothing = (0, 0, "")
    tables, table_bytes, table_advice = account.unscored.get("other table", nothing)
    records, _, record_advice = account.unscored.get("other text", nothing)
    has_read_tables = {"row", "group"} & {*account.notes.get("unit", ())}
    or_exclude = " To go without it, use --exclude." if documents else ""
    if tables and (has_read_tables or 2 * table_bytes > files.size):
        raise InputError(table_advice + or_exclude)
    if records > documents:
        raise InputError(record_advice + or_exclude)
    if account.left_out.count and not documents:
        advice = table_advice or record_advice or account.unscored["left out"][2]
        reasons = ", ".join(f"{why} ({n:,})" for why, n in account.left_out.reasons.items())
        opening = f"{source} has nothing to score. Left out: {reasons}. "
        raise InputError(
            (advice if account.left_out.count == 1 and advice else opening + advice).strip()
        )


def _check_columns(source: str, reading: Reading, account: Account) -> None:
    """A record or a file may lack a column, and so a misspelt name shows only in the end."""
    read = {note.casefold() for note in account.notes.get("read", ())}
    for column in document_columns(reading):
        if (
            column.is_required
            and f"{column.option} {column.names[0].strip()}".casefold() not in read
        ):
            unread = listed(account.notes.get("unread", ()))
            raise InputError(
                f"no record in {source} has {column.names[0]!r}"
                f"{f' (some have {unread})' if unread else ''}. Correct {column.option}."
            )
