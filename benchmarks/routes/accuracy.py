"""Score route detection on the labelled sets, and on generated traffic.

python -m benchmarks.routes.accuracy [SET...] [--fitted DIR] [--method tfidf] [--plain]
"""

import argparse
from pathlib import Path
from statistics import mean

from benchmarks.routes.sets import SETS, as_list, measure, predict, read_set
from benchmarks.routes.traffic import generate
from pipeline.services.routes.judge import load_judge
from pipeline.services.routes.lexicon import FITTED

GENERATED = {"dots": (".", 320, 105_000), "slashes": ("/", 195, 275_000)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help="default: all real sets; also dots and slashes")
    parser.add_argument("--fitted", type=Path, default=FITTED, help="as written by fit --out")
    parser.add_argument("--method", choices=["evidence", "tfidf"], default="evidence")
    parser.add_argument("--plain", action="store_true", help="as a list: no methods or repeats")
    options = parser.parse_args()
    names = options.sets or sorted(file.stem for file in SETS.glob("*.tsv"))
    if not names:
        parser.error(f"there are no labelled sets in {SETS}")

    print(f"{'set':14}accuracy     F1  found   true")
    scores = []
    for name in names:
        requests = (
            generate(*GENERATED[name]) if name in GENERATED else read_set(SETS / f"{name}.tsv")
        )
        given = as_list(requests) if options.plain else requests
        score = measure(requests, predict(given, options.method, load_judge(options.fitted)))
        scores.append(score)
        counts = f"{score.predicted_templates:7}{score.true_templates:7}"
        print(f"{name:14}{score.accuracy:8.3f}{score.f1:7.3f}{counts}")
    print(f"{'mean':14}{mean(s.accuracy for s in scores):8.3f}{mean(s.f1 for s in scores):7.3f}")


if __name__ == "__main__":
    main()
