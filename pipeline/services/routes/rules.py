"""Users' own routes: a list of templates, or an OpenAPI document."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote, urlsplit

from pipeline.errors import InputError
from pipeline.services.routes.model import HTTP_METHODS, Rule
from pipeline.services.routes.templates import BRACED, checked, tidy

# In our own export: each path's exact routes, which OpenAPI has no words for.
EXACT_ROUTES = "x-routes"

_DOCUMENT = re.compile(r"""(?m)\A\s*\{\s*"|^["']?(?:openapi|swagger|paths)["']?\s*:""")
_LINE = re.compile(r"(?:([A-Za-z]+(?:[,|][A-Za-z]+)*)\s+)?(?:https?://[^/\s]+)?(\S+)(?:\s+#.*)?")
_METHODS = (*HTTP_METHODS, "TRACE")


def parse_rules(text: str, source: str) -> list[Rule]:
    """The rules in a list of templates or an OpenAPI document."""
    text = text.removeprefix("\ufeff")
    rules = _from_document(text, source) if _DOCUMENT.search(text) else _from_list(text, source)
    if not rules:
        raise InputError(
            f"{source} has no routes: give one template a line, or an OpenAPI document"
        )
    return sorted(set(rules))


def _from_list(text: str, source: str) -> list[Rule]:
    rules = []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if line and not line.startswith("#"):
            words, template = match.groups("") if (match := _LINE.fullmatch(line)) else ("", line)
            methods = tuple(each for each in re.split("[,|]", words.upper()) if each in _METHODS)
            rules.append(Rule(checked(template, f"{source}:{number}"), methods=methods))
    return rules


def _from_document(text: str, source: str) -> list[Rule]:
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        document = json.loads(text) if text.lstrip().startswith("{") else yaml.load(text, loader)
        paths = [path for path in document.get("paths") or {} if not path.startswith("x-")]
        return [rule for path in paths for rule in _of_path(document, path, source)]
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(
            f"{source} is not valid JSON or YAML: {' '.join(str(error).split())}"
        ) from None
    except (AttributeError, LookupError, TypeError):
        raise InputError(
            f"{source} is not an OpenAPI document: check `paths` and `servers`"
        ) from None


def _of_path(document: Any, path: str, source: str) -> Iterator[Rule]:
    item = _resolved(document, document["paths"][path])
    operations = {m: _resolved(document, item[m.lower()]) for m in _METHODS if m.lower() in item}
    names = (each.get(key) for key in ("summary", "operationId") for each in operations.values())
    name = tidy(str(item.get("summary") or next(filter(None, names), "")))
    methods, bases = tuple(operations), _bases(document, item)
    if (exact := _resolved(document, document.get(EXACT_ROUTES)).get(path)) and not any(bases):
        for each in exact:
            own_name = tidy(each.get("name", name))
            yield Rule(str(each["template"]), own_name, methods, each.get("application", ""), True)
        return
    types = [_types(document, item, operation) for operation in [*operations.values()] or [{}]]

    def typed(found: re.Match[str]) -> str:
        first, *others = {each.get(found[1], "") for each in types}
        return found[0] if others else f"{{{found[1]}{first}}}"

    untyped = path.partition("#")[0].replace(" ", "%20")
    template = BRACED.sub(typed, untyped)
    for base in bases:
        checked(base + template.partition("?")[0], source)
        yield Rule(base + template, name, methods, untyped=base + untyped)


def _types(document: Any, item: Any, operation: Any) -> dict[str, str]:
    """What to write after the name of each of an operation's path parameters."""
    types = {}
    for each in [*(item.get("parameters") or ()), *(operation.get("parameters") or ())]:
        if (parameter := _resolved(document, each)).get("in") == "path":
            schema = _resolved(document, parameter.get("schema", parameter))
            is_integer, is_uuid = schema.get("type") == "integer", schema.get("format") == "uuid"
            types[parameter.get("name")] = ":int" if is_integer else ":uuid" * is_uuid
    return types


def _resolved(document: Any, node: Any) -> Any:
    """What a `$ref` within the document points to. One that leads elsewhere says nothing."""
    seen = set()
    while isinstance(node, dict) and (target := node.get("$ref", "")).startswith("#/"):
        node = None if target in seen else document
        seen.add(target)
        for key in unquote(target).split("/")[1:]:
            key = key.replace("~1", "/").replace("~0", "~")
            node = node.get(key) if isinstance(node, dict) else None
    return node if isinstance(node, dict) else {}


def _bases(document: Any, item: Any) -> list[str]:
    """The paths of the servers, which come before each of the document's own."""
    bases = []
    for server in item.get("servers") or document.get("servers") or []:
        url = server["url"]
        for name, variable in (server.get("variables") or {}).items():
            url = url.replace(f"{{{name}}}", str(variable["default"]))
        bases.append(urlsplit(url if "/" in url[:1] or "//" in url else f"//{url}").path)
    return [base.rstrip("/") for base in bases or [document.get("basePath", "")]]
