"""Compares two texts with git. difflib takes minutes over a long text of short lines."""

import tempfile
from pathlib import Path

from infra.source.git import git


async def unified_diff(name: str, old: str, new: str) -> str:
    """Empty if they are the same."""
    if old == new:
        return ""
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "old"), Path(folder, "new")
        for file, text in zip(files, (old, new), strict=True):
            file.write_text(text and text.removesuffix("\n") + "\n", "utf-8", "replace")
        compared = await git("diff", "--no-index", "--text", *files, check=False)
    _, mark, hunks = compared.text.partition("\n@@")
    return f"--- {name}\n+++ {name}{mark}{hunks}"
