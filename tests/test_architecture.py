import re

from tests.support.jobs import REPOSITORY

PURE = {"routes", "ranking", "scoring", "text", "arrays"}


def test_imports_point_down_the_documented_table():
    manual = (REPOSITORY / "docs" / "architecture.md").read_text()
    folders = re.findall(r"^\| `(\w+)/` \|", manual, re.MULTILINE)
    for file in (REPOSITORY / "pipeline").glob("*/**/*.py"):
        folder, source = file.relative_to(REPOSITORY).parts[1], file.read_text()
        imported = set(re.findall(r"^ *from pipeline\.(\w+)", source, re.MULTILINE))
        assert imported <= {"errors", *folders[folders.index(folder) :]}, file
        if folder in PURE:
            assert imported <= {"errors", *PURE}, file
            assert not re.search(r"^ *(from|import) (luigi|mrjob)", source, re.MULTILINE), file
