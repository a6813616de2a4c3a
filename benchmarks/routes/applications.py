"""Made-up applications with known routes, on which the judge is fitted."""

import itertools
import random
import re
from collections import Counter
from typing import NamedTuple

from benchmarks.routes.sets import PARAMETER, Request
from benchmarks.routes.specs import Spec
from benchmarks.routes.styles import BAD_IDS, Style, Styles, dictionary
from pipeline.routes.lexicon import KEYWORDS, VERBS
from pipeline.routes.values import is_certain_value, words_of

PAGES = """about about-us contact contact-us pricing faq help terms privacy privacy-policy careers
    jobs press team features login logout signup register sign-in sign-up forgot-password cart
    checkout account dashboard settings search sitemap feed rss home index news support legal imprint
    cookies terms-of-service newsletter shipping returns wishlist health healthz readyz livez metrics
    ping status admin docs download blog shop services partners testimonials gallery events
    how-it-works getting-started thank-you our-story donate subscribe archive graphql""".split()
BASES = """/api /api/v1 /api/v2 /api/v3 /v1 /v2 /api/1 /api/2 /api/0 /2 /3 /1 /1.0 /2.0 /1.1 /rest
    /rest/api/2 /rest/api/3 /api/1.0 /v1beta1 /v2alpha /v3beta /api/v2.1 /2016-08-15 /api/2023-01
    /services/data/v52.0 /wp-json/wp/v2 /_api /api/v10 /{}/v1 /{}/api /api/{}/v2 /{}""".split()


class Table(NamedTuple):
    """Routes with their methods, and the styles of those parameters that have a set one."""

    routes: dict[str, list[str]]
    styles: dict[str, Style]


def from_spec(spec: Spec, styles: Styles) -> Table:
    rng = styles.rng
    routes = {
        template: methods
        for template, methods in spec.routes.items()
        if not any(map(is_certain_value, PARAMETER.sub("", template).split("/")))
        and not re.search(r"/\d{1,2}(/|$)", template[12:])
    }
    templates = sorted(routes)
    if len(templates) > (limit := rng.choice([30, 80, 200, 500])):
        start = rng.randrange(len(templates) - limit)
        near = templates[start : start + limit]
        templates = near if rng.random() < 0.5 else rng.sample(templates, limit)
    share = rng.choice([0.3, 0.5, 0.8, 1]) if len(templates) > 20 else 1
    base = ""
    if rng.random() < 0.5 and not re.search(r"/(v\d|api)", "".join(templates[:3])):
        base = rng.choice(BASES).format(styles.pick(term=2, invented=1, word=1)().lower())
    if rng.random() < 0.06:
        base += rng.choice(["/{tenant}", "/{locale}", "/{owner}/{repo}", "/regions/{region}"])
    suffix = ".json" if rng.random() < 0.06 else ""
    chosen = {
        base + t + suffix * ("." not in t): routes[t] for t in templates if rng.random() < share
    }
    known: dict[str, Style] = {
        name: lambda shown=shown: rng.choice(shown)
        for name, shown in spec.examples.items()
        if rng.random() < 0.35
    }
    known |= {name: styles.integer() for name in spec.integers if rng.random() < 0.7}
    return Table(chosen, known)


def grid(styles: Styles, nouns: list[str]) -> Table:
    """Modules, things and actions in most of their combinations, as frameworks generate them."""
    rng = styles.rng
    words = rng.choice([nouns[:300], nouns, nouns, dictionary()[:4000]])
    modules = rng.sample(words, rng.choice([1, 1, 3, 6, 12, 20]))
    things = rng.sample(words, rng.choice([6, 12, 25, 50]))
    actions = rng.sample(sorted(VERBS) + nouns[:100], rng.choice([4, 8, 16, 30]))
    forms = """T T/A T/P T/P T/P/A T/P/A T/P/A T/A/P T/P/N T/P/N/Q T/P/N/Q/A T/K T/P/Q T/N/P
        T/by-name/P""".split()
    forms = rng.sample(forms, rng.randint(2, 9))
    base = rng.choice(["", "", "/app", "/api", "/api/v1"])
    own_things, own_kinds = rng.random() < 0.5, rng.random() < 0.3
    routes = {}
    for module in modules:
        for thing in rng.sample(words, rng.randint(2, 8)) if own_things else things:
            for number in range(rng.randint(2, 10)):
                own = number if own_kinds else ""
                fills = {
                    "T": thing,
                    "A": rng.choice(actions),
                    "N": rng.choice(things),
                    "K": rng.choice(sorted(KEYWORDS)),
                    "P": f"{{{thing}{own}}}",
                    "Q": f"{{inner{number}}}",
                }
                tail = [fills.get(mark, mark) for mark in rng.choice(forms).split("/")]
                routes["/".join([base, *[module] * (len(modules) > 1), *tail])] = ["GET"]
    routes = dict(rng.sample(sorted(routes.items()), min(len(routes), rng.choice([60, 200, 400]))))
    kinds = {"uuid": 3, "code": 2, "date": 2, "word": 2, "given": 2, "user": 1, "slug": 3}
    names = sorted({name for template in routes for name in PARAMETER.findall(template)})
    known = {name: styles.pick(integer=6, hex=1, invented=1, **kinds) for name in names}
    return Table(routes, known)


