"""Users' words, made safe for the places where an export puts them."""

import re
from collections.abc import Iterable
from unicodedata import normalize


def identifier(stem: str) -> str:
    """A file's name as the start of C names. Those that begin with `_` are the compiler's."""
    letters = normalize("NFKD", stem).encode("ascii", "ignore").decode()
    name = re.sub(r"\W+", "_", letters).strip("_")
    return name if name[:1].isalpha() else f"model_{name}".rstrip("_")


def distinct(names: Iterable[str]) -> list[str]:
    """A name that an earlier one has taken gains underscores."""
    taken: dict[str, None] = {}
    for name in names:
        while name in taken:
            name += "_"
        taken[name] = None
    return list(taken)


def printable(text: str) -> str:
    """On one line, and without the control characters that XML forbids."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def c_string(text: str) -> str:
    """A literal of the same UTF-8 bytes. Two question marks could begin a trigraph."""
    plain = set(range(32, 127)) - set(b'"\\?')
    return '"' + "".join(chr(b) if b in plain else f"\\{b:03o}" for b in text.encode()) + '"'


def c_comment(text: str) -> str:
    """Text that cannot end a comment, begin another, or join two lines."""
    return re.sub(r"\*(?=/)|/(?=\*)|\?(?=\?)", r"\g<0> ", printable(text).replace("\\", "∖"))
