"""Production-like traffic with known routes, in the two sizes that the published method reports.

It shares no code or word list with the applications on which the judge is fitted.
"""

import random
import uuid
from collections import Counter
from collections.abc import Callable

from benchmarks.routes.sets import PARAMETER, Request
from pipeline.services.routes.values import word_set

MODULES = sorted(word_set("shop billing crm admin support warehouse hr fleet portal reports"))
THINGS = sorted(
    word_set(
        """invoice order customer product shipment ticket coupon supplier payment refund employee
        vehicle contract campaign article review basket voucher depot payslip lead quote parcel"""
    )
)
ACTIONS = sorted(
    word_set("view edit pay cancel approve print history notes archive share export audit assign")
)
LISTINGS = sorted(word_set("list new search summary recent overdue"))
WORDS = sorted(
    word_set(
        """amber anchor apple autumn badger bamboo basil beacon birch bison blue breeze bridge
        bright canyon castle cedar cherry cloud clover comet copper coral crane crystal daisy dawn
        delta eagle ember falcon fern field forest fox garden glacier golden granite green harbor
        hazel heron honey island ivory jade lake lantern lemon light lotus maple marble meadow mint
        moon north ocean olive orchid otter pearl pepper pine plum quiet rain raven red river robin
        rose sage shadow silver snow spring star stone storm summer swift thunder tiger valley
        violet walnut water willow winter wolf"""
    )
)
SYLLABLES = sorted(
    word_set("al an ar bel da el fi ga ha is jo ka li lu ma na or pe ra sa ta vi yo")
)


def value_makers(rng: random.Random) -> dict[str, Callable[[], str]]:
    def name() -> str:
        syllables = rng.choices(SYLLABLES, k=rng.randint(2, 4))
        return rng.choice(WORDS) if rng.random() < 0.2 else "".join(syllables)

    return {
        "integer": lambda: str(rng.randint(1, 10 ** rng.randint(2, 6))),
        "uuid": lambda: str(uuid.UUID(int=rng.getrandbits(128), version=4)),
        "code": lambda: "".join(rng.choices("ABCDEFGHJKLMNPQRSTUVWXYZ23456789", k=6)),
        "date": lambda: (
            f"{rng.randint(2012, 2026)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
        ),
        "name": name,
        "slug": lambda: "-".join(rng.choices(WORDS, k=rng.randint(2, 4))),
    }


def generate(delimiter: str, services: int, urls: int, seed: int = 0) -> Counter[Request]:
    """`urls` distinct URLs of `services` routes, some routes far busier than others."""
    rng = random.Random(seed)
    makers = value_makers(rng)
    kinds = {thing: rng.choice(sorted(makers)) for thing in THINGS}
    templates: dict[str, None] = {}
    while len(templates) < services:
        thing, inner = rng.sample(THINGS, 2)
        own, other = f"{{{kinds[thing]}}}", f"{{{kinds[inner]}}}"
        tails = [[rng.choice(LISTINGS)], [own], [own, rng.choice(ACTIONS)], [own, inner, other]]
        (tail,) = rng.choices(tails, [2, 2, 5, 1])
        templates["/" + delimiter.join([rng.choice(MODULES), thing, *tail])] = None

    def request(template: str) -> Request:
        return Request("GET", PARAMETER.sub(lambda match: makers[match[1]](), template), template)

    requests = Counter(map(request, templates))
    dynamic = [template for template in templates if "{" in template]
    weights = [rng.lognormvariate(0, 1.2) for _ in dynamic]
    while len(requests) < urls:
        requests.update(map(request, rng.choices(dynamic, weights, k=urls - len(requests))))
    return requests
