"""Write a combined-format access log of a made-up API, with nginx's request time added.

python benchmarks/access_log.py access.log --lines 5000000 --urls 1000000
"""

import argparse
import random
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

RESOURCES = (
    *("accounts", "addresses", "alerts", "articles", "baskets", "bookings", "campaigns"),
    *("carriers", "catalogs", "comments", "contacts", "coupons", "customers", "deliveries"),
    *("devices", "documents", "invoices", "orders", "payments", "products", "projects", "refunds"),
    *("reports", "reviews", "shipments", "stores", "suppliers", "teams", "tickets", "warehouses"),
)
ACTIONS = (
    ("GET", ""),
    ("GET", "/history"),
    ("POST", "/archive"),
    ("PUT", "/settings"),
    ("GET", "/notes/{note}"),
)
AGENTS = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/126.0.0.0 Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 "
    "(KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1",
    "Mozilla/5.0 (X11; Linux x86_64; rv:127.0) Gecko/20100101 Firefox/127.0",
    "okhttp/4.12.0",
)
STATUSES = [200] * 92 + [304] * 3 + [401, 403, 404, 404, 500]
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def _scrambled(number: int) -> int:
    return (number + 1) * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128


def _word(number: int) -> str:
    return "".join(SYLLABLES[number // 70**place % 70] for place in range(4))


# Each turns different numbers into different values.
VALUES: tuple[Callable[[int], str], ...] = (
    lambda number: str(1000 + number * 7),
    lambda number: str(uuid.UUID(int=_scrambled(number), version=4)),
    lambda number: f"{_scrambled(number) >> 64:016x}",
    lambda number: _word(number * 7919),
    lambda number: f"{_word(number * 31)[:6]}-{_word(number * 7919)}",
)


def request(number: int) -> tuple[str, str]:
    """The method and path of the URL with this number."""
    serial, index = divmod(number, len(RESOURCES))
    collection = f"/api/v2/{RESOURCES[index]}"
    if serial < 2:
        return "GET", collection + "/search" * serial
    method, action = ACTIONS[_scrambled(number) % 1009 % len(ACTIONS)]
    value = VALUES[index % len(VALUES)](number)
    return method, f"{collection}/{value}{action.format(note=number % 9973)}"


def lines(count: int, urls: int, seed: int) -> Iterator[str]:
    """Every URL is asked for once, and the other requests follow Zipf's law."""
    chance = random.Random(seed)
    for line in range(count):
        is_first = (line + 1) * urls // count > line * urls // count
        number = line * urls // count if is_first else int(urls ** chance.random()) - 1
        method, path = request(number)
        bits = chance.getrandbits(64)
        query = f"?page={bits % 40}&token={bits >> 20:x}" if bits >> 8 & 7 == 0 else ""
        second = line * 86_400 // count
        clock = f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}"
        seconds = chance.expovariate(1) * (0.01 + number % len(RESOURCES) / 200)
        yield (
            f"198.51.{bits >> 16 & 255}.{bits >> 24 & 255} - - [12/Mar/2026:{clock} +0000] "
            f'"{method} {path}{query} HTTP/1.1" {STATUSES[(bits >> 32) % 100]} {bits >> 50} '
            f'"https://shop.example/" "{AGENTS[bits >> 12 & 3]}" {seconds:.3f}\n'
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--lines", type=int, default=5_000_000)
    parser.add_argument("--urls", type=int, default=1_000_000, help="distinct paths")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with options.path.open("w") as log:
        log.writelines(lines(options.lines, min(options.urls, options.lines), options.seed))


if __name__ == "__main__":
    main()
