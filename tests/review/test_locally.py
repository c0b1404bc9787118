"""`repodesk review` in a checkout, with nothing set but a model."""

import json
import subprocess
import tempfile
from pathlib import Path

import pytest

from demo.model import ModelStandIn
from tests.install import Process, clean_environment
from tests.review.pulls import BASE, FAULTY, Script, claim


def git(folder, *arguments):
    identity = ("-c", "user.name=member", "-c", "user.email=member@example.com")
    return subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True).stdout


async def review(folder, model, *arguments, **changed):
    settings = {
        "OPENAI_API_KEY": model.api_key,
        "OPENAI_BASE_URL": model.base_url,
        "OPENAI_MODEL": model.model,
    }
    environment = clean_environment() | settings | changed
    with tempfile.TemporaryDirectory() as outputs:
        process = Process(["review", *arguments], environment, Path(outputs), "review", cwd=folder)
        await (await process.start()).ended()
        return process.code, process.stdout, process.output.removeprefix(process.stdout)


@pytest.mark.slow
async def test_a_checkout_is_reviewed_as_text_or_json_and_left_as_it_was(tmp_path, ocr):
    async with ModelStandIn() as model:
        script = Script(model, claim(path="cart é.py"), claim("eval(x)", "Invented", path="cart é.py"))
        git(tmp_path, "init", "--initial-branch=main")
        for text, message in ((BASE, "Begin"), (FAULTY, script.title)):
            (tmp_path / "cart é.py").write_text(text)
            git(tmp_path, "add", ".")
            git(tmp_path, "commit", "--message", message)
            git(tmp_path, "switch", "--force-create", "topic")

        code, printed, noted = await review(tmp_path, model)
        assert code == 0, noted
        assert "cart é.py:51: high: Divides by zero" in printed and "Invented" not in printed

        _, printed, _ = await review(tmp_path, model, " HEAD~1...HEAD", "--format", "JSON")
        assert [finding["place"]["start_line"] for finding in json.loads(printed)["findings"]] == [51]

        code, printed, noted = await review(tmp_path, model, "mian..HEAD")
        assert (code, printed) == (1, "") and "no commit called mian" in noted

        code, _, noted = await review(tmp_path, model, OPENAI_BASE_URL=f"{model.url}/chat-only")
        assert code == 1 and "needs the Responses API" in noted
        assert git(tmp_path, "status", "--porcelain") == b""
