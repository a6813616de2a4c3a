"""The many ways in which applications, and their tests, write the value of a parameter."""

import random
import re
import string
import uuid
from collections.abc import Callable
from functools import cache
from urllib.parse import quote

from faker import Faker
from wordfreq import top_n_list

from pipeline.services.routes.lexicon import PLACEHOLDERS
from pipeline.services.routes.values import word_list, words_of

Style = Callable[[], str]

BASE62 = string.ascii_letters + string.digits
BASE36 = string.ascii_lowercase + string.digits
HEX = "0123456789abcdef"
TRIAL_WORDS = [*sorted(PLACEHOLDERS), *["test"] * 25, *["my", "example", "foo"] * 4]
TRIAL_WORDS += word_list(
    "new updated integration acc e2e ci tf cli sdk go py custom default qa old"
)
BAD_IDS = word_list(
    """0 1 -1 123 invalid invalid-id not-found does-not-exist nonexistent unknown bad_id foo abc
    null undefined not-a-uuid fake-id missing xxx none test"""
)
LOCALES = word_list("en de fr es it pt ja nl pl ru zh ko sv tr da fi cs")
EXTENSIONS = word_list("png jpg pdf txt zip md py js docx csv gif svg yaml tar.gz mp4")


@cache
def dictionary(language: str = "en", size: int = 20_000) -> list[str]:
    words = top_n_list(language, size)[150:]
    return [word for word in words if word.isascii() and word.isalpha() and len(word) > 2]


@cache
def people(
    locales: str = "en_US en_GB en_IN de_DE fr_FR es_ES it_IT nl_NL pl_PL",
) -> list[list[str]]:
    """Given names, and surnames."""
    found: list[set[str]] = [set(), set()]
    for locale in locales.split():
        provider = Faker(locale).provider("faker.providers.person")
        found[0].update(provider.first_names)
        found[1].update(provider.last_names)
    return [sorted(n.lower() for n in names if n.isascii() and n.isalpha()) for names in found]


