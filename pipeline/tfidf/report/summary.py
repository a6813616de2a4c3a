"""The few lines that end a TFIDF run."""

from typing import Any

from pipeline.core.storage.layout import REJECTS
from pipeline.tfidf.scoring.highlights import Highlights

_DOCUMENTS = 5
_KEYWORDS = 5
_WIDEST = 40
_COLUMNS = 8
_USES = {"text": "text from", "id": "id from", "group": "grouped by", "kept": "kept"}
# With one document m equals D, so these give nothing.
_ZERO_WHEN_ALONE = ("plain", "probabilistic", "spark")


def summarise(stats: dict[str, Any], units: list[str], highlights: Highlights) -> str:
    settings = stats["settings"]
    unit = " or ".join(units)
    lines = [
        f"Scored {_counted(stats['documents'], 'document')} (one per {unit}): "
        f"{_counted(stats['tokens'], 'token')}, {_counted(stats['terms'], 'term')}"
    ]
    columns = {
        use: ", ".join(map(_printable, own[:_COLUMNS])) + ", …" * (len(own) > _COLUMNS)
        for use, own in stats["columns"].items()
    }
    if read := [f"{label} {columns[use]}" for use, label in _USES.items() if use in columns]:
        lines.append(f"Columns: {'; '.join(read)}")
    if "unread" in columns:
        lines.append(
            f"Text that was not read: {columns['unread']}. To score it, add it to --text-column."
        )
    if stats["rejected"]:
        lines.append(f"Skipped {_counted(stats['rejected'], 'bad record')}: see {REJECTS}")
    keywords = highlights.keywords
    shown = [
        (
            _printable(each.doc),
            [_printable(term) for term, score in each.terms[:_KEYWORDS] if score],
        )
        for each in [each for each in keywords if each.terms and each.terms[0][1]][:_DOCUMENTS]
    ]
    if shown:
        width = max(len(doc) for doc, _ in shown)
        lines += ["", "Top keywords", *(f"  {d:<{width}}  {', '.join(t)}" for d, t in shown)]
    elif stats["documents"] == 1 and settings["idf"] in _ZERO_WHEN_ALONE:
        lines.append(
            "Every score is 0: with one document, each term is in all documents, so its idf is 0. "
            "Try --idf smooth, or for plain text --unit line."
        )
    elif len(keywords) == stats["documents"] and settings["idf"] in _ZERO_WHEN_ALONE:
        lines.append("Every score is 0: no term is rare enough for this idf. Try --idf smooth.")
    return "\n".join(lines)


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _printable(text: str) -> str:
    """A corpus must not be able to send control codes to the terminal."""
    safe = "".join(c if c.isprintable() else "\ufffd" for c in text[: _WIDEST + 1])
    return safe if len(safe) <= _WIDEST else safe[: _WIDEST - 1] + "…"
