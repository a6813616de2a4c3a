import random
import re
import uuid

import pytest

from benchmarks.routes.sets import part_scores
from pipeline.services.routes.delimiters import find_delimiter
from pipeline.services.routes.model import Parameter
from tests.services.routes.helpers import assign, learn, table, templates

IDS = range(1001, 1031)
NAMES = ["alice", "bob", "priya", "wei", "olga", "kwame", "ingrid", "mateo", "yuki", "farah"]


def each(*forms, values=IDS):
    return [form.format(value) for form in forms for value in values]


@pytest.mark.parametrize("mark", "/.-_;:,|&")
def test_each_delimiter_is_found_and_kept(mark):
    forms = ["shop invoice {} pay", "shop invoice {} view", "shop order {} cancel", "crm lead {}"]
    urls = each(*("/" + form.replace(" ", mark) for form in forms))
    assert find_delimiter(table(urls)) == mark
    names = ["{invoice_id}", "{invoice_id}", "{order_id}", "{lead_id}"]
    assert templates(urls) == {
        "/" + form.replace(" ", mark).format(name) for form, name in zip(forms, names, strict=True)
    }


@pytest.mark.parametrize(
    "urls",
    [
        each("/users/{}.json", "/orders/{}.json"),
        each("/jobs/{}", values=[uuid.UUID(int=n * 7**40) for n in range(1, 30)]),
        each("/{}-on-the-road", "/why-{}-left", values=NAMES),
    ],
)
def test_extensions_uuids_and_slugs_are_no_delimiters(urls):
    assert find_delimiter(table(urls)) == "/"


@pytest.mark.parametrize(
    ("urls", "expected"),
    [
        (each("/cart/add/{}"), ["/cart/add/{item_id}"]),
        (each("shop.invoice.{}.pay"), ["shop.invoice.{invoice_id}.pay"]),
        (each("/app/shop.invoice.{}.pay"), ["/app/shop.invoice.{invoice_id}.pay"]),
        (
            each("/api/users/{}", "/old/shop.invoice.{}.pay", "/old/shop.order.{}"),
            [
                "/api/users/{user_id}",
                "/old/shop.invoice.{invoice_id}.pay",
                "/old/shop.order.{order_id}",
            ],
        ),
        (
            each("/users/{}", "/users/{}.json", "/invoices/{}.pdf"),
            ["/users/{user_id}", "/users/{user_id}.json", "/invoices/{invoice_id}.pdf"],
        ),
        (each("/jobs/{}", "/jobs/{}:cancel"), ["/jobs/{job_id}", "/jobs/{job_id}:cancel"]),
        (
            ["/cart", *each("/cart;jsessionid=A{}F", "/items/{0};jsessionid=B{0}")],
            ["/cart", "/items/{item_id}"],
        ),
        (each("/cars;year={}/models"), ["/cars;year={year_id}/models"]),
        (each("/users/{}", "/users/{}/")[:-1], ["/users/{user_id}"]),
        (
            [*each("/users/{}"), "/users/me", "/users/list"],
            ["/users/{user_id}", "/users/me", "/users/list"],
        ),
        (
            [*each("/users/{}", "/users/{}/repos", values=NAMES), "/users/me"],
            ["/users/{user_name}", "/users/{user_name}/repos", "/users/me"],
        ),
        (
            ["/v1/oauth2/token", "/v2/oauth2/token", *each("/v1/s3/buckets/{}")],
            ["/v1/oauth2/token", "/v2/oauth2/token", "/v1/s3/buckets/{bucket_id}"],
        ),
        (
            [
                "/",
                "/robots.txt",
                "/static/app.css",
                "/static/js/vendor/a.min.js",
                "/static/i/logo.png",
            ],
            ["/", "/robots.txt", "/static/{path}"],
        ),
        (
            each(
                "/projects/77/contents/{}",
                values=["README.md", "src/a/b.js", "package.json", "docs"],
            ),
            ["/projects/{project_id}/contents/{path}"],
        ),
        (
            [f"/blog/{2010 + n}/{n + 1:02}/{name}-goes-north" for n, name in enumerate(NAMES)],
            ["/blog/{year}/{month}/{blog_slug}"],
        ),
        (
            each("/index.php?action=pay&id={}", "/index.php?id={}&action=view", "/index.php?id={}"),
            ["/index.php?action=pay", "/index.php?action=view", "/index.php"],
        ),
        (
            each("/search.php?q={}&sort=date", "/search.php?q={}&sort=name", values=NAMES),
            ["/search.php"],
        ),
        (each("/profile.php?u={}", "/?view={}", values=NAMES), ["/profile.php", "/"]),
    ],
)
def test_routes(urls, expected):
    assert templates(urls) == set(expected)


def test_a_dotted_value_is_replaced_whole():
    urls = each("/shop.user.{}.view", "/shop.order.{}.pay")
    urls += ["/shop.host.10.0.0.17.ping", "/shop.contact.ann@example.com.edit"]
    assert {"/shop.host.{ip_address}.ping", "/shop.contact.{email}.edit"} <= templates(urls)


