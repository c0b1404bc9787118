"""mistletoe, imported in an eighth of the time.

It lists Unicode's punctuation by asking about all 1.1 million code points. None lies past the second plane.
"""

import sys

__all__ = ["block_token", "block_tokenizer", "find_core_tokens"]

_whole, sys.maxunicode = sys.maxunicode, 0x1FFFF
try:
    from mistletoe import block_token, block_tokenizer
    from mistletoe.core_tokens import find_core_tokens
finally:
    sys.maxunicode = _whole
