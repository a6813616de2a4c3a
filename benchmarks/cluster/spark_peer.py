"""TF-IDF by Spark MLlib's CountVectorizer and IDF, on a local master.

    python spark_peer.py CORPUS OUT

Each line is a document. OUT/scores holds a vector for each, with an `id` that rises with the
lines, and OUT/vocabulary names the columns. This is what the `spark` preset computes.
"""

import sys
from pathlib import Path

from pyspark.ml.feature import IDF, CountVectorizer, RegexTokenizer
from pyspark.sql import SparkSession, functions


def score(corpus: Path, out: Path) -> None:
    spark = (
        SparkSession.builder.master("local[*]")
        .config("spark.driver.memory", "4g")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.sql.shuffle.partitions", "4")
        .getOrCreate()
    )
    lines = spark.read.text(f"file://{corpus}").withColumn(
        "id", functions.monotonically_increasing_id()
    )
    words = RegexTokenizer(inputCol="value", outputCol="words").transform(lines)
    words = words.filter(functions.size("words") > 0).select("id", "words").cache()
    counter = CountVectorizer(inputCol="words", outputCol="counts", vocabSize=1 << 30).fit(words)
    counts = counter.transform(words).select("id", "counts").cache()
    scores = IDF(inputCol="counts", outputCol="scores").fit(counts).transform(counts)
    scores.select("id", "scores").write.mode("overwrite").parquet(f"file://{out}/scores")
    # `counter.vocabulary` would fetch the terms from the JVM one at a time.
    counter.write().overwrite().save(f"file://{out}/vocabulary")
    spark.stop()


if __name__ == "__main__":
    score(Path(sys.argv[1]).absolute(), Path(sys.argv[2]).absolute())
