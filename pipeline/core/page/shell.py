"""The shell that every report shares. A page extends `page.html` and uses `parts.html`."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from markupsafe import Markup

from pipeline.core.keys import code_key

if TYPE_CHECKING:
    import jinja2

# A table shows at most this many rows, and a cell this many characters, so a page stays small.
MOST_ROWS = 2_000
LONGEST_TEXT = 300
MISSING = "–"


def render(template: Path, **context: Any) -> str:
    """The template may include the files beside it."""
    return _environment(template.parent).get_template(template.name).render(context)


def as_script(value: object) -> Markup:
    """JSON for a <script>, which no text in it can close."""
    return Markup(msgspec.json.encode(value).decode().replace("<", "\\u003c"))


def count(value: int | None) -> str:
    return MISSING if value is None else f"{value:,}"


def percent(share: float | None) -> str:
    """Rounding never turns a few into none, or nearly all into all."""
    if share is None:
        return MISSING
    if 0 < share < 0.0001:
        return "<0.01%"
    if 0.9999 < share < 1:
        return ">99.99%"
    return f"{share * 100:.{1 if 0.01 <= share <= 0.99 else 2}f}".rstrip("0").rstrip(".") + "%"


def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return MISSING
    return f"{milliseconds:g} ms" if milliseconds < 1000 else f"{milliseconds / 1000:g} s"


def clip(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else text[: LONGEST_TEXT - 1] + "…"


@cache
def _environment(folder: Path) -> "jinja2.Environment":
    import jinja2  # A run with nothing to do needs none of it.

    from pipeline.core.page.compiled import CompiledTemplates

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder, Path(__file__).parent]),
        bytecode_cache=CompiledTemplates(folder, code_key(__name__)),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(count=count, percent=percent, duration=duration, clip=clip)
    return environment
