"""The stop lists. The samples here are model-written."""

import json

import pyarrow as pa
import pytest
import stopwords

import pipeline
from pipeline.core.keys import digest
from pipeline.tfidf.text.analyser import Analyser
from pipeline.tfidf.text.analysis import Analysis
from pipeline.tfidf.text.languages import STOP_WORD_LANGUAGES, stop_words_of
from tests.support.jobs import score, shared

# Words that must go, and words that must stay. Many of the latter are on other people's lists.
SAMPLES = {
    "arabic": ("في من إلى على أن التي", "عمل يوم قوة قال أم"),
    "armenian": ("և է որ մեջ այս", "աշխատանք ժամանակ տուն"),
    "basque": ("eta da ez bat du", "lana denbora etxea"),
    "brazilian": ("de que não é também", "trabalho tempo estado"),
    "bulgarian": ("и на да се за от", "работа време живот година екип"),
    "catalan": ("de la i que amb l'altre", "treball temps estat cap sou"),
    "chinese": ("的 了 是 在 我们", "工作 时间 人 好 小"),
    "czech": ("a se na že který", "práce čas článek strana zprávy"),
    "danish": ("og i at det er", "arbejde tid år"),
    "dutch": ("de het een van en", "werk tijd wezen"),
    "english": ("the of and isn't", "work time system fire"),
    "finnish": ("ja on ei että hän", "työ aika vuosi hyvä"),
    "french": ("de un une les à qu'il c’est", "travail été avions aura or sommes"),
    "galician": ("de que unha non e", "traballo tempo estado"),
    "german": ("der die und daß dass für", "Arbeit Zeit Würde Weg"),
    "greek": ("και το της ΤΗΣ να από", "εργασία χρόνος δικαίωμα"),
    "hindi": ("के में है और का", "काम समय वर्ग"),
    "hungarian": ("a az és hogy ő előtt", "munka idő cikk nagy új"),
    "indonesian": ("yang dan di untuk semua", "kerja waktu kecil"),
    "irish": ("agus an na ar tá", "obair am fiche"),
    "italian": ("di che il è l'ha dell'una", "lavoro tempo stato faccia"),
    "japanese": ("これ です の を から", "仕事 時間 人"),
    "korean": ("그리고 및 또는 그 모든", "일 시간 사람 년"),
    "kurdish": ("و لە بە کە بۆ", "کار کات کرد"),
    "latin": ("et in est non cum", "labor tempus res"),
    "latvian": ("un ir ar par kas", "darbs laiks valsts"),
    "lithuanian": ("ir kad į iš yra", "darbas laikas metai"),
    "marathi": ("आणि आहे व या नाही", "काम वेळ माहिती पाटील"),
    "norwegian": ("og i det er ikke", "arbeid tid år"),
    "persian": ("و در به که این می\u200cشود", "کار زمان مردم حق نام"),
    "polish": ("i w z na się że", "praca czas kierunku"),
    "portuguese": ("de que não é um", "trabalho tempo estado"),
    "romanian": ("și şi de în la o", "muncă timp vreme acord zi"),
    "russian": ("и в не на это её", "работа время человек жизнь"),
    "slovak": ("a v sa na že", "práca čas nový"),
    "slovenian": ("in je da se na", "delo čas leto april"),
    "spanish": ("de que un la y el", "trabajo tiempo empleo estado sentido"),
    "swedish": ("och att det är som", "arbete tid dag"),
    "thai": ("และ ที่ ใน ไม่ จะ", "งาน เวลา วัน ผล"),
    "turkish": ("ve bir bu İÇİN NASIL nasıl", "iş zaman yüz"),
    "ukrainian": ("і в на не що він", "робота час людина"),
    "urdu": ("کے میں ہے اور سے", "کام وقت لوگ ہوا"),
}
# For each language of the declaration: its code, a word in it, and the least share that must go.
DECLARATION = {
    "arabic": ("arb", "الحق", 0.25),
    "chinese": ("cmn_hans", "权利", 0.15),
    "english": ("eng", "right", 0.45),
    "french": ("fra", "droit", 0.45),
    "german": ("deu_1996", "würde", 0.45),
    "greek": ("ell_monotonic", "δικαίωμα", 0.45),
    "hindi": ("hin", "अधिकार", 0.4),
    "japanese": ("jpn", "権利", 0.03),
    "korean": ("kor", "권리를", 0.15),
    "russian": ("rus", "человек", 0.3),
    "thai": ("tha", "สิท", 0.05),
    "turkish": ("tur", "insan", 0.2),
}


def counted(text, language=None):
    analysis = Analysis(
        stop_words=tuple(stop_words_of(language) if language else ()), elisions=True
    )
    counts = Analyser(analysis).count(pa.array([text]))
    return dict(zip(counts.terms.take(counts.numbers).to_pylist(), counts.counts, strict=True))


@pytest.mark.parametrize("language", STOP_WORD_LANGUAGES)
def test_function_words_go_and_content_words_stay(language):
    function_words, content_words = SAMPLES[language]
    assert counted(f"{function_words} {content_words}", language) == counted(content_words)


@pytest.mark.parametrize("language", DECLARATION)
def test_the_declaration_of_human_rights(language):
    code, word, share = DECLARATION[language]
    records = map(json.loads, shared("text/udhr.jsonl").read_text("utf-8").splitlines())
    text = "\n".join(record["text"] for record in records if record["lang"] == code)
    every, kept = counted(text), counted(text, language)
    assert kept[word] >= every[word]
    assert share < 1 - sum(kept.values()) / sum(every.values()) < 0.6


def test_english_is_the_librarys_list():
    assert set(stop_words_of("english")) == set(stopwords.get_stopwords("english")) - {""}


def test_no_list_changes_unread():
    """If a library's release fails this, read what changed, and put it in the changelog."""
    assert digest(*map(stop_words_of, STOP_WORD_LANGUAGES)) == "ae75e58a8d066940"


@pytest.mark.parametrize("preset", ["classic", "sklearn", "spark"])
def test_elisions_leave_their_word_in_the_corpus_and_in_a_query(tmp_path, preset):
    (tmp_path / "a.txt").write_text("L'eau qu’il boit jusqu'à l’été\nUne recette de pain", "utf-8")
    result = score(tmp_path / "a.txt", tmp_path / "out", preset=preset, stop_words="French")
    assert {term for _, term in result.counts} == {"eau", "boit", "été", "recette", "pain"}
    assert [doc for doc, _ in pipeline.load(tmp_path / "out").search("d'eau")] == ["a.txt:1"]


def test_a_file_may_have_elisions(tmp_path):
    (tmp_path / "a.txt").write_text("l'eau d'abord d'or aujourd'hui", "utf-8")
    (tmp_path / "stop").write_text("L’ d' d'abord ' (\\' ’", "utf-8")
    result = score(tmp_path / "a.txt", tmp_path / "out", stop_words=tmp_path / "stop")
    assert {term for _, term in result.counts} == {"eau", "or", "aujourd'hui"}
