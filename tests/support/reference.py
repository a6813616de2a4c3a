"""TF-IDF as the manual gives it, one word at a time, and random texts to try it on."""

import math
from collections import Counter

WORDS = [f"w{number}" for number in range(300)] + ["é" * 9, "long" * 9, "long" * 9 + "er", "ж"]


def random_text(random, most_words):
    words = (
        WORDS[int(len(WORDS) * random.random() ** 3) - 4]
        for _ in range(random.randint(1, most_words))
    )
    return " ".join(words)


def ngrams(words, low, high):
    return [
        " ".join(words[start : start + size])
        for size in range(low, high + 1)
        for start in range(len(words) - size + 1)
    ]


def tfidf(
    documents,
    tf="relative",
    idf="plain",
    norm="none",
    log_base="e",
    min_documents=1,
    max_share=1,
    max_terms=None,
):
    """`documents` maps each name to its list of terms."""

    def log(value):
        return math.log(value, math.e if log_base == "e" else int(log_base))

    total = len(documents)
    m = Counter(term for terms in documents.values() for term in set(terms))
    counts = Counter(term for terms in documents.values() for term in terms)
    kept = [term for term in m if m[term] >= min_documents and m[term] / total <= max_share]
    kept = set(sorted(kept, key=lambda term: (-counts[term], term))[:max_terms])
    scores = {}
    for doc, terms in documents.items():
        n = Counter(term for term in terms if term in kept)
        largest_n, largest_m = max(n.values(), default=0), max((m[t] for t in n), default=0)
        weights = {
            term: {
                "binary": 1,
                "raw": n[term],
                "relative": n[term] / len(terms),
                "log": 1 + log(n[term]),
                "augmented": 0.5 + 0.5 * n[term] / largest_n,
            }[tf]
            * {
                "unary": 1,
                "plain": log(total / m[term]),
                "smooth": log((1 + total) / (1 + m[term])) + 1,
                "max": log(largest_m / (1 + m[term])),
                "probabilistic": log((total - m[term]) / m[term]) if total > 2 * m[term] else 0,
            }[idf]
            for term in n
        }
        size = {
            "none": 1,
            "l1": sum(map(abs, weights.values())),
            "l2": math.hypot(*weights.values()),
        }[norm]
        scores |= {(doc, term): weight / (size or 1) for term, weight in weights.items()}
    return scores
