"""What real APIs call their routes: word statistics, counted once for each vendor."""

import gzip
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pipeline.services.routes.values import VERSION, word_set, words_of

FITTED = Path(__file__).parent / "fitted"
LEXICON = "lexicon.json.gz"

VERBS = word_set(
    """abort accept acknowledge activate add apply approve archive assign attach authenticate
    authorize ban block browse buy calculate cancel capture change check checkout claim clear clone
    close compare complete confirm connect convert copy count create deactivate decline del delete
    deploy describe destroy detach disable disconnect dismiss download duplicate edit enable execute
    export favorite fetch finalize find finish flush follow generate get hide import insert install
    invite invoke join leave like list load lock login logout lookup merge migrate modify move mute
    new notify open pause pay ping preview print process publish purge put query read reboot rebuild
    redeem refresh refund register reindex reject reload remove rename render renew reopen reorder
    replace reply resend reset resize resolve restart restore resume retry revoke rollback rotate
    run save scan search send set share ship show shutdown sign signin signup start stop submit
    subscribe suspend sync terminate toggle track transfer trigger unarchive unassign unblock
    undelete unfollow uninstall unlink unlock unmute unpublish unsubscribe update upgrade upload
    validate verify view void vote watch"""
)

# Words that stand where a value could, yet are routes of their own.
KEYWORDS = word_set(
    """me self my current new all list search count create edit latest recent default mine batch
    bulk export import stats summary top popular trending featured lookup query autocomplete"""
)

# Top-level names that frameworks and standards fix.
RESERVED = word_set(
    """wp-admin wp-content wp-includes wp-json wp-login wp-cron xmlrpc .well-known cdn-cgi cgi-bin
    _next _nuxt _astro socket.io"""
)

# Words that people put in the names of things, above all of things they try out.
PLACEHOLDERS = word_set(
    """test testing tests tst foo bar baz qux example sample demo dummy fake mock my some another
    hello world nonexistent nonexisting invalid unknown temp tmp acme sandbox playground staging
    prod dev master main first second abc xyz"""
)


UNSEEN = [0, 0, 0, 0, 0]


def key_of(text: str) -> str:
    """One spelling for `api-keys`, `api_keys` and `apiKeys`."""
    return "".join(words_of(text))


@dataclass(frozen=True, eq=False)
class Lexicon:
    # Vendors that have it: at all, before a parameter, before a word, after a parameter, and
    # before two parameters.
    segments: dict[str, list[int]]
    words: dict[str, list[int]]  # the same, for the words of segments
    pairs: dict[str, int]  # "parent child" -> vendors
    prose: dict[str, int]  # word -> vendors that use it anywhere in their documents
    letters: dict[str, float]  # two letters -> log probability of the second, in route words
    names: dict[str, int]  # common given names and surnames

    def vendors(self, segment: str) -> int:
        return self.segments.get(key_of(segment), UNSEEN)[0]

    def could_be_route(self, text: str) -> bool:
        """Whether `text` is a segment of real APIs, or is made like one: `getUser`, `api-keys`."""
        words = words_of(text)
        if VERSION.fullmatch(text) or text in RESERVED or "".join(words) in self.segments:
            return True
        is_call = len(words) > 1 and words[0] in VERBS and "-" not in text
        return is_call or (len(words) <= 3 and self.is_route_word(text))

    def is_route_word(self, text: str) -> bool:
        words = words_of(text)
        return bool(words) and all(
            word in VERBS or self.words.get(word, (0,))[0] >= 2 for word in words
        )


@cache
def load_lexicon(folder: Path) -> Lexicon:
    return Lexicon(**json.loads(gzip.decompress((folder / LEXICON).read_bytes())))