def site(styles: Styles, nouns: list[str]) -> Table:
    """A web site: pages, and sections that hold posts, products, people or tags."""
    rng = styles.rng
    sections = """/blog/{slug} /blog/{year}/{month}/{slug} /blog/{category}/{slug} /{slug}
        /blog/tags/{tag} /tag/{tag} /tags/{tag}/page/{page} /category/{category} /author/{author}
        /{year}/{month}/{dd}/{slug} /blog/{year}/{mon}/{dd} /news/{slug} /articles/{id}/{slug}
        /products/{slug} /product/{slug}/reviews /p/{id} /c/{category}/{topic} /u/{user} /@{user}
        /user/{user}/posts /profile/{user} /wiki/{word} /docs/{version}/{slug} /search/{query}
        /questions/{id}/{slug} /t/{slug}/{id} /collections/{category}/products/{slug} /page/{page}
        /projects/{name} /downloads/{file} /reset-password/{token} /invite/{token} /cities/{word}
        /posts/{slug}/comments /shop/{category} /recipes/{slug} /forum/{topic}/{id} /s/{key}
        /{user}/{repo} /{user}/{repo}/issues /{user}/status/{id} /unsubscribe/{email}""".split()
    pages = rng.sample(PAGES, rng.randint(3, 30))
    pages += [
        rng.choice(["-".join(rng.sample(nouns, 2)), rng.choice(dictionary()[:3000])])
        for _ in range(3)
    ]
    for parent in rng.sample(["account", "admin", "about", "help", "settings", "checkout"], 2):
        pages += [f"{parent}/{page}" for page in rng.sample(PAGES + nouns[:200], rng.randint(1, 9))]
    extension = rng.choice(["", "", "", ".html", ".php", ".aspx"])
    routes = [f"/{page}{extension}" for page in pages]
    for section in rng.sample(sections, rng.randint(2, 8)):
        routes.append(section + extension * section.endswith("{slug}"))
        if (index := section.partition("/{")[0]) and "{" not in index:
            routes += [index, f"{index}/{rng.choice(sorted(KEYWORDS))}"][: rng.randint(0, 2)]
    base = "/{locale}" if rng.random() < 0.12 else ""
    known = {"mon": styles.month(), "dd": styles.padded(), "word": styles.word()}
    known["slug"] = styles.slug()
    return Table({base + route: ["GET"] for route in routes}, known)


def reworded(table: Table, styles: Styles) -> Table:
    """The same routes, with some words changed for a product's own, or another language's."""
    rng = styles.rng
    foreign = dictionary(rng.choice(["de", "es", "fr", "nl", "pt", "it"]), 5000)
    make, share = rng.choice(
        [
            (lambda: rng.choice(foreign), 0.9),
            (styles.invented(), rng.choice([0.05, 0.15])),
            (styles.word(), 0.2),
            (lambda: styles.text("abcdefgiklmnprstuvw", 3) + rng.choice(["", "", "s", "2"]), 0.1),
        ]
    )
    changed: dict[str, str] = {}

    def change(match: re.Match[str]) -> str:
        if match[0] not in changed:
            keep = match[0][0] == "{" or match[0] in ("api", "json", "html") or rng.random() > share
            changed[match[0]] = match[0] if keep else make().lower()
        return changed[match[0]]

    routes = {re.sub(r"\{.*?\}|[a-z]{3,}", change, t): m for t, m in table.routes.items()}
    return Table(routes, table.styles)


def traffic(table: Table, styles: Styles, volume: int) -> Counter[Request]:
    """Requests to each route: about `volume` of them, or with 0, the few that a test suite makes."""
    rng, testing = styles.rng, volume == 0
    usual = styles.identifier()
    pools: dict[tuple[str, str], tuple[list[str], list[float]]] = {}
    slots: dict[str, tuple[str, str]] = {}
    spread = rng.choice([0.4, 1, 2.5])
    skew = rng.choice([0, 0.7, 1.2])

    def pool(prefix: str, name: str) -> tuple[list[str], list[float]]:
        noun = next((p for p in reversed(prefix.split("/")) if words_of(p) and "{" not in p), "")
        own = noun if name.lower() in ("id", "name", "key") else ""
        key = slots.setdefault(PARAMETER.sub("{}", prefix), (name, own))
        if key not in pools:
            style = table.styles.get(name) or styles.for_parameter(name, noun, usual, testing)
            if testing:
                size = 1 + int(rng.expovariate(1 / spread) * rng.choice([1, 1, 2, 8]))
            else:
                size = max(2, int(volume * rng.choice([0.1, 0.3, 1, 1, 3])))
            values = [style() for _ in range(size)]
            if style is usual and rng.random() < 0.15:
                values.append(rng.choice(BAD_IDS))
            weights = ((rank + 1) ** -skew for rank in range(len(values)))
            pools[key] = values, list(itertools.accumulate(weights))
        return pools[key]

    requests: Counter[Request] = Counter()
    even = rng.random() < 0.4
    for template, methods in table.routes.items():
        if testing:
            count = 1 + int(rng.expovariate(1 / spread) * rng.choice([1, 1, 4]))
        else:
            count = (
                volume if even else min(1 + int(volume * rng.lognormvariate(-1, 1.5)), 8 * volume)
            )
        columns = []
        for match in PARAMETER.finditer(template):
            values, weights = pool(template[: match.start()], match[1])
            columns.append(rng.choices(values, cum_weights=weights, k=count))
        form = PARAMETER.sub("{}", template)
        for method, *values in zip(rng.choices(methods, k=count), *columns, strict=True):
            requests[Request(method, form.format(*values), template)] += 1
    return requests
