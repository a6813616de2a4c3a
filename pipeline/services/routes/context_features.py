"""Evidence from a part's place in the tree: ancestors, siblings, subtree and HTTP methods."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

import numpy as np
from numpy.typing import NDArray

from pipeline.services.routes.lexicon import UNSEEN, Lexicon, key_of
from pipeline.services.routes.part_features import (
    PARENT_FEATURES,
    ROOT,
    TEXT_FEATURES,
    pair_features,
    text_features,
)
from pipeline.services.routes.shapes import VALUE, Part, Shape
from pipeline.services.routes.tree import Node
from pipeline.services.routes.values import ASSETS, word_list, words_of

Predict = Callable[[NDArray[np.float64]], NDArray[np.float64]]

FEATURES = [
    *TEXT_FEATURES,
    *PARENT_FEATURES,
    *word_list(
        """depth dynamic_run dynamic_ancestors forks parent_ends parent_methods parent_share
        parent_urls parent_fanout named_parent_leads named_parent_plural grandparent_dynamic
        application_urls density familiarity numbered_share siblings certain_siblings likely_values
        likely_words growth prior prior_rank sibling_mean sibling_least sibling_most sibling_vendors
        same_form form_prior same_start same_end style_share places prior_elsewhere most_elsewhere
        least_elsewhere beside_values words_elsewhere suffix urls url_share url_ratio request_ratio
        ends methods subtree_methods methods_as_values deepest shallowest next_parts next_values
        next_prior next_least next_shared next_sharers sharers_prior next_in_values next_beside
        next_elsewhere later_shared later_prior later_least later_vendors next_vendors next_repeats
        deep_words deep_shared deep_in_values values_in_deep deep_values form_overlap scopes
        scope_share node_scopes parts_per_scope named_parent_pairs"""
    ),
]
_VENDORS = TEXT_FEATURES.index("vendors")
_PLURAL = TEXT_FEATURES.index("plural")
_LEADS = TEXT_FEATURES.index("last_word_leads")
_NOTHING = -1.0
_LIKELY = 0.6
_FORM = [(re.compile(r"[a-z]+"), "a"), (re.compile(r"[A-Z]+"), "A"), (re.compile(r"\d+"), "0")]


def distinct_pairs(shapes: Sequence[Shape]) -> list[tuple[str, str]]:
    """Each text that needs judging, with each text that comes right before it."""
    pairs: set[tuple[str, str]] = set()
    for shape in shapes:
        pairs.update(pairwise([ROOT, *(text for _, text in shape.parts)]))
    return sorted(pair for pair in pairs if pair[1] != VALUE)


class Context:
    """What holds for a whole application.

    A prior is the chance that a part is a value, going only by its text and the one before it.
    """

    def __init__(self, shapes: Sequence[Shape], lexicon: Lexicon, first_look: Predict) -> None:
        self.lexicon = lexicon
        pairs = distinct_pairs(shapes)
        rows = np.array([pair_features(*pair, lexicon) for pair in pairs], np.float64)
        priors = first_look(rows).tolist() if pairs else []
        self.priors = dict(zip(pairs, priors, strict=True))
        self.guesses = {shape: self._guess(shape) for shape in shapes}
        self.urls = sum(len(shape.texts) for shape in shapes)
        self.numbered_share = 1 - len(shapes) / self.urls

        # Up to a few places for each text: the text before it, and its prior there.
        self.places: defaultdict[str, dict[str, float]] = defaultdict(dict)
        self.place_counts = Counter(text for _, text in pairs)
        self.word_uses: defaultdict[str, set[str]] = defaultdict(set)
        self.styles: Counter[str] = Counter()
        for (parent, text), prior in self.priors.items():
            if len(self.places[text]) < 8:
                self.places[text][parent] = prior
            if prior < 0.3:
                self.styles[_style(text)] += 1
                for word in words_of(text):
                    self.word_uses[word.removesuffix("s")].add(text)
        del self.styles["a"]

        # In another language, or a product's own jargon, a strange word says little.
        named = [{t for _, t in shape.parts if t != VALUE} for shape in shapes]
        spread = Counter(text for texts in named for text in texts)
        leading = {shape.parts[-1][1] for shape in shapes if len(shape.texts) > 1 and shape.parts}
        leading |= {a[1] for s in shapes for a, b in pairwise(s.parts) if b[1] == VALUE}
        usual = [t for t, count in spread.items() if t.isalpha() and (count > 2 or t in leading)]
        known = sum(text.lower() in lexicon.prose for text in usual)
        self.familiarity = (known + 2) / (len(usual) + 2)

        values: defaultdict[str, set[str]] = defaultdict(set)
        for shape in shapes:
            for depth, (_, text) in enumerate(shape.parts):
                if text == VALUE:
                    parent = shape.parts[depth - 1][1] if depth else ROOT
                    values[parent].update(texts[depth] for texts in shape.texts)
        self.before_values = set(values) - {VALUE}
        nouns = [text for text, seen in values.items() if len(seen) >= 20 and text.isalpha()]
        strange = sum(lexicon.prose.get(noun.lower(), 0) < 5 for noun in nouns)
        self.is_foreign = strange >= max(3, 0.6 * len(nouns))
        # Where each parameter has many values, a part that stands alone is hardly one.
        self.density = median(min(len(seen), 20) for seen in values.values()) if values else 0

    @property
    def is_dense(self) -> bool:
        return self.density >= 20 and self.urls >= 3_000

    def _guess(self, shape: Shape) -> tuple[list[float], tuple[str, ...]]:
        """The prior of each part, and the route that the priors alone would give."""
        texts = [text for _, text in shape.parts]
        priors = [self.priors.get(pair, 1.0) for pair in pairwise([ROOT, *texts])]
        return priors, tuple([t if p < 0.5 else VALUE for t, p in zip(texts, priors, strict=True)])


@dataclass(slots=True)
class _Branch:
    """One child of a node, before it is judged."""

    text: str
    prior: float
    urls: int
    requests: int
    ends: bool
    methods: int
    subtree_methods: int
    suffix: int
    deepest: int
    shallowest: int
    following: dict[str, float]  # the next part's texts, with their priors
    later: dict[str, float]  # the same, for the part after it
    form: str
    deep: set[tuple[int, str]]  # the likely route words below, each with its depth
    tails: set[tuple[str, ...]]  # the routes below, as the priors have them
    scopes: set[tuple[str, ...]]  # the URL prefixes under which it occurs


def _branch(text: str, shapes: list[Shape], depth: int, context: Context) -> _Branch:
    urls = requests = methods = subtree_methods = suffix = deepest = 0
    shallowest, prior = 99, 0.0
    following, later = {}, {}
    deep: set[tuple[int, str]] = set()
    tails: set[tuple[str, ...]] = set()
    scopes: set[tuple[str, ...]] = set()
    for shape in shapes:
        below = len(shape.parts) - depth - 1
        priors, guess = context.guesses[shape]
        prior += priors[depth]
        tail = guess[depth + 1 :]
        tails.add(tail)
        deep.update(entry for entry in enumerate(tail) if entry[1] != VALUE)
        scopes.update(texts[:depth] for texts in shape.texts)
        urls += len(shape.texts)
        requests += shape.requests
        subtree_methods |= shape.methods
        deepest, shallowest = max(deepest, below), min(shallowest, below)
        if below == 0:
            methods |= shape.methods
            if shape.suffix:
                suffix = max(suffix, 2 if shape.suffix[1:].lower() in ASSETS else 1)
            continue
        following[shape.parts[depth + 1][1]] = priors[depth + 1]
        if below > 1:
            later[shape.parts[depth + 2][1]] = priors[depth + 2]
    form = text
    for pattern, letter in _FORM:
        form = pattern.sub(letter, form)
    return _Branch(
        text, prior / len(shapes), urls, requests, shallowest == 0, methods, subtree_methods,
        suffix, deepest, shallowest, following, later, form, deep, tails, scopes,
    )  # fmt: skip


class _Siblings:
    """Totals over a node's children, from which each child's own share is taken out."""

    def __init__(self, branches: list[_Branch], lexicon: Lexicon) -> None:
        self.count = len(branches)
        self.priors = sorted(branch.prior for branch in branches)
        self.rank = {prior: rank for rank, prior in enumerate(self.priors)}
        self.prior_sum = sum(self.priors)
        self.urls = sum(branch.urls for branch in branches)
        self.usual_urls = median(branch.urls for branch in branches)
        self.usual_rate = median(branch.requests / branch.urls for branch in branches)
        self.known = sum(text_features(b.text, lexicon)[_VENDORS] > 1 for b in branches)
        self.forms = Counter(branch.form for branch in branches)
        self.starts = Counter(branch.text[:4] for branch in branches)
        self.endings = Counter(branch.text[-4:] for branch in branches)
        self.form_priors: defaultdict[str, float] = defaultdict(float)
        self.following: Counter[str] = Counter()
        self.later: Counter[str] = Counter()
        self.following_priors: defaultdict[str, float] = defaultdict(float)
        self.after_values: Counter[str] = Counter()
        self.value_methods: Counter[int] = Counter()
        self.texts = {branch.text for branch in branches}
        self.deep = Counter(entry for branch in branches for entry in branch.deep)
        self.tails = Counter(tail for branch in branches for tail in branch.tails)
        values = [branch for branch in branches if branch.prior > _LIKELY]
        self.values_deep = Counter(entry for branch in values for entry in branch.deep)
        self.values_deep_total = self.values_deep.total()
        self.scopes = len(set().union(*(branch.scopes for branch in branches)))
        self.parts_per_scope = sum(len(branch.scopes) for branch in branches) / self.scopes
        for branch in branches:
            self.form_priors[branch.form] += branch.prior
            self.following.update(branch.following.keys())
            self.later.update(branch.later.keys())
            for text in branch.following:
                self.following_priors[text] += branch.prior
            if branch.prior > 0.9:
                self.after_values.update(branch.following.keys())
                self.value_methods[branch.methods] += 1


def node_features(
    node: Node, branches: Mapping[Part, list[Shape]], context: Context
) -> list[tuple[float, ...]]:
    """A row of FEATURES for each of `branches`, but for those that are certainly values."""
    children = [
        _branch(text, shapes, node.depth, context) for (_, text), shapes in branches.items()
    ]
    siblings = _Siblings(children, context.lexicon)
    certain = {
        texts[node.depth]
        for (_, text), shapes in branches.items()
        if text == VALUE
        for shape in shapes
        for texts in shape.texts
    }
    shared = (
        *_ancestry(node, context),
        len(children) - bool(certain),
        min(len(certain), 10),
        sum(child.prior > 0.8 for child in children),
        sum(child.prior < 0.2 for child in children),
        sum(child.urls == 1 for child in children) / len(children),
    )
    named = [step.part[1] for step in node.path() if not step.is_dynamic]
    counts = context.lexicon.segments.get(key_of(named[-1]) if named else "", UNSEEN)
    before_pairs = (counts[4] + 0.1) / (counts[1] + 1)
    return [
        (
            *pair_features(node.part[1], child.text, context.lexicon),
            *shared,
            *_among_siblings(child, siblings, context),
            *_elsewhere(child.text, node.part[1], context),
            *_traffic(child, siblings),
            *_subtree(child, siblings, context),
            *_whole_subtree(child, siblings),
            before_pairs,
        )
        for child in children
        if child.text != VALUE
    ]


def _ancestry(node: Node, context: Context) -> tuple[float, ...]:
    path = node.path()
    named = [step for step in path if not step.is_dynamic]
    last_named = text_features(named[-1].part[1] if named else "", context.lexicon)
    ending = node.ending()
    urls = sum(len(shape.texts) for shape in node.shapes)
    methods = 0
    for shape in ending:
        methods |= shape.methods
    return (
        node.depth,
        node.depth - (named[-1].depth if named else 0),
        len(path) - len(named),
        sum(len(step.parent.children) > 1 for step in path if step.parent),
        bool(ending),
        _method_code(methods),
        urls / context.urls,
        urls,
        len(node.parent.children) if node.parent else 0,
        last_named[_LEADS],
        last_named[_PLURAL],
        len(path) > 1 and path[-2].is_dynamic,
        min(context.urls, 3000),
        context.density,
        context.familiarity,
        context.numbered_share,
    )


def _among_siblings(child: _Branch, siblings: _Siblings, context: Context) -> tuple[float, ...]:
    others, priors = siblings.count - 1, siblings.priors
    same_form = siblings.forms[child.form] - 1
    known = siblings.known - (text_features(child.text, context.lexicon)[_VENDORS] > 1)
    style, styles = _style(child.text), context.styles
    own = child.prior < 0.3
    return (
        child.prior,
        _share(siblings.rank[child.prior], others),
        _share(siblings.prior_sum - child.prior, others),
        priors[priors[0] == child.prior] if others else _NOTHING,
        priors[-1 - (priors[-1] == child.prior)] if others else _NOTHING,
        _share(known, others),
        _share(same_form, others),
        _share(siblings.form_priors[child.form] - child.prior, same_form),
        _share(siblings.starts[child.text[:4]] - 1, others),
        _share(siblings.endings[child.text[-4:]] - 1, others),
        _NOTHING if style == "a" else (styles[style] - own + 0.3) / (styles.total() - own + 1),
    )


def _elsewhere(text: str, parent: str, context: Context) -> tuple[float, ...]:
    places = {before: prior for before, prior in context.places[text].items() if before != parent}
    uses = [context.word_uses.get(word.removesuffix("s"), ()) for word in words_of(text)]
    return (
        context.place_counts[text],
        _share(sum(places.values()), len(places)),
        max(places.values(), default=_NOTHING),
        min(places.values(), default=_NOTHING),
        _share(len(places.keys() & context.before_values), len(places)),
        _share(sum(len(texts) > (text in texts) for texts in uses), len(uses)),
    )


def _traffic(child: _Branch, siblings: _Siblings) -> tuple[float, ...]:
    own = child.prior > 0.9
    like_values = siblings.value_methods[child.methods] - own
    return (
        child.suffix,
        child.urls,
        child.urls / siblings.urls,
        child.urls / siblings.usual_urls,
        round(math.log2(child.requests / child.urls / siblings.usual_rate)),
        child.ends,
        _method_code(child.methods),
        _method_code(child.subtree_methods),
        _share(like_values, siblings.value_methods.total() - own) if child.methods else _NOTHING,
    )


def _subtree(child: _Branch, siblings: _Siblings, context: Context) -> tuple[float, ...]:
    following, later = child.following, child.later
    named = [text for text in following if text != VALUE]
    later_named = [text for text in later if text != VALUE]
    sharers = sum(siblings.following[text] - 1 for text in named)
    sharers_prior = sum(siblings.following_priors[text] - child.prior for text in named)
    own = child.prior > 0.9

    def known(texts: list[str]) -> float:
        count = sum(text_features(text, context.lexicon)[_VENDORS] > 1 for text in texts)
        return _share(count, len(texts))

    return (
        child.deepest,
        child.shallowest,
        len(following),
        VALUE in following,
        _share(sum(following.values()), len(following)),
        min(following.values(), default=_NOTHING),
        _share(sum(siblings.following[text] > 1 for text in named), len(named)),
        _share(sharers, len(named) * (siblings.count - 1)),
        _share(sharers_prior, sharers),
        _share(sum(siblings.after_values[text] > own for text in named), len(named)),
        _share(sum(text in siblings.texts for text in named), len(named)),
        _share(sum(context.place_counts[text] > 1 for text in named), len(named)),
        _share(sum(siblings.later[text] > 1 for text in later_named), len(later_named)),
        _share(sum(later.values()), len(later)),
        min(later.values(), default=_NOTHING),
        known(later_named),
        known(named),
    )


def _whole_subtree(child: _Branch, siblings: _Siblings) -> tuple[float, ...]:
    deep, key = child.deep, key_of(child.text).removesuffix("s")
    own = child.prior > _LIKELY
    in_values = [siblings.values_deep[entry] - own for entry in deep]
    return (
        len(key) > 2 and any(key in text.lower() for text in child.following),
        len(deep),
        _share(sum(siblings.deep[entry] > 1 for entry in deep), len(deep)),
        _share(sum(map(bool, in_values)), len(deep)),
        _share(sum(in_values), siblings.values_deep_total - own * len(deep)),
        sum(map(bool, in_values)),
        sum(siblings.tails[tail] > 1 for tail in child.tails) / len(child.tails),
        len(child.scopes),
        len(child.scopes) / siblings.scopes,
        siblings.scopes,
        siblings.parts_per_scope,
    )


def _share(part: float, whole: float) -> float:
    return part / whole if whole else _NOTHING


def _method_code(methods: int) -> int:
    """Unknown, then from the methods of actions and collections to those of single things."""
    get, post, put_or_patch, delete = methods & 1, methods & 2, methods & 12, methods & 16
    if delete:
        return 7 if get or put_or_patch else 6
    if put_or_patch:
        return 5 if get else 4
    if post:
        return 2 if get else 1
    return 3 if get else 0


def _style(text: str) -> str:
    """How the text joins its words."""
    marks = "".join(mark for mark in "-_." if mark in text)
    return marks + ("A" if text[:1].isupper() else "a" if text.islower() else "aA")
