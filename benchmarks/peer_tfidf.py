"""What a user would run instead: TF-IDF of a one-document-per-line file, written to disk.

    python benchmarks/peer_tfidf.py sklearn|polars|gensim|bm25s CORPUS OUT_DIR [JSON]

Run it with a Python that has the named peer. `sklearn` and `polars` compute the same scores.
`sklearn` also takes a folder of documents, and TfidfVectorizer's options as JSON.
`selectolax` takes a folder of HTML, and `pandas` a CSV file and the column to group it by. Both
give their texts to scikit-learn.
"""

import json
import sys
from pathlib import Path

TOKEN = r"\b\w\w+\b"


def sklearn(corpus: Path, out: Path, options: str = "{}") -> None:
    def documents():
        if corpus.is_dir():
            yield from (file.read_text("utf-8") for file in sorted(corpus.iterdir()))
        else:
            with corpus.open(encoding="utf-8", newline="\n") as lines:
                yield from lines

    chosen = json.loads(options)
    chosen["ngram_range"] = tuple(chosen.get("ngram_range", (1, 1)))
    fit(documents(), out, **chosen)


def fit(texts, out: Path, **options) -> None:
    from scipy.sparse import save_npz
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(**options)
    save_npz(out / "scores.npz", vectorizer.fit_transform(texts), compressed=False)
    (out / "terms.txt").write_text("\n".join(vectorizer.get_feature_names_out()), "utf-8")


def selectolax(corpus: Path, out: Path) -> None:
    from selectolax.lexbor import LexborHTMLParser

    def visible_text(file):
        page = LexborHTMLParser(file.read_bytes())
        page.strip_tags(["script", "style"])
        return page.text(separator=" ")

    fit(map(visible_text, sorted(corpus.rglob("*.html"))), out)


def pandas(corpus: Path, out: Path, column: str) -> None:
    import pandas as pd

    rows = pd.read_csv(corpus, usecols=[column, "text"], keep_default_na=False)
    fit(rows.groupby(column)["text"].agg(" ".join), out)


def polars(corpus: Path, out: Path) -> None:
    import polars as pl

    lines = pl.scan_csv(
        corpus, separator="\0", quote_char=None, has_header=False, new_columns=["text"]
    )
    documents = lines.select(pl.len()).collect().item()
    terms = pl.col("text").str.to_lowercase().str.extract_all(r"\w\w+").alias("term")
    counts = (
        lines.with_row_index("doc")
        .select("doc", terms)
        .explode("term")
        .drop_nulls()
        .group_by("doc", "term")
        .len("count")
        .collect(engine="streaming")
    )
    idf = ((1 + documents) / (1 + pl.len().over("term"))).log() + 1
    score = pl.col("score")
    (
        counts.with_columns(score=pl.col("count") * idf)
        .with_columns(score / (score * score).sum().over("doc").sqrt())
        .write_parquet(out / "scores.parquet", compression="snappy")
    )


def gensim(corpus: Path, out: Path) -> None:
    import re

    from gensim.corpora import Dictionary, MmCorpus
    from gensim.models import TfidfModel

    def tokens():
        with corpus.open(encoding="utf-8", newline="\n") as lines:
            yield from (re.findall(TOKEN, line.lower()) for line in lines)

    dictionary = Dictionary(tokens(), prune_at=None)
    model = TfidfModel(dictionary=dictionary)
    MmCorpus.serialize(str(out / "scores.mm"), (model[dictionary.doc2bow(doc)] for doc in tokens()))


def bm25s(corpus: Path, out: Path) -> None:
    import bm25s

    index = bm25s.BM25()
    lines = corpus.read_text("utf-8").split("\n")
    index.index(bm25s.tokenize(lines, stopwords=None, show_progress=False), show_progress=False)
    index.save(str(out))


if __name__ == "__main__":
    peer, corpus, out = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    out.mkdir(parents=True, exist_ok=True)
    peers = {each.__name__: each for each in (sklearn, selectolax, pandas, polars, gensim, bm25s)}
    peers[peer](corpus, out, *sys.argv[4:])
