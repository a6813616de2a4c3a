import random

import pytest

from tests.services.support import SAMPLE, find, line, write

AWKWARD = [
    "/odata/$metadata",
    "/a+b/(c)/[d]/e|f/g*/^h",
    "/<script>alert(1)</script>",
    "/<img/src=x/onerror=alert(1)>",
    "/braces/{raw}",
    "/semi;colon/it's/back\\slash",
    "/café/%E2%82%AC",
]


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    return find(SAMPLE, tmp_path_factory.mktemp("sample"))


@pytest.fixture(scope="session", params=[[], ["rest"]], ids=["patterns", "and a name"])
def mapped(tmp_path_factory, request):
    """Results whose hosts were named by patterns, and URLs of new hosts."""
    folder = tmp_path_factory.mktemp("mapped")
    paths = {"t1.shop.example": "/cart", "admin.shop.example": "/users", "blog.example": "/feed"}
    log = write(folder / "log", [line(f"http://{host}{path}") for host, path in paths.items()])
    names = ["admin.shop.example=admin", "*.shop.example=shop", *request.param]
    hosts = [*paths, "New.shop.example", "t2.shop.example:8080", "shop.example.net"]
    urls = [f"http://{host}{path}" for host in hosts for path in paths.values()]
    return find(log, folder / "out", application=names).results, urls


@pytest.fixture(scope="session")
def mixed_urls():
    """Applications that route by slash, by dot and by query, and one with awkward characters."""
    chance = random.Random(5)
    urls = [f"http://odd.example{path}" for path in AWKWARD * 5]
    for _ in range(400):
        number, verb = chance.randrange(10_000, 99_999), chance.choice(["pay", "view", "cancel"])
        urls += [
            f"/orders/{number}/{verb}?token=secret{number}",
            f"http://Shop.Example:80/orders/{number}",
            f"http://shop.example:8080/jobs/{number}:{verb}",
            f"http://dots.example/shop.invoice.{number}.{verb}",
            f"http://php.example/index.php?id={number}&action={verb}&user=secret",
        ]
    return urls


@pytest.fixture(scope="session")
def mixed(tmp_path_factory, mixed_urls):
    folder = tmp_path_factory.mktemp("mixed")
    lines = [*map(line, mixed_urls), line("http://shop.example/.env", status=404)]
    rules = write(folder / "rules.txt", ["/odata/$metadata\n", "/a+b/(c)/[d]/e|f/g*/^h\n"])
    return find(write(folder / "access.log", lines), folder / "out", rules=str(rules))
