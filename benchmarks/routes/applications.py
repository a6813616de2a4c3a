"""Made-up applications with known routes, on which the judge is fitted."""

import itertools
import re
import zlib
from collections import Counter
from typing import NamedTuple

from benchmarks.routes.sets import PARAMETER, Request
from benchmarks.routes.specs import Spec
from benchmarks.routes.styles import BAD_IDS, Style, Styles, dictionary
from pipeline.services.routes.lexicon import KEYWORDS, VERBS
from pipeline.services.routes.values import is_certain_value, word_list, words_of

PAGES = word_list(
    """about about-us contact contact-us pricing faq help terms privacy privacy-policy careers jobs
    press team features login logout signup register sign-in sign-up forgot-password cart checkout
    account dashboard settings search sitemap feed rss home index news support legal imprint cookies
    terms-of-service newsletter shipping returns wishlist health healthz readyz livez metrics ping
    status admin docs download blog shop services partners testimonials gallery events how-it-works
    getting-started thank-you our-story donate subscribe archive graphql"""
)
BASES = word_list(
    """/api /api/v1 /api/v2 /api/v3 /v1 /v2 /api/1 /api/2 /api/0 /2 /3 /1 /1.0 /2.0 /1.1 /rest
    /rest/api/2 /rest/api/3 /api/1.0 /v1beta1 /v2alpha /v3beta /api/v2.1 /2016-08-15 /api/2023-01
    /services/data/v52.0 /wp-json/wp/v2 /_api /api/v10 /{}/v1 /{}/api /api/{}/v2 /{}"""
)


SCOPES = word_list(
    """/{tenant} /{locale} /{owner}/{repo} /{project_name} /regions/{region} /zones/{zone}
    /projects/{project_name} /orgs/{org} /repos/{owner}/{repo} /workspaces/{workspace} /u/{user}
    /projects/{org}/{project_name} /namespaces/{namespace} /apps/{app_name} /sites/{domain}
    /{org}/{project_name} /teams/{team} /db/{db_name} /accounts/{account_id} /{realm_name}
    /repositories/{user}/{repo} /packages/{owner}/{name} /models/{user}/{model_name}
    /projects/{user}/{slug} /repos/{user}/{repo_name} /spaces/{owner}/{space_name}"""
)


