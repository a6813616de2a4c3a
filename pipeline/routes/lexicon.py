"""What real APIs call their routes: word statistics, counted once for each vendor."""

import gzip
import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from pipeline.routes.values import word_set, words_of

VERBS = word_set(
    """abort accept acknowledge activate add apply approve archive assign attach authenticate
    authorize ban block browse buy calculate cancel capture change check checkout claim clear clone
    close compare complete confirm connect convert copy count create deactivate decline del delete
    deploy describe destroy detach disable disconnect dismiss download duplicate edit enable execute
    export favorite fetch finalize find finish flush follow generate get hide import insert install
    invite invoke join leave like list load lock login logout lookup merge migrate modify move mute
    new notify open pause pay ping preview print process publish purge put query read reboot rebuild
    redeem refresh refund register reindex reject reload remove rename render renew reopen reorder
    replace reply resend reset resize resolve restart restore resume retry revoke rollback rotate run
    save scan search send set share ship show shutdown sign signin signup start stop submit subscribe
    suspend sync terminate toggle track transfer trigger unarchive unassign unblock undelete unfollow
    uninstall unlink unlock unmute unpublish unsubscribe update upgrade upload validate verify view
    void vote watch"""
)

# Words that stand where a value could, yet are routes of their own.
KEYWORDS = word_set(
    """me self my current new all list search count create edit latest recent default mine batch bulk
    export import stats summary top popular trending featured lookup query autocomplete"""
)

# Words that people put in the names of things, above all of things they try out.
PLACEHOLDERS = word_set(
    """test testing tests tst foo bar baz qux example sample demo dummy fake mock my some another
    hello world nonexistent nonexisting invalid unknown temp tmp acme sandbox playground staging prod
    dev master main first second abc xyz"""
)


def key_of(text: str) -> str:
    """One spelling for `api-keys`, `api_keys` and `apiKeys`."""
    return "".join(words_of(text))


@dataclass(frozen=True, eq=False)
class Lexicon:
    # Vendors that have it, and that have it before a parameter, before a word, after a parameter.
    segments: dict[str, list[int]]
    words: dict[str, list[int]]  # the same, for the words of segments
    pairs: dict[str, int]  # "parent child" -> vendors
    prose: dict[str, int]  # word -> vendors that use it anywhere in their documents
    letters: dict[str, float]  # two letters -> log probability of the second, in route words
    names: dict[str, int]  # common given names and surnames

    def is_route_word(self, text: str) -> bool:
        words = words_of(text)
        return bool(words) and all(
            word in VERBS or self.words.get(word, (0,))[0] >= 2 for word in words
        )


def read_packaged(name: str) -> bytes:
    return files("pipeline.routes").joinpath("fitted", name).read_bytes()


@cache
def packaged_lexicon() -> Lexicon:
    return Lexicon(**json.loads(gzip.decompress(read_packaged("lexicon.json.gz"))))
