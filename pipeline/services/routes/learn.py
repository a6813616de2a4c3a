"""From one application's summary to its routes."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa

from pipeline.services.routes.application import Routes
from pipeline.services.routes.catalogue import with_catalogue
from pipeline.services.routes.delimiters import SESSION
from pipeline.services.routes.drafts import Draft, drafts_of
from pipeline.services.routes.judge import Judge, grow_tree, load_judge
from pipeline.services.routes.lexicon import Lexicon
from pipeline.services.routes.model import Method, Parameter, Route, Rule
from pipeline.services.routes.naming import parameter_name, service_name
from pipeline.services.routes.noise import in_doubt, real_rows
from pipeline.services.routes.patterns import ANY_CHOICE, Piece, Slot, regex_of, template_of
from pipeline.services.routes.queries import query_routes
from pipeline.services.routes.reasons import UNLISTED_CHOICE
from pipeline.services.routes.shapes import shapes_of
from pipeline.services.routes.templates import examples_of, form_of
from pipeline.services.routes.threshold import tree_by_score

# With this few paths, any of them may be a front controller.
_FEW_PATHS = 3


@contextmanager
def _without_collection() -> Iterator[None]:
    """Learning makes many small objects and frees few, so the collector's passes only cost time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collection()
def learn_routes(
    summary: pa.Table,
    delimiter: str,
    scores: pa.Table | None = None,
    method: Method = "evidence",
    rules: Sequence[Rule] = (),
    judge: Judge | None = None,
    catalogue: Sequence[Rule] | None = None,
) -> Routes:
    """One application's routes.

    `scores` has the term, count and score of its parts; the method "tfidf" needs it.
    `judge` replaces the packaged model.
    """
    rows = real_rows(summary)
    has_sessions = any(";" in row.url and SESSION.search(row.url.partition("?")[0]) for row in rows)
    learnt: list[Route] = []
    if rows:
        judge = judge or load_judge()
        shapes = shapes_of(rows, delimiter, judge.lexicon, mask_values=method != "tfidf")
        tree = (
            tree_by_score(shapes, scores, delimiter)
            if method == "tfidf"
            else grow_tree(shapes, judge)
        )
        drafts = list(drafts_of(tree, delimiter))
        is_alone = len(drafts) <= _FEW_PATHS
        for draft in drafts:
            learnt += _routes_of(draft, is_alone, has_sessions, judge.lexicon)
    routes = Routes(tuple(rules), delimiter, has_sessions, learnt)
    urls = [row.url for row in rows]
    if rules:
        routes = _without_overruled(routes, urls)
    if catalogue is not None:
        routes = with_catalogue(routes, catalogue, urls)
    doubted = in_doubt(summary, urls).to_pydict()
    places = zip(routes.places(doubted["url"]), doubted["requests"], strict=True)
    return replace(routes, guesses=sum(requests for place, requests in places if place < 0))


def _routes_of(
    draft: Draft, is_alone: bool, has_sessions: bool, lexicon: Lexicon
) -> Iterator[Route]:
    path, shapes = draft
    methods = 0
    for shape in shapes:
        methods |= shape.methods
    slots = [piece for piece in path if isinstance(piece, Slot)]
    spans = bool(slots) and slots[-1].parameter.kind == "path"
    mostly_slashed = 2 * sum(s.slashes for s in shapes) > sum(s.requests for s in shapes)
    written = [*path, "/"] if not path or (mostly_slashed and not spans) else path

    queries = [query for shape in shapes for query in shape.queries]
    has_queries = not spans and any(query for query, _ in queries)
    for pairs in (
        query_routes(template_of(written), queries, is_alone, lexicon) if has_queries else [()]
    ):
        taken = {slot.parameter.name for slot in slots}
        query: list[Piece] = []
        for key, value in pairs:
            query.append(f"{'&' if query else '?'}{key}={value or ''}")
            if value is None:
                name = parameter_name([f"{key}_name"], "name", taken, is_scope=False)
                query.append(Slot(Parameter(name, "name", UNLISTED_CHOICE), ANY_CHOICE))
        yield Route(
            template_of([*written, *query]),
            service_name(path, [value for _, value in pairs if value], methods),
            regex_of(path, query, has_sessions),
            tuple(piece.parameter for piece in [*path, *query] if isinstance(piece, Slot)),
        )


def _without_overruled(routes: Routes, urls: list[str]) -> Routes:
    """Drop the learnt routes whose URLs all go to declared ones, and note those that a rule hid."""
    declared, taken = replace(routes, learnt=[]), dict[str, list[str]]()
    kept = routes.used_by(urls, declared)
    regexes = {route.regex for route in kept}
    gone = [route for route in routes.learnt if route.regex not in regexes]
    labels = declared.labels([examples_of(route)[0] for route in gone])
    for route, rule in zip(gone, labels, strict=True):
        if rule and form_of(rule) != form_of(route.template):
            taken.setdefault(rule, []).append(route.template)
    return replace(routes, learnt=kept, taken=taken)
