"""The options of the TFIDF job."""

import csv
import io
import re
from contextlib import suppress

from pipeline.core.arguments import Repeated
from pipeline.core.tasks.options import Choice, Encoding, Flag, Lines, Number, Path, Range, Text
from pipeline.core.tasks.references import Source
from pipeline.inputs.dates import ORDERS
from pipeline.inputs.reading import names_in
from pipeline.tfidf.documents.formats import READ
from pipeline.tfidf.scoring.formulas import LOGS, NORMS
from pipeline.tfidf.scoring.presets import PRESETS
from pipeline.tfidf.text.analysis import LONGEST_CHAR_NGRAM, LONGEST_WORD_NGRAM
from pipeline.tfidf.text.languages import STEM_LANGUAGES, STOP_WORD_LANGUAGES


class _Pattern(Text):
    def convert(self, text: str) -> str:
        try:
            if re.compile(text).groups > 1:
                raise re.error("it has more than one capturing group; write the others as (?:...)")
        except re.error as error:
            raise ValueError(f"a Python regular expression ({error})") from None
        return text


class _Columns(Text):
    may_repeat = True

    def as_text(self, value: object) -> str:
        """Each of a list is one name, but each of a repeated option may be several."""
        if isinstance(value, Repeated):
            return ",".join(value)
        if not isinstance(value, list | tuple):
            return str(value)
        csv.writer(line := io.StringIO()).writerow(value)
        return line.getvalue().removesuffix("\r\n")

    def convert(self, text: str) -> str:
        with suppress(csv.Error):
            if names := names_in(text):
                return self.as_text(names)
        raise ValueError("names of columns, between commas")


class _LanguageOrPath(Path):
    def in_full(self, value: object) -> object:
        return value if str(value).lower() in STOP_WORD_LANGUAGES else super().in_full(value)


class CorpusOptions:
    corpus = Source("A file, folder, quoted glob or hdfs:// path, or -; default: the sample")
    unit = Choice("What a document is in plain text: {}", ("line", "file"))
    format = Choice("{}; default: by each file's extension and first bytes", READ)
    include = Lines("Read only the files that match this glob; may be repeated")
    exclude = Lines("Leave out the files that match this glob; may be repeated")
    encoding = Encoding("Default utf-8")
    text_column = _Columns("In a table, such as title,article.body; default text")
    id_column = Text("In a table, or none; default id, _id, doc_id or docid, if there is one")
    keep_columns = _Columns("Columns to copy into documents/")
    group_by = _Columns("Make one document of rows with the same values: product,created:month")
    date_order = Choice("{}, for dates such as 01/02/2027 in --group-by", ORDERS)
    quotes = Flag("false reads the quotes in CSV and TSV as text")
    on_bad_record = Choice("stop (default), or skip and list in rejects.jsonl", ("stop", "skip"))
    preset = Choice("{}; default classic", PRESETS)
    tf = Choice("{}", ("binary", "raw", "relative", "log", "augmented"))
    idf = Choice("{}", ("unary", "plain", "smooth", "max", "probabilistic"))
    norm = Choice("{}", NORMS)
    log_base = Choice("{}", LOGS)
    bm25_k1 = Number("Default 1.5", 0.0, 1000)
    bm25_b = Number("Default 0.75", 0.0, 1)
    token_pattern = _Pattern("A Python regex for a word, in place of the preset's rule")
    tokenizer = Text("module:function, from a text to its words")
    ngrams = Range("Word n-grams, such as 1-2", LONGEST_WORD_NGRAM)
    char_ngrams = Range("Character n-grams within words, such as 3-5", LONGEST_CHAR_NGRAM)
    strip_accents = Flag("Read café as cafe")
    stop_words = _LanguageOrPath("A language, such as english, or a file of words")
    stem = Choice("A language, such as english", STEM_LANGUAGES)
    min_documents = Number("Drop terms that fewer documents have", 0)
    max_share = Number("Drop terms that more than this share of the documents have", 0.0, 1)
    max_terms = Number("Keep only this many terms: those with the highest counts", 1)
