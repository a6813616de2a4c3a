"""Trees of files, and other parameters that span segments."""

from collections import Counter

from pipeline.services.routes.shapes import VALUE, Shape, is_asset
from pipeline.services.routes.tree import Node
from pipeline.services.routes.values import PAGES, kind_of, word_set

# Folders that are known to hold files, so that one file is proof enough.
_FOLDERS = word_set(
    """static assets asset public dist build bundles css js javascripts scripts stylesheets styles
    img images icons fonts media uploads files file f downloads contents raw vendor lib node_modules
    _next _nuxt _astro wp-content wp-includes themes webjars content"""
)
# In code browsers these are followed by a revision, and only then by a path.
_BROWSERS = word_set("src blob tree blame")
_PATH_WORDS = word_set("refs ref contents path paths wiki docs keys objects folders")
_WRITES = 0b11110


def holds_file_tree(node: Node) -> bool:
    """Whether all that lies below `node` is files and their folders."""
    if not node.parent or not any(shape.suffix for shape in node.shapes):
        return False
    below = [shape for shape in node.shapes if len(shape.parts) > node.depth]
    if not any(map(is_asset, below)):
        return False
    files = [shape for shape in below if is_asset(shape) or shape.suffix in PAGES]
    if any(shape.parts[node.depth][0] != "/" for shape in below) or _are_records(files):
        return False
    folders = {shape.parts[:depth] for shape in files for depth in range(len(shape.parts))}
    taken = set(files)
    others = [
        shape
        for shape in below
        if shape not in taken and not shape.slashes and shape.parts not in folders
    ]
    word = node.part[1].lower()
    if word in _FOLDERS or (node.is_dynamic and node.parent.part[1].lower() in _BROWSERS):
        # `/files/123` and `/files/123/copy` are an API, whatever files lie beside them.
        records = [shape for shape in others if shape.parts[node.depth][1] == VALUE]
        return _urls(files) >= 0.5 * _urls(others) and len(records) < 2
    if word in _BROWSERS or any(shape.methods & _WRITES for shape in others):
        return False
    assets = list(filter(is_asset, files))
    return (
        len({shape.texts[0][-1] for shape in assets}) >= 4
        and _urls(assets) >= max(0.4 * _urls(below), 2 * _urls(others))
        and not _funnelled(assets, node.depth)
    )


def _urls(shapes: list[Shape]) -> int:
    return sum(len(shape.texts) for shape in shapes)


def _are_records(files: list[Shape]) -> bool:
    """`123.pdf`, or `avatar.png` under many names: routes that happen to end like files."""
    if len({(len(shape.parts), shape.suffix) for shape in files}) == 1 and all(
        all(kind_of(texts[-1]) in ("integer", "uuid") for texts in shape.texts) for shape in files
    ):
        return True
    names = {texts[-1] for shape in files for texts in shape.texts}
    return len(names) <= 3 and _urls(files) >= 3 * len(names)


def _funnelled(files: list[Shape], depth: int) -> bool:
    """Whether the files all pass through one later word, where their tree really begins."""
    passages = Counter(
        (place, text)
        for shape in files
        for place, (_, text) in enumerate(shape.parts[depth:-1])
        if text != VALUE
    )
    return max(passages.values(), default=0) >= 0.85 * len(files)


def spans_segments(node: Node) -> bool:
    """Whether a judged parameter, with those right after it, is really one path of any depth."""
    ends, urls, step = 0, 0, node
    while True:
        ending = step.ending()
        named = [s for s in ending if kind_of(s.texts[0][-1]) not in ("integer", "date", "uuid")]
        ends += 2 * len(named) > len(ending)
        urls += _urls(ending)
        deeper = [child for child in step.children if child.is_dynamic and child.part[0] == "/"]
        if not deeper:
            break
        step = deeper[0]
    numbered = any(shape.parts[node.depth - 1][1] == VALUE for shape in node.shapes)
    if node.parent and node.parent.part[1].lower() in _PATH_WORDS:
        return ends >= 2 and urls >= 0.8 * _urls(node.shapes)
    return ends >= 3 + numbered and urls >= 0.8 * _urls(node.shapes) and node.depth > 1
