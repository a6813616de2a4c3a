"""Race the pipeline against its peers, whole process against whole process, and print a table.

    python -m benchmarks [SECTION...]

Run it on a quiet machine. All the sections take about an hour, and 40 GB of disk.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pipeline
from benchmarks.inputs import HERE, Inputs, run
from benchmarks.measure import BIN, measure, median

LOG_FORMAT = (
    '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
    '"$http_referer" "$http_user_agent" $request_time'
)


class Races:
    """Each public method is a section of the table."""

    def __init__(self, folder, repeats, with_peers):
        self._inputs = Inputs(folder)
        self._out = folder / "out"
        self._repeats = repeats
        self._with_peers = with_peers

    def headline(self):
        for name in ("english.txt", "multilingual.txt"):
            peers = self._peers(name, "sklearn", "polars")
            self._show(name, self._tfidf(name), peers)
            self._show(f"{name} --preset sklearn", self._tfidf(name, "--preset", "sklearn"), peers)

    def small(self):
        self._show("the sample", self._repeat(self._job("TFIDF")))
        peers = self._peers("english1.txt", "sklearn", "polars", repeats=self._repeats)
        warm = self._tfidf("english1.txt")
        self._show("english1.txt", warm, peers)
        for compiled in Path(pipeline.__file__).parent.rglob("*.o"):
            compiled.unlink()
        self._show("english1.txt, first run after install", self._tfidf("english1.txt", repeats=1))

    def shapes(self):
        for name, *peers in (
            ("english100.txt", "sklearn", "polars", "bm25s", "gensim"),
            ("manuals.txt", "sklearn", "polars"),
            ("tweets.txt", "sklearn", "polars"),
            ("books", "sklearn"),
            ("files", "sklearn"),
        ):
            self._show(name, self._tfidf(name), self._peers(name, *peers))
        self._show("english.txt --unit file", self._tfidf("english.txt", "--unit", "file"))

    def formats(self):
        plain = self._tfidf("english.txt")
        for kind in ("csv", "tsv", "jsonl", "parquet", "txt.gz", "txt.zst"):
            self._show_share(f"english.{kind}", self._tfidf(f"english.{kind}"), plain, "plain text")

    def documents(self):
        self._show("html", self._tfidf("html"), self._peers("html", "selectolax"))
        self._show("html10", self._tfidf("html10", repeats=1))
        for name in ("pages.zip", "pdf", "reviews.json", "reviews.xlsx"):
            self._show(name, self._tfidf(name))

    def groups(self):
        for name, repeats in (("reviews.csv", None), ("reviews10.csv", 1)):
            self._show(name, ungrouped := self._tfidf(name, repeats=repeats))
            for key in ("created:month", "shop", "product"):
                cost = self._tfidf(name, "--group-by", key, repeats=repeats)
                self._show_share(f"{name} --group-by {key}", cost, ungrouped, "the ungrouped run")
                if key == "shop" and repeats is None:
                    self._show("The same", cost, self._peers(name, "pandas", options=[key]))

    def options(self):
        plain = self._tfidf("english.txt")
        for options in (
            "--stop-words english --stem english",
            "--strip-accents",
            "--preset bm25",
            "--tf augmented --idf max --norm l2",
            "--min-documents 2 --max-terms 100000",
        ):
            self._show_share(
                options, self._tfidf("english.txt", *options.split()), plain, "plain text"
            )

    def words(self):
        for ours, theirs in (
            (["--ngrams", "1-2"], {"ngram_range": [1, 2]}),
            (["--char-ngrams", "3"], {"ngram_range": [3, 3], "analyzer": "char_wb"}),
            (["--token-pattern", "[a-z]+"], {"token_pattern": "[a-z]+"}),
            (["--tokenizer", "builtins:str.split"], {"token_pattern": r"\S+"}),
        ):
            cost = self._tfidf("english100.txt", "--preset", "sklearn", *ours)
            peers = self._peers("english100.txt", "sklearn", options=[json.dumps(theirs)])
            self._show(f"english100.txt {' '.join(ours)}", cost, peers)

    def scale(self):
        for name in ("english5000.txt", "vocabulary.txt", "million", "ids.jsonl", "sorted.parquet"):
            self._show(name, self._tfidf(name, repeats=1))
        self._show(
            "vocabulary.txt --unit file", self._tfidf("vocabulary.txt", "--unit", "file", repeats=1)
        )

    def services(self):
        log = self._inputs["access.log"]
        drain = [sys.executable, HERE / "peer_drain.py", log]
        peers = {"Drain3": measure(drain)} if self._with_peers else {}
        self._show("Services access.log", self._repeat(self._job("Services", "--logs", log)), peers)
        job = self._job("Services", "--logs", log, "--log-format", LOG_FORMAT)
        self._show("Services access.log --log-format STRING", self._repeat(job))

    def services_scale(self):
        for name in ("access50.log", "hosts.log"):
            job = self._job("Services", "--logs", self._inputs[name])
            self._show(f"Services {name}", self._repeat(job, repeats=1))
        job += ["--rules", self._inputs["rules.txt"]]
        self._show("Services hosts.log --rules", self._repeat(job, repeats=1))

    def reruns(self):
        def three_changes(files, spare):
            files[0].unlink()
            files[1].unlink()  # It is a link to the input that is kept.
            shutil.copy(spare, files[0].with_name("new.txt"))
            shutil.copy(spare, files[1])

        def one_more_day(files, spare):
            shutil.copy(spare, files[0].parent)

        self._rerun("fifty", ["TFIDF", "--unit", "line", "--corpus"], three_changes)
        for month in ("month", "busymonth"):
            self._rerun(month, ["Services", "--logs"], one_more_day)

    def search(self):
        run("search.py", "queries", self._inputs["english100.txt"], self._out / "queries")
        run("search.py", "commands", self._inputs["english.txt"], self._out / "commands")

    def cluster(self):
        runners = [] if self._with_peers else ["embedded", "hadoop"]
        race = [sys.executable, HERE / "cluster" / "race.py", self._inputs["english100.txt"]]
        subprocess.run([HERE.parent / "tests/cluster/with-hadoop", *race, *runners], check=True)

    def _rerun(self, name, job, change):
        folder, spare = self._out.with_name("nightly"), max(self._inputs[name].iterdir())
        command = self._job(*job, folder)
        fresh, reruns = [], []
        for _ in range(self._repeats):
            shutil.rmtree(folder, ignore_errors=True)
            shutil.copytree(self._inputs[name], folder, copy_function=os.link)
            (folder / spare.name).unlink()
            fresh.append(self._repeat(command, repeats=1))
            change(sorted(folder.iterdir()), spare)
            os.sync()
            reruns.append(measure(command))
        self._show_share(
            f"{job[0]} {name}, the next night", median(reruns), median(fresh), "a fresh run"
        )
        self._show(f"{job[0]} {name}, nothing to do", median([measure(command) for _ in range(3)]))
        shutil.rmtree(folder)

    def _job(self, *arguments):
        return [BIN / "luigi", "--module", "pipeline", *arguments, "--out", self._out]

    def _tfidf(self, name, *options, repeats=None):
        return self._repeat(self._job("TFIDF", "--corpus", self._inputs[name], *options), repeats)

    def _peers(self, name, *peers, options=(), repeats=1):
        script = [sys.executable, HERE / "peer_tfidf.py"]
        return {
            peer: self._repeat([*script, peer, self._inputs[name], self._out, *options], repeats)
            for peer in peers * self._with_peers
        }

    def _repeat(self, command, repeats=None):
        costs = []
        for _ in range(repeats or self._repeats):
            shutil.rmtree(self._out, ignore_errors=True)
            os.sync()  # so that no run pays for the one before
            warm(command)
            costs.append(measure(command))
        return median(costs)

    def _show(self, name, cost, peers=None):
        notes = [
            f"{theirs.seconds / cost.seconds:.1f}x {peer} "
            f"({theirs.seconds:.1f} s, {theirs.peak_bytes / 1e6:,.0f} MB)"
            for peer, theirs in (peers or {}).items()
        ]
        print_row(name, cost, ", ".join(notes))

    def _show_share(self, name, cost, base, noun):
        print_row(name, cost, f"{cost.seconds / base.seconds:.2f} of {noun} ({base.seconds:.1f} s)")


def warm(command):
    """Read the input once, so that every runner finds it in the page cache."""
    for path in (word for word in command if isinstance(word, Path) and word.exists()):
        for file in path.iterdir() if path.is_dir() else [path]:
            with file.open("rb") as data:
                while data.read(1 << 22):
                    pass


def print_row(name, cost, note):
    print(f"| {name} | {cost.seconds:.2f} | {cost.peak_bytes / 1e6:,.0f} | {note} |", flush=True)


def main():
    sections = [name for name in vars(Races) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(sections))
    parser.add_argument("--data", type=Path, default=HERE / ".data", help="where inputs are kept")
    parser.add_argument("--repeats", type=int, default=3, help="our figure is the median")
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(sections):
        parser.error(f"no such section: {', '.join(unknown)}")
    races = Races(arguments.data.resolve(), arguments.repeats, not arguments.no_peers)
    print("| Run | Seconds | Peak MB | Against |\n|---|---|---|---|", flush=True)
    for section in arguments.sections or sections:
        getattr(races, section)()


main()
