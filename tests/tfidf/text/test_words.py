import json
import re
import unicodedata
from collections import Counter
from itertools import repeat
from pathlib import Path
from random import Random

import pyarrow as pa
import pytest

from pipeline.errors import UsageError
from pipeline.tfidf.text.analyser import Analyser
from pipeline.tfidf.text.analysis import Analysis
from pipeline.tfidf.text.languages import stop_words_of
from pipeline.tfidf.text.patterns import find_across, ignores_spaces

CASES = list(
    map(json.loads, Path(__file__).with_name("token-cases.jsonl").read_text().splitlines())
)


def counted(text, **settings):
    counts = Analyser(Analysis(**settings)).count(pa.array([text]))
    return dict(zip(counts.terms.take(counts.numbers).to_pylist(), counts.counts, strict=True))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["why"])
def test_texts_that_other_tools_get_wrong(case):
    terms = counted(case["text"])
    if "counts" in case:
        normalised = {unicodedata.normalize("NFC", t): n for t, n in case["counts"].items()}
        assert terms == normalised
    elif "distinct" in case:
        assert len(terms) == case["distinct"]
    elif "differs_from" in case:
        assert terms.keys() != counted(case["differs_from"]).keys()
    else:
        assert counted(case["found_by"]).keys() <= terms.keys()


@pytest.mark.parametrize(
    ("clause", "word"),
    [
        ("我家的猫喜欢睡觉", "猫"),
        ("我家的猫喜欢睡觉", "喜欢"),
        ("新しいデータベースを作る", "ﾃﾞｰﾀﾍﾞｰｽ"),
        ("彼はPythonで書いた", "python"),
        ("ทุกคนมีสิทธิในการศึกษา", "ศึกษา"),
        ("ฉันเดินในป่าใหญ่", "ป่า"),
        ("ฉันดื่มน้ำเย็น", "น้ำ"),
    ],
)
def test_a_word_is_found_inside_unspaced_text(clause, word):
    assert counted(word)
    assert counted(word).keys() <= counted(clause).keys()


def test_invisible_characters_do_not_spell_a_word():
    assert counted("co\u00adoperate cooperate \u200fשלום\u200f ❤\ufe0f") == {
        "cooperate": 2,
        "שלום": 1,
    }


@pytest.mark.parametrize("seed", range(5))
def test_the_rules_agree_with_regular_expressions(seed):
    random = Random(seed)
    text = "".join(random.choices("abAB_1''’.,- \n\téЖΣς—\u00a0", k=5000))
    words = re.findall(r"\w+(?:['’]\w+)*", text)
    assert counted(text) == Counter(word.casefold().replace("’", "'") for word in words)
    assert counted(text, rule="sklearn") == Counter(re.findall(r"\b\w\w+\b", text.lower()))
    assert counted(text, rule="spaces") == Counter(text.lower().split())


def test_stripping_accents_spares_scripts_whose_marks_spell_the_word():
    text = "Café cafe\u0301 Việt ป่า किताबें が 한국"
    expected = {"cafe": 2, "viet": 1, "ป่า": 1, "किताबें": 1, "が": 1, "한국": 1}
    assert counted(text, strip_accents=True) == expected


def test_stop_words_go_before_stemming():
    english = tuple(stop_words_of("english"))
    terms = counted(
        "Does the fire system keep running? It doesn’t", stop_words=english, stem="english"
    )
    assert terms == {"fire": 1, "system": 1, "keep": 1, "run": 1}


def test_a_tokenizer_sees_the_text_as_written():
    assert counted("'Two Words' one ONE", tokenizer="shlex:split") == {"two words": 1, "one": 2}


def test_a_token_that_is_spelled_like_a_bigram_is_the_same_term():
    assert counted("'a b' a b", tokenizer="shlex.split", ngrams=(1, 2))["a b"] == 2


@pytest.mark.parametrize("path", ["no_such_module:split", "builtins:len", "builtins:str.lower"])
def test_a_broken_tokenizer_is_named(path):
    with pytest.raises(UsageError, match=re.escape(path)):
        counted("text", tokenizer=path)


@pytest.mark.parametrize(
    ("pattern", "is_quick"),
    [
        (r"(?u)\b\w\w+\b", True),
        (r"[a-z]+(?:'[a-z]+)?|\d+", True),
        (r"(?<![a-z])(\S+)\.(?!a)", True),
        (r"\Ba*", True),
        (r"(?a)\S+", False),
        (r"\w+ \w+", False),
        (r"^\w+|\w+$", False),
        (r"\w+(?=\s)", False),
        (r"[^,]+", False),
        (r"a.b", False),
    ],
)
def test_a_token_pattern_finds_what_python_finds(pattern, is_quick):
    text = "".join(Random(0).choices("aabB1'., \n\x1cé\u00a0", k=5000)) + "a"
    assert ignores_spaces(pattern) == is_quick
    expected = Counter(filter(None, re.findall(pattern, text.lower())))
    assert counted(text, rule="sklearn", token_pattern=pattern) == expected


@pytest.mark.parametrize(
    "pattern",
    [
        r"\w+ \w+",
        r"(?=(\w+ \w))",
        r"(?=(a))|ab ",
        r"(?m)^\w+|\w+$",
        r"\A.|.\Z",
        r"(?<=a )b*",
        "[^,]+",
    ],
)
def test_a_pattern_finds_the_same_in_pieces(monkeypatch, pattern):
    monkeypatch.setattr("pipeline.tfidf.text.patterns.REACH", 30)
    monkeypatch.setattr("pipeline.tfidf.text.patterns._MATCHES_AT_ONCE", 3)
    random = Random(0)
    for _ in range(50):
        pieces = [
            "".join(random.choices("ab \n,", [30, 30, 30, 5, 1], k=random.randrange(60)))
            for _ in range(20)
        ]
        found = [term for terms in find_across(re.compile(pattern), pieces) for term in terms]
        assert found == list(filter(None, re.findall(pattern, "".join(pieces))))


def test_a_match_with_no_end_is_refused():
    with pytest.raises(UsageError, match="matches over 16,777,216 characters"):
        list(find_across(re.compile(".+"), repeat("word " * 1_000_000)))
