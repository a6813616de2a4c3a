from random import Random

import pytest

from tests.support.answers import scored
from tests.support.reference import random_text

MARKUP = ["<script>window.ran=1</script>", '"><img/src=x/onerror=window.ran=1>', "{{7*7}}&amp;"]
# The words of a page that are off the screen, broken in the middle, or too small to read.
ILLEGIBLE = """async () => {
  await new Promise(requestAnimationFrame);
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), found = [];
  for (let text; (text = texts.nextNode()); ) {
    if (text.parentNode.closest(".copyable") || !text.parentNode.checkVisibility()) continue;
    for (const word of text.data.matchAll(/\\w+/g)) {
      const range = new Range();
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      const [box, second] = range.getClientRects();
      if (box && (second || box.right > innerWidth || box.height < 11)) found.push(word[0]);
    }
  }
  return found;
}"""


@pytest.fixture
def visit(browser):
    page, problems = browser.new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda asked: asked.is_navigation_request() or problems.append(asked.url))

    def open_report(published):
        page.goto((published.out / "report.html").as_uri())
        return page

    yield open_report
    page.close()
    assert problems == []


def test_markup_stays_text_and_the_filter_works(tmp_path, visit):
    texts = {doc: f"{doc} {doc} word{n} common" for n, doc in enumerate(MARKUP)}
    page = visit(scored(tmp_path, texts, preset="spark")[1])
    assert page.evaluate("window.ran") is None
    assert page.locator("#keywords td:first-child").all_inner_texts() == MARKUP
    assert set(MARKUP) < set(page.locator("#frequent td:first-child").all_inner_texts())
    assert page.locator("dd").all_inner_texts() == ["3", "12", "7", "4", "42.9%"]
    page.fill("input[type=search]", "WORD1")
    assert page.locator("#keywords td:first-child:visible").all_inner_texts() == MARKUP[1:2]


def test_the_plots_show_the_corpus(tmp_path, visit):
    texts = {"empty": "?", "one": "a", "five": "a a a b c", "six": "a a a a a a"}
    page = visit(scored(tmp_path, texts)[1])
    assert page.locator("#lengths title").all_text_contents() == [
        "0 to 0 tokens: 1",
        "1 to 1 tokens: 1",
        "4 to 7 tokens: 2",
    ]
    points = page.locator("#zipf polyline").get_attribute("points").split()
    assert points == ["48.0,18.0", "197.3,188.0", "284.7,188.0"]


def test_one_word_makes_a_page(tmp_path, visit):
    page = visit(scored(tmp_path, {"only": "word"})[1])
    assert page.get_by_text("every term is in every document").is_visible()


def test_it_is_legible_on_a_phone(tmp_path, visit):
    texts = {f"reports/aerodynamics/{n}.txt": f"characteristics n{n} " * 9000 for n in range(3)}
    page = visit(scored(tmp_path, texts | {"other": "magnetohydrodynamic " * 2000})[1])
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate(ILLEGIBLE) == []


def test_the_page_is_bounded_and_fits_a_phone(tmp_path, visit):
    random = Random(8)
    texts = {f"{n}{'x' * 400}": random_text(random, 30) for n in range(3000)}
    published = scored(tmp_path, {"long": "y" * 100_000} | texts)[1]
    assert (published.out / "report.html").stat().st_size < 500_000
    page = visit(published)
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.locator("#keywords tbody tr").count() == 500
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