FAMILIES = word_list("integrations providers connectors auth oauth import export engines")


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
    scope = rng.choice(SCOPES) if rng.random() < 0.33 else ""
    # The scope comes before all the routes, or before those of some sections only.
    sections = sorted({template.split("/")[1] for template in templates if template})
    scoped = set(sections if rng.random() < 0.4 else rng.sample(sections, (len(sections) + 1) // 2))
    suffix = ".json" if rng.random() < 0.06 else ""
    chosen = {}
    for template in templates:
        if template and rng.random() < share:
            fits = template.split("/")[1] in scoped and not re.match(r"/(v\d|api)", template)
            chosen[base + scope * fits + template + suffix * ("." not in template)] = routes[
                template
            ]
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
    forms = word_list(
        """T T/A T/P T/P T/P/A T/P/A T/P/A T/A/P T/P/N T/P/N/Q T/P/N/Q/A T/K T/P/Q T/N/P
        T/by-name/P"""
    )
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
    sections = word_list(
        """/blog/{slug} /blog/{year}/{month}/{slug} /blog/{category}/{slug} /{slug} /blog/tags/{tag}
        /tag/{tag} /tags/{tag}/page/{page} /category/{category} /author/{author}
        /{year}/{month}/{dd}/{slug} /blog/{year}/{mon}/{dd} /news/{slug} /articles/{id}/{slug}
        /products/{slug} /product/{slug}/reviews /p/{id} /c/{category}/{topic} /u/{user} /@{user}
        /user/{user}/posts /profile/{user} /wiki/{word} /docs/{version}/{slug} /search/{query}
        /questions/{id}/{slug} /t/{slug}/{id} /collections/{category}/products/{slug} /page/{page}
        /projects/{name} /downloads/{file} /reset-password/{token} /invite/{token} /cities/{word}
        /posts/{slug}/comments /shop/{category} /recipes/{slug} /forum/{topic}/{id} /s/{key}
        /{user}/{repo} /{user}/{repo}/issues /{user}/status/{id} /unsubscribe/{email}"""
    )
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


def with_family(table: Table, styles: Styles, brands: list[str]) -> Table:
    """The same routes, with one resource repeated under several products' names."""
    rng = styles.rng
    prefixes = sorted({t[: m.start() - 1] for t in table.routes for m in PARAMETER.finditer(t)})
    if not (prefixes := [prefix for prefix in prefixes if prefix[-1:].isalpha()]):
        return table
    prefix = rng.choice(prefixes)
    members = [template for template in table.routes if template.startswith(prefix)][:6]
    parent = (
        f"{prefix.rpartition('/')[0]}/{rng.choice([rng.choice(styles.jargon[:1500]), *FAMILIES])}"
    )
    keeps_noun = rng.random() < 0.5
    routes = dict(table.routes)
    for brand in rng.sample(rng.choice([brands, styles.jargon]), rng.choice([2, 3, 5, 10, 20])):
        for template in members:
            tail = template[prefix.rfind("/") if keeps_noun else len(prefix) :]
            routes[f"{parent}/{brand}{tail}"] = table.routes[template]
    return Table(routes, table.styles)


def reworded(table: Table, styles: Styles) -> Table:
    """The same routes, with some words changed for a product's own, or another language's."""
    rng = styles.rng
    foreign = dictionary(rng.choice(["de", "es", "fr", "nl", "pt", "it"]), 5000)
    make, share = rng.choice(
        [
            (lambda: rng.choice(foreign), 0.9),
            (styles.invented(), rng.choice([0.03, 0.08, 0.5])),
            (styles.word(), 0.1),
            (lambda: styles.text("abcdefgiklmnprstuvw", 3) + rng.choice(["", "", "s", "2"]), 0.05),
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
    """Requests to each route: about `volume`, or with 0, the few that a test suite makes."""
    rng, testing = styles.rng, volume == 0
    usual = styles.identifier()
    pools: dict[tuple[str, str], tuple[list[str], list[float]]] = {}
    slots: dict[str, tuple[str, str]] = {}
    spread = rng.choice([0.4, 1, 2.5])
    skew = rng.choice([0, 1, 2, 3] if testing else [0, 0, 0.7, 1.2, 2])
    scoped_share = rng.choice([0, 0.5, 0.9])

    def pool(prefix: str, name: str) -> tuple[list[str], list[float]]:
        noun = next((p for p in reversed(prefix.split("/")) if words_of(p) and "{" not in p), "")
        own = noun if name.lower() in ("id", "name", "key") else ""
        key = slots.setdefault(PARAMETER.sub("{}", prefix), (name, own))
        if key not in pools:
            style = table.styles.get(name) or styles.for_parameter(name, noun, usual, testing)
            if testing:
                uses = sum(f"{{{name}}}" in template for template in table.routes)
                size = 1 + int(rng.expovariate(1 / spread) * rng.choice([1, 1, 2, 8]) * uses**0.3)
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
            if columns and zlib.crc32(values[0].encode()) % 100 < 100 * scoped_share:
                # These things belong to the one before them, and each has only a few.
                ranks = rng.choices(range(len(values)), cum_weights=weights, k=count)
                starts = (zlib.crc32(owner.encode()) for owner in columns[-1])
                pairs = zip(starts, ranks, strict=True)
                columns.append([values[(start + rank % 7) % len(values)] for start, rank in pairs])
            else:
                columns.append(rng.choices(values, cum_weights=weights, k=count))
        form = PARAMETER.sub("{}", template)
        for method, *values in zip(rng.choices(methods, k=count), *columns, strict=True):
            requests[Request(method, form.format(*values), template)] += 1
    return requests
