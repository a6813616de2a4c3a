"""Seeded hostile input for the callers of kernels. To run some seeds of some drivers:

python -m tests.core.arrays.fuzz FIRST_SEED COUNT DRIVER...
"""

import faulthandler
import json
import re
import resource
import sys
from contextlib import suppress
from random import Random
from typing import get_args

import numpy as np
import pyarrow as pa

from pipeline.core.arrays import interner
from pipeline.core.arrays.dtypes import Bytes
from pipeline.core.arrays.kernel import kernel
from pipeline.errors import InputError
from pipeline.inputs.csv_records import scan_records
from pipeline.services.logs.lines import LineParser
from pipeline.services.logs.reading import LogReading
from pipeline.services.logs.tables import TableParser
from pipeline.services.logs.urls import printable
from pipeline.services.routes import summary
from pipeline.services.routes.delimiters import find_delimiter
from pipeline.services.routes.learn import learn_routes
from pipeline.services.routes.matcher import Matcher
from pipeline.services.routes.rules import parse_rules
from pipeline.tfidf.text.analyser import Analyser
from pipeline.tfidf.text.analysis import LONGEST_CHAR_NGRAM, LONGEST_WORD_NGRAM, Analysis, Rule
from tests.core.arrays.fences import fence_kernels
from tests.services.logs.test_samples import SAMPLES
from tests.services.routes.helpers import table

HUNG_SECONDS = 120
MARKS = [
    *(bytes([byte]) for byte in b"\"\\'{}[]:,=#?&/.;%- \t\r\n\0a7\x80\xc3\xe2\xf0\xff"),
    *(b"\xef\xbb\xbf", b"\r\n", b'""', b'\\"', b'{"a":', b"\\u00", b"\\ud800", b" HTTP/1.1"),
    *(text.encode() for text in "Σ\u0301\u200d’中かเกำﷺİ\U0010ffff"),
]
TEXTS = [
    "The cat's hats, the CAT_2 and l’été.",
    "a b c d e f g h i j k",
    "東京タワーへ行きました ﾊﾞｽ 한국어",
    "เขาไปโรงเรียน ພາສາລາວ ខ្មែរ",
    "ΟΔΟΣ. Straße ﬁn İz ㍿ ﷺ e\u0301\u00ad 𝐀𠀀",
]
URLS = [
    "/",
    "/api/v2/orders/1234/items/7.json",
    "/users/3f2b8c1e-9d4a-4b7e-8c1f-2a6d5e4b3c2d;jsessionid=0123456789ABCDEF",
    "/shop.invoice.77.pay",
    "/index.php?action=pay&do=list&id=7#top",
    "/static/é/a%20b/app.min.js",
]
RULES = ["/{a}/{b*}", "/{a}.{b}.{c}", "/api/{v}/orders/:id", "/index.php?action={a}", "/**/x/**"]
CELLS = {
    "url": [*URLS, "GET https://a.test:80/b/1?c=d HTTP/1.1"],
    "method": ["GET"],
    "host": ["a.test:443", "[::1]"],
    "query": ["do=pay", "-"],
    "status": ["200"],
    "duration": ["0.250", "12ms", "1, 2"],
    "time": ["Thu Mar 12 10:00:00 2026", "12.3.2026 9:00 PM GMT+01:00", "1773309600.1"],
    "count": ["1,000"],
}
LINES = [line for sample in SAMPLES for line in sample["log"].splitlines()]
LAYOUTS = ['$msec|$host$uri|$http_user_agent $status "$a" $request_time', "%{%F %T}t %h:%p %r %s"]
W3C = b"#Fields: date time cs-method cs-uri-stem cs-uri-query sc-status time-taken cs-host\n"


def edge_length(random):
    """Kernels read 8 or 64 bytes at a time."""
    return max(random.choice([8, 64]) * random.randrange(5) + random.randint(-2, 2), 0)


def mutated(random, samples):
    data = random.choice(samples).encode()
    for _ in range(random.choice([0, 0, 1, 1, 2, 6])):
        bounds = [match.start() for match in re.finditer(rb"\b|\W|\Z", data)]
        start, end = sorted(random.choices(bounds, k=2))
        mark, size = random.choice(MARKS), edge_length(random)
        data = random.choice(
            [
                data[:start],
                data[start:],
                data[:start] + data[end:],
                data[:start] + mark + data[start:],
                data[:start] + mark + data[start + 1 :],
                data[:start] + mark * size + data[end:],
                data[:start] + data[start:end][:40] * size + data[end:],
                data[:start] + b'{"a":[' * size + data[start:end] + b"]}" * size + data[end:],
                data[:start] + random.randbytes(size) + data[end:],
                (data + mark * size)[:size],
                b"".join(random.choices(MARKS, k=size)),
                random.randbytes(size),
            ]
        )
    return data


def several(random, samples, count=None):
    """Often one, since only the first and the last lie next to a fence."""
    count = random.choice([0, 1, 1, 1, 2, 5, 40]) if count is None else count
    return [mutated(random, samples) for _ in range(count)]


