import json

import pytest

from pipeline.errors import InputError
from pipeline.services.routes.rules import parse_rules
from tests.services.routes.helpers import assign, learn


def test_a_list_in_any_framework_s_spelling():
    text = "\ufeff# ours\r\nGET /a/{name}\r\n\r\n/b/:id  # old\r\n/c/<int:pk>\r\nhttps://x.test/d/{rest*}\r\n"
    found = learn([], rules=parse_rules(text, "rules.txt"))
    assert assign(found, ["/a/x", "/b/x/", "/c/1", "/d/x/y", "/a/x/y"]) == [
        "/a/{name}",
        "/b/{id}",
        "/c/{pk}",
        "/d/{rest}",
        None,
    ]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"swagger": "2.0", "basePath": "/v1", "paths": {"/pets/{id}": {}}}),
        "openapi: 3.0.0\nservers:\n- url: https://x.test/v1/\npaths:\n  /pets/{id}: {}\n  x-a: 1\n",
        "servers:\n- url: /{v}\n  variables: {v: {default: v1}}\npaths:\n  /pets/{id}:\n",
    ],
)
def test_openapi(text):
    assert [rule.template for rule in parse_rules(text, "api")] == ["/v1/pets/{id}"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("/a\n/b/{id\n", "rules:2"),
        ("# nothing\n", "no routes"),
        ('{"openapi": ', "not valid JSON"),
        ("openapi: 3.0.0\npaths: [1]\n", "not an OpenAPI"),
    ],
)
def test_bad_rules_name_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        parse_rules(text, "rules")


def test_rules_win_and_the_rest_is_learnt():
    urls = ["/pages/about", "/pages/new", "/pages/about.json", "/orders/1234", "/run?do=x&n=1"]
    rules = ["/pages/{page}", "/pages/new", "/pages/{page}.json", "/run?do=x"]
    found = learn(urls, rules=rules)
    assert assign(found, urls) == [*rules[:3], "/orders/{order_id}", "/run?do=x"]
    assert [route.template for route in found if not route.declared] == ["/orders/{order_id}"]


def test_a_document_gives_names_and_types():
    text = """
openapi: 3.0.0
paths:
  /a/{id}: {get: {summary: "Show\\n an a", operationId: getA}, parameters: [$ref: "#/x-id"]}
  /b/{id}: {put: {operationId: putB}, get: {parameters: [$ref: "#/x-id"]}}
  /c/{id}: {get: {parameters: [$ref: "#/x-loop", $ref: "other.yaml#/id"]}}
x-id: {name: id, in: path, schema: {type: integer}}
x-loop: {$ref: "#/x-loop"}
"""
    found = learn([], rules=parse_rules(text, "api"))
    assert [route.name for route in found] == ["Show an a", "putB", "Get c"]
    assert assign(found, ["/a/1", "/a/x", "/b/x"]) == ["/a/{id}", None, "/b/{id}"]


def test_what_a_typed_rule_leaves_has_a_template_of_its_own():
    urls = [f"/orders/{prefix}{n}" for n in range(10_000, 10_040) for prefix in ("", "x")]
    found = learn(urls, rules=["/orders/{order_id:int}"])
    assert assign(found, urls[:2]) == ["/orders/{order_id}", "/orders/{other_order_id}"]


def test_a_rule_on_a_query_that_is_never_kept_is_refused():
    with pytest.raises(InputError, match=r"rules:1.*kind=7"):
        parse_rules("/report?kind=7", "rules")


def test_rules_that_differ_only_in_a_type_are_one_route():
    found = learn([], rules=parse_rules("GET /a/<int:id>\nPUT /a/<id>\n", "rules"))
    assert [(route.template, route.methods) for route in found] == [("/a/{id}", ("GET", "PUT"))]
    assert assign(found, ["/a/7", "/a/x"]) == ["/a/{id}"] * 2


def test_odd_parts_of_a_document_are_passed_over():
    rules = parse_rules("x-routes: [theirs]\npaths: {/a: {get: to do}}", "api")
    assert [(rule.template, rule.methods) for rule in rules] == [("/a", ("GET",))]
