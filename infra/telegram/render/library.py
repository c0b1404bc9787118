"""The parts of mistletoe that the renderer uses. They are undocumented, so its version is capped."""

from mistletoe import block_token, block_tokenizer
from mistletoe.core_tokens import find_core_tokens

__all__ = ["block_token", "block_tokenizer", "find_core_tokens"]
