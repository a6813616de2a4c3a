"""The benchmarks' inputs, each made on first use. The real text needs Debian's `apt-get`."""

import csv
import json
import shutil
import subprocess
import sys
import tempfile
import textwrap
import zipfile
from concurrent.futures import ProcessPoolExecutor
from itertools import islice, product
from pathlib import Path
from random import Random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

HERE = Path(__file__).parent
LANGUAGES = ["ru", "ja", "zh-cn", "el", "de", "ko", "hi", "vi", "km"]
MULTILINGUAL = ["debian-handbook", *(f"libreoffice-help-{language}" for language in LANGUAGES)]
HTML = ["python3.11-doc", "postgresql-doc-15", "debian-handbook"]
REFERENCES = ["de", "en", "es", "fr", "id", "it", "ja", "pt", "zh-cn", "zh-tw"]
OTHER_ENGLISH = ["postgresql-doc-15", "openjdk-17-doc", "git-doc", "dict-jargon", "dict-devil"]


class Inputs:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def __getitem__(self, name):
        """The file or folder of this name. `make_NAME` writes it, given the path."""
        path = self.folder / name
        if not path.exists():
            draft = path.with_name(f"draft-{name}")
            shutil.rmtree(draft, ignore_errors=True)
            getattr(self, f"make_{name.partition('.')[0]}")(draft)
            draft.rename(path)
        return path

    def lines(self, name):
        with self[name].open(encoding="utf-8", newline="\n") as lines:
            yield from lines

    def make_english(self, path):
        if path.suffix == ".txt":
            run("make_corpus.py", path, "--times", 5)
        elif path.suffix in (".gz", ".zst"):
            with self["english.txt"].open("rb") as plain, pa.output_stream(path) as packed:
                shutil.copyfileobj(plain, packed)
        else:
            write_table(path, (line.rstrip("\n") for line in self.lines("english.txt")))

    def make_english100(self, path):
        run("make_corpus.py", path)

    def make_english1(self, path):
        path.write_text("".join(islice(self.lines("english100.txt"), 0, None, 70)), "utf-8")

    def make_english5000(self, path):
        run("make_corpus.py", path, "--times", 50)

    def make_multilingual(self, path):
        run("make_corpus.py", path, "--times", 6, "--packages", *MULTILINGUAL)

    def make_manuals(self, path):
        run("make_corpus.py", path, "--packages", *OTHER_ENGLISH)

    def make_tweets(self, path):
        with path.open("w", encoding="utf-8") as out:
            for line in self.lines("english100.txt"):
                out.writelines(f"{tweet}\n" for tweet in textwrap.wrap(line, 100))

    def make_books(self, path):
        write_files(path, self.lines("english100.txt"), lines_each=500)

    def make_files(self, path):
        write_files(path, islice(self.lines("english.txt"), 100_000), lines_each=1)

    def make_html(self, path):
        """The pages of three manuals, each built by another tool."""
        self._unpack(HTML, "*.html", path)

    def _unpack(self, packages, pattern, path):
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            subprocess.run(["apt-get", "download", "-qq", *packages], cwd=folder, check=True)
            for package in sorted(Path(folder).glob("*.deb")):
                subprocess.run(["dpkg", "-x", package, f"{folder}/files"], check=True)
            path.mkdir()
            pages = (page for page in Path(folder).rglob(pattern) if not page.is_symlink())
            for number, page in enumerate(sorted(pages)):
                page.rename(path / f"{number:06}{page.suffix}")

    def make_pages(self, path):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for page in sorted(self["html"].iterdir()):
                archive.write(page, page.name)

    def make_pdf(self, path):
        """The Debian Reference, in ten languages."""
        self._unpack([f"debian-reference-{code}" for code in REFERENCES], "*.pdf", path)

    def make_html10(self, path):
        path.mkdir()
        for copy, page in product(range(10), self["html"].iterdir()):
            (path / f"{copy}-{page.name}").hardlink_to(page)

    def make_reviews(self, path, times=2):
        """Short texts. Each is in one of 12 months, 1,000 shops and 100,000 products, at random."""
        if path.suffix != ".csv":  # apart, or its memory would count as the next command's
            with ProcessPoolExecutor(1) as pool:
                pool.submit(convert_table, self["reviews.csv"], path).result()
            return
        random = Random(0)
        with path.open("w", encoding="utf-8", newline="") as out:
            writer = csv.writer(out)
            writer.writerow(["created", "shop", "product", "text"])
            for line in (line for _ in range(times) for line in self.lines("english100.txt")):
                for start in range(0, len(line), 400):
                    keys = (random.randint(1, most) for most in (12, 1000, 100_000))
                    month, *others = keys
                    writer.writerow([f"2027-{month:02}-15", *others, line[start : start + 400]])

    def make_reviews10(self, path):
        self.make_reviews(path, times=20)

    def make_million(self, path):
        write_files(path, (f"file {number} of a million\n" for number in range(10**6)), 1)

    def make_ids(self, path):
        """A million short texts, each with an id of 430 bytes."""
        with path.open("w") as out:
            for number in range(10**6):
                text = f"text {number % 9999} of {number % 77}"
                out.write(json.dumps({"id": f"{number:07}" * 61 + "end", "text": text}) + "\n")

    def make_sorted(self, path):
        """One row group, of which most is in the last rows."""
        texts = sorted(self.lines("english.txt"), key=len)
        pq.write_table(pa.table({"text": texts}), path)

    def make_rules(self, path):
        path.write_text("".join(f"/area{number}/{{id}}/things\n" for number in range(1000)))

    def make_fifty(self, path):
        write_files(path, [*self.lines("english.txt")] * 2, lines_each=15_000)

    def make_vocabulary(self, path):
        """30 million distinct terms, a hundred to a line, among a hundred common ones."""
        random = np.random.default_rng(0)
        with path.open("w") as out:
            for first in range(0, 30_000_000, 100):
                words = zip(range(first, first + 100), random.zipf(1.3, 100) % 9999, strict=True)
                out.write(" ".join(f"t{rare * 7919:x} w{common}" for rare, common in words) + "\n")

    def make_access(self, path):
        run("access_log.py", path, "--lines", 5_000_000, "--urls", 1_000_000)

    def make_access50(self, path):
        run("access_log.py", path, "--lines", 50_000_000, "--urls", 10_000_000)

    def make_month(self, path):
        """Thirty-one days of one application's log."""
        write_files(path, self.lines("access.log"), lines_each=5_000_000 // 31 + 1)

    def make_busymonth(self, path):
        """The same URLs, at a million requests a day."""
        lines = (line for _ in range(7) for line in self.lines("access.log"))
        write_files(path, islice(lines, 31_000_000), lines_each=1_000_000)

    def make_hosts(self, path):
        with path.open("w") as out:
            lines = enumerate(islice(self.lines("access.log"), 100_000))
            out.writelines(f"h{number % 2000}.example:443 {line}" for number, line in lines)


def run(script, *arguments):
    subprocess.run([sys.executable, HERE / script, *map(str, arguments)], check=True)


def write_files(folder, lines, lines_each):
    folder.mkdir()
    lines = iter(lines)
    for number, text in enumerate(iter(lambda: "".join(islice(lines, lines_each)), "")):
        (folder / f"{number:06}.txt").write_text(text, "utf-8")


def convert_table(source, path):
    import pandas as pd

    rows = pd.read_csv(source, keep_default_na=False)
    if path.suffix == ".json":
        return rows.to_json(path, orient="records", indent=1)
    printable = rows[:200_000].replace(r"[\x00-\x1f]|^=", " ", regex=True)
    return printable.to_excel(path, index=False)


def write_table(path, texts):
    records = ({"id": f"doc-{number}", "text": text} for number, text in enumerate(texts))
    if path.suffix == ".parquet":
        return pq.write_table(pa.Table.from_pylist(list(records)), path)
    with path.open("w", encoding="utf-8", newline="") as out:
        if path.suffix == ".jsonl":
            return out.writelines(json.dumps(record) + "\n" for record in records)
        writer = csv.DictWriter(
            out, ["id", "text"], delimiter="\t" if path.suffix == ".tsv" else ","
        )
        writer.writeheader()
        return writer.writerows(records)
