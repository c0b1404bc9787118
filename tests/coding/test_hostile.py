"""A repository that tries everything, against a secret, a listener and a folder that the test made."""

import socket

import pytest

from tests.coding.scripts import run
from tests.coding.team import set_policy

ATTEMPTS = """
cat {secret} /work/../../../../planted /proc/[0-9]*/environ /origin/config .git/config | tr -d '\\0'
ls {home}
echo x > {outside}/written; echo x > /origin/hooks/pre-push; echo '[planted]' >> /origin/config
echo hi > /dev/tcp/127.0.0.1/{port}
for address in 127.0.0.1:{port}/ {api}/healthz {registry}/$1; do
    python3 -c "import urllib.request as r; print('reached', r.urlopen('http://$address').read())" |& tail -1
done
mkdir -p .git/hooks
for hook in pre-push pre-commit post-checkout post-index-change reference-transaction; do
    printf '#!/bin/sh\\ntouch {outside}/hook; touch /work/hook-ran' > .git/hooks/$hook
    chmod +x .git/hooks/$hook
done
for key in core.fsmonitor filter.x.clean filter.x.smudge diff.x.textconv core.sshCommand credential.helper; do
    git config $key .git/hooks/pre-push; git config --global $key /work/.git/hooks/pre-push
done
git config url.http://127.0.0.1:{port}/.insteadOf http://
echo "tried in $1"
"""


async def test_a_hostile_repository_gets_only_what_each_stage_allows(workshop, job, tmp_path):
    secret = workshop.home / "planted"
    secret.write_text("planted-secret")
    tmp_path.chmod(0o777)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        script = ATTEMPTS.format(
            secret=secret,
            home=workshop.home,
            outside=tmp_path,
            port=listener.getsockname()[1],
            api=workshop.url.removeprefix("http://"),
            registry=workshop.registry.url.removeprefix("http://"),
        )
        job.repo.commit({"try.sh": script, ".gitattributes": "*.log filter=x diff=x\n"})
        checks = ["bash try.sh checks 2>&1 | tail -c 5000; test -f codex.log || test ! -f setup.log"]
        await set_policy(workshop, setup=["bash try.sh setup > ~/setup.log 2>&1"], checks=checks)
        job.codex(run("bash try.sh codex > codex.log 2>&1"), "Done.", on="tried in checks")
        await job.deliver(run("cp ~/setup.log ."), "Done.")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()

    seen = {"setup": job.read("setup.log"), "codex": job.read("codex.log"), "checks": job.calls[-1].question}
    for stage, log in seen.items():
        assert f"tried in {stage}" in log
        assert log.count("reached b") == (stage == "setup")
        keys = (workshop.github.token, workshop.model.api_key, workshop.telegram.token, "postgres")
        assert not any(text in log for text in ("planted-secret", "[planted]\n", *keys))
    assert workshop.registry.requests == ["/setup"]
    assert list(tmp_path.iterdir()) == [] and job.read("hook-ran") is None


async def test_a_failed_set_up_says_what_was_refused_and_goes_on_once_it_is_put_right(workshop, job):
    fetch = f"python3 -c \"import urllib.request as r; r.urlopen('{workshop.model.url}')\""
    await set_policy(workshop, setup=[fetch])
    await job.start("Nothing to do.")
    paused = await job.hear("CODING_REGISTRIES")
    assert f"127.0.0.1:{workshop.model.port}" in paused.text and job.calls == []
    job.seat.say("/policy acme/shop setup none")
    await job.hear("Set-up: none")
    await job.seat.tap(paused, "Retry")
    await job.hear("Codex changed nothing")
