"""Users' own routes: a list of templates, or an OpenAPI document."""

import json
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

import pyarrow as pa

from pipeline.errors import InputError
from pipeline.services.routes.model import Parameter, Route
from pipeline.services.routes.naming import service_name
from pipeline.services.routes.patterns import (
    ANY_CHOICE,
    ANY_PATH,
    Piece,
    Slot,
    any_but,
    regex_of,
    template_of,
)
from pipeline.services.routes.queries import trim_queries
from pipeline.services.routes.reasons import DECLARED

_DOCUMENT = re.compile(r"""(?m)\A\s*\{\s*"|^["']?(?:openapi|swagger|paths)["']?\s*:""")
_LINE = re.compile(r"(?:[A-Za-z]+(?:[,|][A-Za-z]+)*\s+)?(?:https?://[^/\s]+)?(\S+)(?:\s+#.*)?")
# A parameter as OpenAPI and Spring write it, as Flask and Django do, and as Express and Rails do.
_PARAMETER = re.compile(
    r"\{(?P<braced>[^{}/]*)\}|<(?P<angled>[\w:]+)>|(?<=/):(?P<colon>[A-Za-z_]\w*)"
    r"|(?<=/)(?P<star>\*\*?\w*)(?=/|$)"
)
_SPANNING = re.compile(r"^[*+]|[*+]$|\.\.\.$|^path:|:path$")


def parse_rules(text: str, source: str) -> list[str]:
    """The templates in a list of templates or an OpenAPI document."""
    text = text.removeprefix("\ufeff")
    templates = _from_document(text, source) if _DOCUMENT.search(text) else _from_list(text, source)
    if not templates:
        raise InputError(
            f"{source} has no routes: give one template a line, or an OpenAPI document"
        )
    return sorted(set(templates))


def _from_list(text: str, source: str) -> list[str]:
    templates = []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if line and not line.startswith("#"):
            match = _LINE.fullmatch(line)
            templates.append(_checked(match[1] if match else line, f"{source}:{number}"))
            _check_query(templates[-1], f"{source}:{number}")
    return templates


def _checked(template: str, where: str) -> str:
    if re.search(r"[{}\s]", _PARAMETER.sub("", template)) or "}{" in template:
        raise InputError(f"{where}: {template[:80]!r} is not a template such as /users/{{user_id}}")
    return template


def _check_query(template: str, where: str) -> None:
    """Queries are trimmed before rules see them, so a rule on a dropped key could never match."""
    example = _PARAMETER.sub("x", template)
    kept = trim_queries(pa.array([example]))[0].as_py()
    if "?" in example and len(kept) != len(example):
        raise InputError(
            f"{where}: the query of {template!r} cannot choose a route: it needs words as values, "
            "and keys such as action, do or route (or any key, on a script such as index.php)"
        )


def _from_document(text: str, source: str) -> list[str]:
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        document = json.loads(text) if text.lstrip().startswith("{") else yaml.load(text, loader)
        paths = [path for path in document.get("paths") or {} if not path.startswith("x-")]
        return [
            _checked(base + path.partition("#")[0].replace(" ", "%20"), source)
            for path in paths
            for base in _bases(document, document["paths"][path] or {})
        ]
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(
            f"{source} is not valid JSON or YAML: {' '.join(str(error).split())}"
        ) from None
    except (AttributeError, KeyError, TypeError):
        raise InputError(
            f"{source} is not an OpenAPI document: check `paths` and `servers`"
        ) from None


def _bases(document: Any, item: Any) -> list[str]:
    """The paths of the servers, which come before each of the document's own."""
    bases = []
    for server in item.get("servers") or document.get("servers") or []:
        url = server["url"]
        for name, variable in (server.get("variables") or {}).items():
            url = url.replace(f"{{{name}}}", str(variable["default"]))
        bases.append(urlsplit(url if "/" in url[:1] or "//" in url else f"//{url}").path)
    return [base.rstrip("/") for base in bases or [document.get("basePath", "")]]


def declared_routes(templates: Sequence[str], delimiter: str, has_sessions: bool) -> list[Route]:
    """A route for each template. Of two that fit a URL, the one that is literal sooner is first."""
    routes: dict[str, tuple[list[int], bool, list[int], Route]] = {}
    for template in templates:
        path_text, _, query_text = template.partition("?")
        taken: set[str] = set()
        path = _pieces(path_text.removesuffix("/"), any_but(delimiter), taken)
        pairs = "&".join(sorted(query_text.split("&")))
        query = _pieces(f"?{pairs}", ANY_CHOICE, taken) if query_text else []
        slash = "/" * path_text.endswith("/")
        choices = [pair.partition("=")[2] for pair in pairs.split("&") if "{" not in pair]
        route = Route(
            template_of([*path, slash, *query]),
            service_name(path, choices, 0),
            regex_of(path, query, has_sessions),
            tuple(piece.parameter for piece in [*path, *query] if isinstance(piece, Slot)),
            declared=True,
        )
        routes.setdefault(route.regex, (_generality(path), not query, _generality(query), route))
    return [entry[3] for entry in sorted(routes.values(), key=lambda entry: entry[:3])]


def _pieces(text: str, pattern: str, taken: set[str]) -> list[Piece]:
    pieces: list[Piece] = []
    start = 0
    for match in _PARAMETER.finditer(text):
        written = match[match.lastgroup or 0]
        spans = bool(_SPANNING.search(written)) and (written != "*" or match.end() == len(text))
        names = re.findall(r"[\w-]+", written) or ["path" if spans else "id"]
        name = names[-1] if match.lastgroup == "angled" else names[0]
        while name in taken:
            name += "_2"
        taken.add(name)
        parameter = Parameter(name, "path" if spans else "name", DECLARED)
        pieces += [text[start : match.start()], Slot(parameter, ANY_PATH if spans else pattern)]
        start = match.end()
    return [piece for piece in [*pieces, text[start:]] if piece]


def _generality(pieces: list[Piece]) -> list[int]:
    """Sorts literal text before a slash or the end, those before a parameter, and a span last."""
    marks = []
    for piece in pieces:
        if isinstance(piece, str):
            marks += [1 if character == "/" else 0 for character in piece]
        else:
            marks.append(4 if piece.pattern == ANY_PATH else 3)
    return [*marks, 2]
