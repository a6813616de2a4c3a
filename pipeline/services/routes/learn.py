"""From one application's summary to its routes."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa

from pipeline.services.routes.application import Routes
from pipeline.services.routes.delimiters import SESSION
from pipeline.services.routes.drafts import Draft, drafts_of
from pipeline.services.routes.judge import Judge, grow_tree, load_judge
from pipeline.services.routes.lexicon import Lexicon
from pipeline.services.routes.matcher import Matcher
from pipeline.services.routes.model import Method, Parameter, Route
from pipeline.services.routes.naming import parameter_name, service_name
from pipeline.services.routes.noise import real_rows
from pipeline.services.routes.patterns import ANY_CHOICE, Piece, Slot, regex_of, template_of
from pipeline.services.routes.queries import query_routes
from pipeline.services.routes.reasons import UNLISTED_CHOICE
from pipeline.services.routes.shapes import shapes_of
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
    rules: Sequence[str] = (),
    judge: Judge | None = None,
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
    return _without_overruled(routes, [row.url for row in rows]) if rules else routes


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
    """Drop the learnt routes whose URLs all go to declared ones."""
    declared = routes.declared.regexes
    matcher = Matcher({"": [route.regex for route in routes.learnt]}, {"": declared})
    places, _ = matcher.assign(pa.array([""] * len(urls), pa.string()), pa.array(urls, pa.string()))
    used = set(places.tolist())
    numbered = enumerate(routes.learnt, len(declared))
    return replace(routes, learnt=[route for place, route in numbered if place in used])
