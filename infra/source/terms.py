"""Turns code and questions into the same search terms: identifiers split, words stemmed."""

import re
from functools import lru_cache

import Stemmer  # type: ignore[import-not-found]

_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Thai, Lao, kana, Han and Hangul
WORD = re.compile(rf"[^\W{_UNSPACED}]+|[{_UNSPACED}]+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
_SIGNS_TO_SPACES = bytes(code if code > 127 or WORD.match(chr(code)) else 32 for code in range(256))
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_DOER = re.compile(r"(?<=\w{3})(?:(?<=([bdgmnpt]))\1)?[eo]r$")  # a parser parses, a logger logs
_LONGEST_WORD = 80
_STOP_WORDS = frozenset(
    """a about also am an and any are as at be been being but by can could did do does for from had has have
    how i if in into is it its just me my of on onto or our self should so some such than that the their them
    then there these they this those to us via was we were what when where which while who why will with would
    you your""".split()  # noqa: SIM905
)
_ABBREVIATIONS = dict(
    pair.split(":")
    for pair in """addr:address alloc:allocate app:application arg:argument async:asynchronous attr:attribute
    auth:authenticate buf:buffer cb:callback cert:certificate cfg:configure char:character cmd:command
    col:column conf:configure config:configure conn:connect ctx:context db:database del:delete dep:dependency
    dest:destination dict:dictionary dir:directory doc:document elem:element env:environment err:error
    exc:exception exec:execute expr:expression ext:extension fmt:format fn:function func:function
    gen:generate idx:index img:image impl:implement info:information init:initialize len:length lib:library
    max:maximum mem:memory min:minimum msg:message num:number obj:object opt:option param:parameter
    perm:permission pkg:package pos:position prev:previous proc:process prop:property ptr:pointer
    ref:reference repo:repository req:request res:response resp:response src:source stmt:statement str:string
    sync:synchronous tmp:temporary tx:transaction txn:transaction tz:timezone util:utility val:value
    var:variable ws:websocket""".split()  # noqa: SIM905
)

_stemmer = Stemmer.Stemmer("english", 0)


def terms_of(text: str) -> str:
    """Separated by spaces, in the order of the text."""
    runs = text.encode(errors="replace").translate(_SIGNS_TO_SPACES).split()  # far quicker than `WORD`
    return " ".join(filter(None, map(_terms_of_run, runs)))


@lru_cache(maxsize=2**16)
def _terms_of_run(run: bytes) -> str:
    if run.isascii():
        return terms_of_word(run.decode())
    return " ".join(filter(None, map(terms_of_word, WORD.findall(run.decode()))))


def terms_of_word(word: str) -> str:
    """`parseHeaders` gives the whole identifier, and then `parse` and `headers`."""
    if len(word) > _LONGEST_WORD and word.isascii():
        return ""
    if _IS_UNSPACED(word):
        return " ".join(word[start : start + 2] for start in range(max(len(word) - 1, 1)))
    parts = parts_of(word)
    kept = [part for part in parts if part not in _STOP_WORDS and not (part.isdigit() and len(part) != 3)]
    return " ".join(map(stem, ["".join(parts), *kept] if len(parts) > 1 else kept))


def parts_of(word: str) -> list[str]:
    return [part.casefold() for part in (_PART.findall(word) if word.isascii() else word.split("_")) if part]


@lru_cache(maxsize=2**15)
def stem(word: str) -> str:
    full = _ABBREVIATIONS.get(word) or (len(word) > 3 and _ABBREVIATIONS.get(word.removesuffix("s"))) or word
    root: str = _stemmer.stemWord(full)
    return _DOER.sub("", root) if root.endswith("r") else root


def definition_term(name: str, *, is_type: bool = False) -> str:
    """Stands for the definition of exactly this name. No word's term begins with these marks."""
    return ("§" if is_type else "¶") + "".join(WORD.findall(name)).replace("_", "").casefold()