class Styles:
    """Each method settles the details of one style, and returns a maker of values in it."""

    def __init__(self, rng: random.Random, jargon: list[str]) -> None:
        self.rng = rng
        self.jargon = jargon

    def pick(self, **weights: float) -> Style:
        (name,) = self.rng.choices(list(weights), list(weights.values()))
        return getattr(self, name)()

    def identifier(self) -> Style:
        return self.pick(integer=10, uuid=6, hex=3, key=4, prefixed=3, code=1)

    def for_parameter(self, parameter: str, noun: str, usual: Style, testing: bool) -> Style:
        """A style that suits the parameter's name. `usual` is the application's kind of id."""
        words, chance = set(words_of(parameter)), self.rng.random()
        flat = parameter.lower()
        for pattern, weights in _BY_NAME:
            if any(re.fullmatch(pattern, word) for word in words) and not flat.endswith("id"):
                return self.pick(**weights)
        is_id = re.search(r"(id|ids|number|key|token|no|index|identifier)$", flat)
        if chance < (0.8 if is_id else 0.08 if "name" in flat or "slug" in flat else 0.4):
            return usual
        if is_id and chance < 0.9:
            return self.identifier()
        if testing and self.rng.random() < 0.55:
            return self.trial(noun)
        return self.pick(label=6, word=3, user=2, slug=2, term=1, invented=2, constant=0.5)

    def text(self, alphabet: str, size: int) -> str:
        return "".join(self.rng.choices(alphabet, k=size))

    def integer(self) -> Style:
        top = 10 ** self.rng.choice([1, 1, 2, 2, 3, 4, 5, 6, 8, 10, 18])
        return lambda: str(self.rng.randint(1, top))

    def small(self) -> Style:
        return lambda: str(self.rng.randint(1, 12))

    def padded(self) -> Style:
        return lambda: f"{self.rng.randint(1, 12):02}"

    def year(self) -> Style:
        return lambda: str(self.rng.randint(2005, 2026))

    def month(self) -> Style:
        months = word_list("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec")
        case = self.rng.choice([str.lower, str])
        return lambda: case(self.rng.choice(months))

    def uuid(self) -> Style:
        return lambda: str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def hex(self) -> Style:
        size = self.rng.choice([6, 7, 8, 12, 24, 32, 40])
        return lambda: self.text(HEX, size)

    def key(self) -> Style:
        alphabets = [BASE62, BASE62, BASE36, BASE36.upper(), BASE62 + "-_", string.ascii_lowercase]
        alphabet, size = self.rng.choice(alphabets), self.rng.choice([5, 6, 8, 10, 12, 16, 22, 32])
        return lambda: self.text(alphabet, size)

    def prefixed(self) -> Style:
        word = self.rng.choice(self.jargon)[: self.rng.choice([2, 3, 3, 4, 12])]
        prefix, rest = word + self.rng.choice("__-"), self.pick(key=5, hex=1, integer=1)
        return lambda: prefix + rest()

    def code(self) -> Style:
        mask = self.rng.choice(["AA-000", "AAA-0000", "A0A0A0", "AA0000", "A00", "AAA-0", "00-AA"])
        kinds = {"A": string.ascii_uppercase, "0": string.digits, "-": "-"}
        return lambda: "".join(self.rng.choice(kinds[mark]) for mark in mask)

    def date(self) -> Style:
        form = self.rng.choice(["{}-{:02}-{:02}"] * 4 + ["{}{:02}{:02}", "{}-{:02}"])
        draw = self.rng.randint
        return lambda: form.format(draw(2015, 2026), draw(1, 12), draw(1, 28))

    def version(self) -> Style:
        form = self.rng.choice(["{}.{}.{}", "v{}.{}.{}", "{}.{}.{}", "{}.{}", "{}.{}.{}-rc1"])
        return lambda: form.format(*(self.rng.randint(0, top) for top in (4, 20, 9)))

    def word(self) -> Style:
        words = dictionary()[: self.rng.choice([1500, 5000, 20_000])]
        case = self.rng.choice([str] * 6 + [str.title])
        return lambda: case(self.rng.choice(words))

    def term(self) -> Style:
        return lambda: self.rng.choice(self.jargon)

    def invented(self) -> Style:
        def syllable() -> str:
            return self.rng.choice("bcdfghklmnprstvz") + self.rng.choice("aeiou")

        def blend() -> str:
            first, second = self.rng.choices(dictionary(), k=2)
            return first[: self.rng.randint(2, 6)] + second[-self.rng.randint(2, 6) :]

        if self.rng.random() < 0.3:
            return lambda: "".join(syllable() for _ in range(self.rng.randint(2, 4)))
        return blend

    def given(self) -> Style:
        names = people(*self.rng.choice([(), ("en_US",)]))[0]
        return lambda: self.rng.choice(names)

    def user(self) -> Style:
        forms = word_list(
            """{g} {g} {g}{s} {g}.{s} {g}_{s} {g}-{s} {i}{s} {i}{s} {g}{n} {G}{S} {w}{n} {w}{g} {b}
            {b} {s} {W}{S} {w}_{b} user{n} {t}user {t}_user"""
        )
        chosen = self.rng.sample(forms, self.rng.choice([1, 1, 3, 15]))
        blend = self.invented()

        def make() -> str:
            g, s = (self.rng.choice(names) for names in people())
            w, t = self.rng.choice(dictionary()), self.rng.choice(TRIAL_WORDS)
            return self.rng.choice(chosen).format(
                g=g, s=s, i=g[0], G=g.title(), S=s.title(), w=w, W=w.title(), t=t, b=blend(),
                n=self.rng.randint(1, 99),
            )  # fmt: skip

        return make

    def email(self) -> Style:
        user, domain = self.user(), self.domain()
        return lambda: f"{user()}@{domain()}"

    def domain(self) -> Style:
        name = self.pick(word=2, invented=2, trial=2)
        return lambda: (
            self.rng.choice(["", "", "www.", "api."])
            + name()
            + self.rng.choice([".com", ".com", ".org", ".net", ".io", ".de"])
        )

    def slug(self) -> Style:
        low, high = self.rng.choice([(2, 2), (2, 3), (2, 5), (3, 8), (1, 4)])
        words = self.rng.choice([dictionary(), dictionary()[:2000], self.jargon])
        words = [*words[:6000], *word_list("the a to of in for and how with") * (len(words) // 400)]
        mark = self.rng.choice("-------_")
        tail = self.rng.choice([str] * 4 + [lambda: f"-{self.rng.randint(1, 999)}"])
        return lambda: mark.join(self.rng.choices(words, k=self.rng.randint(low, high))) + tail()

    def label(self) -> Style:
        """The name of a project, a bucket or a metric."""
        makers = [self.word(), self.term(), self.term(), self.invented()]
        marks = self.rng.choices(["-", "-", "-", "_", ".", "", "%20"], k=self.rng.choice([1, 3]))
        case = self.rng.choice([str.lower] * 4 + [str.title])

        def make() -> str:
            words = [case(self.rng.choice(makers)()) for _ in range(self.rng.choice([1, 2, 2, 3]))]
            if self.rng.random() < 0.2:
                words.append(str(self.rng.randint(1, 20)))
            return self.rng.choice(marks).join(words)

        return make

    def trial(self, noun: str = "") -> Style:
        """What a test calls the thing that it makes."""
        thing = [word.removesuffix("s") for word in words_of(noun)][-2:] or ["name"]
        mark = self.rng.choice(["-", "-", "-", "_", "_", ""])
        case = self.rng.choice([str] * 5 + [str.title])
        lead = self.rng.choice(TRIAL_WORDS)
        tail = self.rng.choice([None, None, None, self.small(), self.key(), self.integer()])

        def make() -> str:
            words = [lead if self.rng.random() < 0.6 else self.rng.choice(TRIAL_WORDS)]
            words += self.rng.choice([thing, thing, [], [self.rng.choice(self.jargon)]])
            if self.rng.random() < 0.25:
                words.insert(
                    self.rng.choice([0, 3]), self.rng.choice(TRIAL_WORDS + self.jargon[:99])
                )
            return mark.join([*map(case, words), *([tail()] if tail else [])])

        return make

    def constant(self) -> Style:
        return lambda: "_".join(self.rng.choices(self.jargon, k=self.rng.randint(1, 3))).upper()

    def capitals(self) -> Style:
        size = self.rng.choice([2, 3, 3, 4])
        return lambda: self.text(string.ascii_uppercase, size)

    def locale(self) -> Style:
        form = self.rng.choice(["{0}", "{0}", "{0}-{1}", "{0}_{1}", "{0}-{0}"])
        return lambda: form.format(code := self.rng.choice(LOCALES), code.upper())

    def region(self) -> Style:
        form = self.rng.choice(
            ["{a}-{d}-{n}", "{a}-{d}", "{d}{a}", "{a}-{c}", "{a}-{c}-{n}", "{c}{n}"]
        )
        return lambda: form.format(
            a=self.rng.choice(word_list("us eu ap ca de fr nl uk jp au")),
            d=self.rng.choice(["east", "west", "north", "south", "central"]),
            c=self.rng.choice(word_list("ams fra lon nyc sfo par sin syd iad ord tor mad")),
            n=self.rng.randint(1, 3),
        )

    def branch(self) -> Style:
        other = self.pick(label=2, hex=2, version=1, trial=1)
        usual = ["main", "master", "develop", "HEAD"]
        return lambda: self.rng.choice(usual) if self.rng.random() < 0.4 else other()

    def file(self) -> Style:
        stem = self.pick(label=3, word=2, user=1, trial=1, slug=1)
        return lambda: f"{stem()}.{self.rng.choice(EXTENSIONS)}"

    def phrase(self) -> Style:
        return lambda: quote(" ".join(self.rng.choices(dictionary(), k=self.rng.randint(1, 3))))


_BY_NAME: list[tuple[str, dict[str, float]]] = [
    ("email|mail", {"email": 1}),
    ("username|user|login|owner|handle|author|nickname", {"user": 6, "given": 2, "integer": 2}),
    ("org|organization|workspace|tenant|namespace|team", {"user": 2, "label": 2, "trial": 2}),
    ("date|day|from|to|since", {"date": 1}),
    ("year|season", {"year": 1}),
    ("month|week|page", {"small": 1, "padded": 1}),
    ("version|revision", {"version": 1, "small": 1}),
    ("region|zone|location", {"region": 1}),
    ("lang|language|locale|culture", {"locale": 1}),
    ("country|currency|symbol|iso", {"capitals": 1}),
    ("domain|host|hostname|fqdn", {"domain": 1}),
    ("branch|ref|sha|commit", {"branch": 1}),
    ("file|filename|path", {"file": 1}),
    ("query|search|term|q", {"phrase": 1}),
    ("tag|label|topic|category", {"word": 2, "term": 1, "label": 1, "trial": 1}),
    ("slug|title", {"slug": 2, "label": 1}),
    ("hash|digest|token", {"hex": 1, "key": 1}),
    ("uuid|guid", {"uuid": 1}),
]