def block(random, samples):
    ending = random.choice([b"\n", b"\n", b"\r\n", b"\r"])
    return ending.join(several(random, samples)) + random.choice([b"", ending])


def strings(values):
    """Readers refuse invalid UTF-8. A slice has offsets that do not start at 0."""
    return pa.array(["skipped", *(value.decode(errors="ignore") for value in values)])[1:]


def analyser(random):
    def sizes(longest):
        return tuple(sorted(random.choices(range(1, longest + 1), k=2)))

    options = {
        "token_pattern": random.choice([r"\w+", r"\w+ \w+", r"\S*", "."]),
        "tokenizer": "builtins:str.split",
        "strip_accents": True,
        "stop_words": ("the", "a"),
        "stem": "english",
        "ngrams": sizes(LONGEST_WORD_NGRAM),
        "char_ngrams": sizes(LONGEST_CHAR_NGRAM),
    }
    chosen = dict(random.sample(sorted(options.items()), random.randrange(3)))
    analysis = Analysis(rule=random.choice(get_args(Rule)), **chosen)
    texts = strings(several(random, TEXTS))
    lengths = (counts := Analyser(analysis).count(texts)).lengths()
    assert len(lengths) == len(texts)
    taken = np.array(random.sample(range(len(texts)), len(texts) // 2), np.int64)
    owners = np.arange(2 * len(taken), dtype=np.int32) % max(len(taken), 1)
    twice = counts.concatenate([counts.take_documents(taken)] * 2, owners)
    assert twice.lengths().tolist() == (2 * lengths[taken]).tolist()


def interning(random):
    table, numbers = interner.Interner(random.choice([0, 1, 300])), {}
    for _ in range(3):
        values = several(random, TEXTS)
        if random.random() < 0.2:  # enough to make the table grow
            values += [
                random.randbytes(random.randrange(20)) for _ in range(random.randrange(3000))
            ]
        array = pa.array(values, pa.binary())
        assert table.add(array).tolist() == [numbers.setdefault(v, len(numbers)) for v in values]
        assert len(set(interner.stable_hash(array).tolist())) == len(set(values))


def csv(random):
    data = block(random, ['1,"a ""b""\r\nc",d', 'a;"b";', '"",,\t"a"b|', "\n\n"])
    scan = scan_records(data, random.choice(",;\t|"), random.random() < 0.8, random.random() < 0.3)
    assert (np.diff([0, *scan.ends, len(data) + 1]) > 0).all()


def log_lines(random):
    log_format = random.choice([None, None, None, "w3c", "list", *LAYOUTS])
    reading = LogReading(log_format, url_column=random.choice([None, None, None, "h"]))
    parser = LineParser(reading, block(random, LINES))
    for text in (W3C + block(random, LINES), block(random, [*LINES, *URLS]), b""):
        for requests in parser.parse(text).requests:
            requests.validate(full=True)


def log_table(random):
    names = dict.fromkeys(["url", *random.sample(list(CELLS), random.randrange(len(CELLS)))])
    count = random.choice([0, 1, 1, 2, 20])
    parser = TableParser("", pa.schema(dict.fromkeys(names, pa.string())), LogReading())
    columns = [strings(several(random, CELLS[name], count)) for name in parser.columns]
    parser.parse(columns).requests[0].validate(full=True)


def routes(random):
    urls = printable(pa.array(several(random, URLS), pa.binary()))
    sample = summary.summarise(table(urls.to_pylist()))
    rules = []
    for rule in strings(several(random, RULES, 3)).to_pylist():
        with suppress(InputError):
            rules += parse_rules(rule, "rules")
    found = learn_routes(sample, find_delimiter(sample), rules=rules)
    matcher = Matcher({"a": [route.regex for route in found.learnt]}, {"a": found.declared.regexes})
    urls = pa.concat_arrays([urls, strings(several(random, URLS))])
    places, _ = matcher.assign(pa.array(random.choices("aaab", k=len(urls)), pa.string()), urls)
    assert all(-1 <= place < len(found) for place in places)


DRIVERS = [analyser, interning, csv, log_lines, log_table, routes]


@kernel
def _copy_byte(data: Bytes, source: int, target: int) -> int:
    data[target] = data[source]
    return 0


# Deliberate faults, which the fences must catch. A kernel's negative index does not wrap around.
def read_past_end(_):
    _copy_byte(np.zeros(5, np.uint8), 5, 0)


def write_before_start(_):
    _copy_byte(np.zeros(5, np.uint8), 0, -1)


def main(first, count, *drivers):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.enable()
    calls = fence_kernels()
    interner._SEED = 1
    summary.KEPT_WHOLE = summary._BUSIEST = 1  # so that even a few URLs are sampled
    for seed in range(int(first), int(first) + int(count)):
        for driver in drivers:
            print(f"{driver} with seed {seed}", flush=True)
            faulthandler.dump_traceback_later(HUNG_SECONDS, exit=True)
            globals()[driver](Random(seed))
    print(json.dumps(calls))


if __name__ == "__main__":
    main(*sys.argv[1:])
