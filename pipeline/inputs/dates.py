"""The day of a date or a time, as people and programs spell them. It stays in its own zone."""

import pyarrow as pa
import pyarrow.compute as pc

_YEAR, _NUMBER, _NAME = r"(?P<y>\d{4})", r"(?P<{}>\d\d?)", r"(?P<m>\pL{3})\pL*\.?"
_DAY, _MONTH = _NUMBER.format("d"), _NUMBER.format("m")
_WEEKDAY, _END = r"(?:\pL+,? )?", r"(?:\D|$)"
_ORDERED = {"dmy": f"{_DAY}[-/.]{_MONTH}[-/.]{_YEAR}", "mdy": f"{_MONTH}[-/.]{_DAY}[-/.]{_YEAR}"}
_SPELLINGS = [
    f"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}",
    r"(?P<y>\d{4})(?P<m>\d\d)(?P<d>\d\d)(?:\d{6})?",
    rf"{_DAY}\.{_MONTH}\.{_YEAR}",  # Wherever dots are used, the day is first.
    rf"{_WEEKDAY}{_DAY}(?:st|nd|rd|th|\.)?[-/ ]{_NAME}[-/, ]+{_YEAR}",
    rf"{_WEEKDAY}{_NAME} +{_DAY}(?:st|nd|rd|th)?,? (?:[\d:]{{8}} (?:\S+ )?)?{_YEAR}",
]
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_ISO = r"^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])(\D|$)"
# Seconds for the years 1973 to 2039, or milliseconds, which pandas writes.
_UNIX = r"^(?:(?P<s>(?:1\d|2[01]|[1-9])\d{8})(?:\.\d+)?|(?P<ms>-?\d{8,10})\d{3})$"
# Such a number could as well be a date and an hour.
_LIKE_A_DATE = r"^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([01]\d|2[0-3])([0-5]\d)?$"
_SHORT_YEARS = {"19": r"69|[7-9]\d", "20": r"\d\d"}  # as POSIX reads them

ORDERS = tuple(_ORDERED)
LENGTHS = {"day": 10, "month": 7, "year": 4}


def cut_dates(texts: pa.Array, unit: str, order: str | None) -> pa.Array:
    """2027-01-31, 2027-01 or 2027. An empty text stays so, and one that is no date gives null."""
    dates = texts
    if not pc.all(pc.match_substring_regex(texts, _ISO)).as_py():
        distinct = texts.dictionary_encode()
        dates = _days(distinct.dictionary, unit, order).take(distinct.indices)
    return pc.utf8_slice_codeunits(dates, 0, LENGTHS[unit])


def needs_order(text: str) -> bool:
    return any(cut_dates(pa.array([text]), "day", order)[0].is_valid for order in ORDERS)


def _days(texts: pa.Array, unit: str, order: str | None) -> pa.Array:
    found = pc.extract_regex(pc.replace_substring_regex(texts, _LIKE_A_DATE, ""), _UNIX)
    seconds = pc.binary_join_element_wise(*found.flatten(), "").cast(pa.int64())
    unix = seconds.cast(pa.timestamp("s")).cast(pa.date32()).cast(pa.string())
    for century, years in _SHORT_YEARS.items() if order else ():
        short = rf"^(\d\d?[-/.]\d\d?[-/.])({years})\b"
        texts = pc.replace_substring_regex(texts, short, rf"\1{century}\2")
    orders = [order] if order else ORDERS if unit == "year" else []
    spellings = [*(_ORDERED[each] for each in orders), *_SPELLINGS]
    coarse = {"month": r"^\d{4}-(0[1-9]|1[0-2])$|^$", "year": r"^\d{4}(-\d\d)?$|^$"}
    is_cut = pc.match_substring_regex(texts, coarse.get(unit, "^$"))
    return pc.coalesce(
        pc.if_else(is_cut, texts, None), *(_spelt(texts, s) for s in spellings), unix
    )


def _spelt(texts: pa.Array, spelling: str) -> pa.Array:
    found = pc.extract_regex(texts, f"^{spelling}{_END}")
    year, month, day = (pc.struct_field(found, name) for name in "ymd")
    named = pc.add(pc.index_in(pc.ascii_lower(month), pa.array(_MONTHS)), 1).cast(pa.string())
    month, day = (pc.utf8_lpad(each, 2, "0") for each in (pc.coalesce(named, month), day))
    days = pc.binary_join_element_wise(year, month, day, "-")
    return pc.if_else(pc.match_substring_regex(days, _ISO), days, None)