def test_nothing_is_learnt_from_404s_or_scanners():
    probes = ["/.env", "/.git/config", "/wp-login.php", "/static/../../etc/passwd"]
    found = learn([*each("/users/{}"), *probes], missing=["/admin", "/backup/db"])
    assert [route.template for route in found] == ["/users/{user_id}"]
    assert learn([], missing=["/admin"]) == []


def test_a_site_that_serves_wordpress_keeps_its_routes():
    assert "/wp-login.php" in templates(["/", "/wp-login.php"], served=1)


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("/users/{}", "jane.doe@example.com"),
        ("/unsubscribe/{}", "jane%40example.com"),
        ("/reset/{}", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl"),
        ("/invite/{}", "Zk3Qp9XvT2mLw8Rb"),
        ("/invite/{}", "qZkxQpwXvTjmLwhRb"),
        ("/customers/{}/orders", "margaret-okonkwo"),
        ("/users/{}", "alice"),
        ("/profile/{}", "jsmith"),
        ("/accounts/{}", "42"),
        ("/exports/{}.pdf", "payslip-jane-doe"),
        ("/index.php?action=pay&user={}", "jane"),
        ("/index.php?action={}", "kowalski"),
    ],
)
def test_a_value_seen_once_does_not_leak(form, secret):
    urls = ["/health", "/login", "/index.php?action=view", *each("/orders/{}"), form.format(secret)]
    found = learn(urls)
    assert secret not in repr(found)
    assert None not in assign(found, urls)


def test_no_slug_stays_static_among_its_like():
    colours = ["blue", "red", "green", "black", "white", "small", "large", "new", "oak", "steel"]
    things = ["stool", "table", "teapot", "lamp", "desk", "chair", "clock", "frame", "box", "rug"]
    slugs = [f"{colour}-{thing}" for colour in colours for thing in things]
    urls = each("/products/{}", values=slugs) + each("/products/{}/reviews", values=slugs[5:])
    assert templates(urls) == {"/products/{product_slug}", "/products/{product_slug}/reviews"}


def test_names_and_reasons():
    urls = ["/users", "/users/me", *each("/users/{}", "/users/{}/orders", "/invoices/{}/pay")]
    found = {route.template: route for route in learn(urls)}
    assert {template: route.name for template, route in found.items()} == {
        "/users": "List users",
        "/users/me": "Get current user",
        "/users/{user_id}": "Get user",
        "/users/{user_id}/orders": "List user orders",
        "/invoices/{invoice_id}/pay": "Pay invoice",
    }
    assert found["/users/{user_id}"].parameters == (
        Parameter("user_id", "integer", "It takes at least 30 values, typically a number."),
    )


@pytest.mark.parametrize("seed", range(40))
def test_any_urls_get_a_route_whatever_their_order(seed):
    rng = random.Random(seed)
    atoms = [
        *"////.-_;:,|&=?*+()[]{}^$<>'\" é²٣",
        "users",
        "list",
        "api",
        "7",
        "12345",
        ".json",
        ".png",
    ]
    atoms += [":cancel", "%2F", ";jsessionid=1", ".php?action=pay", "&do=edit", "alice"]
    urls = [
        rng.choice(["/", "/", ""]) + "".join(rng.choices(atoms, k=rng.randint(1, 7)))
        for _ in range(150)
    ]
    urls = [url for url in urls if ".." not in url and not url.startswith(("?", ";jsessionid"))]
    urls += each("//orders/{}")  # A few badly joined URLs would be left out.
    found = learn(urls)
    assert [
        url for url, template in zip(urls, assign(found, urls), strict=True) if not template
    ] == []
    assert learn(urls[::-1]) == found
    assert len({route.name for route in found}) == len(found)
    assert len({route.template for route in found}) == len(found)
    for route in found:
        assert re.findall(r"\{(.*?)\}", route.template) == [p.name for p in route.parameters]


def test_routes_in_another_language():
    forms = {
        "/lager/artikel/{}/buchen",
        "/lager/lieferung/{}",
        "/lager/lieferung/{}/stornieren",
        "/kasse/rechnung/{}/zahlen",
        "/kasse/rechnung/{}/drucken",
        "/kasse/gutschein/{}",
        "/verwaltung/kunde/{}/sperren",
        "/verwaltung/vertrag/{}/kuendigen",
    }
    found = templates(each(*forms, values=range(1000, 1500)))
    assert {re.sub(r"\{.*?\}", "{}", template) for template in found} == forms


def test_a_few_tenants_are_one_parameter():
    forms = ["/dashboard", "/settings", "/projects/{}", "/users/{}"]
    tenants = ["globex", "initech", "hooli", "vandelay", "soylent"]
    urls = each(*(f"/{tenant}{form}" for tenant in tenants for form in forms))
    assert {template.split("/")[1] for template in templates(urls)} == {"{name}"}


def test_short_numbers_keep_their_extension():
    assert templates(each("/invoices/{}.pdf", values=range(1, 200))) == {
        "/invoices/{invoice_id}.pdf"
    }


def test_by_score_alone():
    urls = each("/shop.order.{}.pay", "/shop.order.{}.view", values=range(300))
    scores = part_scores(table(urls)["url"], ".")
    assert templates(urls, scores=scores, method="tfidf") == {
        "/shop.order.{order_id}.pay",
        "/shop.order.{order_id}.view",
    }
