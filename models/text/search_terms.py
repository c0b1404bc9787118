"""How text becomes searchable: English words by their stems, unspaced scripts by each pair of characters."""

import re
import unicodedata

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import TSVECTOR

LANGUAGE = "english"
# Thai and Lao, Myanmar, Khmer, kana, Han and Hangul. Python and PostgreSQL both read these escapes.
_UNSPACED = (
    r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f]"
)
# PostgreSQL would keep `shop/cart.py` as one word, which a search for `cart` does not find.
_PUNCTUATION = (
    r"[\u0021-\u002f\u003a-\u0040\u005b-\u0060\u007b-\u00bf\u2000-\u206f\u3000-\u3004\u3008-\u303f]"
)
_INDEXED_CHARACTERS = 50_000
_MOST_TERMS = 24


def words_column() -> sa.Column[str]:
    """The full-text search column. PostgreSQL generates it from `text`, and it is never loaded."""
    text = f"normalize(left(text, {_INDEXED_CHARACTERS}), NFKC)"
    text = f"regexp_replace({text}, '{_PUNCTUATION}', ' ', 'g')"
    text = rf"regexp_replace({text}, '({_UNSPACED}+)', ' \1 ', 'g')"
    text = rf"regexp_replace({text}, '({_UNSPACED})', '\1 \1', 'g')"  # ABC becomes A AB BC C
    return sa.Column("words", TSVECTOR, sa.Computed(f"to_tsvector('{LANGUAGE}', {text})", persisted=True))


def terms_of(query: str) -> list[str]:
    """The query's words as operands of `to_tsquery`. None of them can hold an operator."""
    terms = []
    plain = re.sub(rf"{_PUNCTUATION}|[\x00-\x1f]", " ", unicodedata.normalize("NFKC", query))
    for word in re.sub(f"{_UNSPACED}+", r" \g<0> ", plain).split():
        if not re.match(_UNSPACED, word):
            terms.append(f"'{word[:100]}'")
        elif len(word) == 1:
            terms.append(f"'{word}':*")
        else:
            terms += [f"'{word[start : start + 2]}'" for start in range(len(word) - 1)]
    return list(dict.fromkeys(terms))[:_MOST_TERMS]
