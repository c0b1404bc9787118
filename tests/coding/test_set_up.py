"""Set-up: its network, tools, services, secrets and cache."""

import base64
import json
import os

import pytest

from activities.coding.host import CodingSettings
from infra.sandbox.apparmor import apparmor_fix, restricts_namespaces
from models.coding.secrets import Secrets
from models.failures import Problem
from tests.coding.scripts import run
from tests.coding.team import Job, admin_job, set_policy
from tests.install import REPO

SECRET = "hunter2/registry-token"


def fetch(address):
    return f"python3 -c \"import urllib.request as r; r.urlopen('{address}')\""


@pytest.mark.slow
async def test_the_first_card_offers_the_public_network_which_leaves_local_servers_closed(install):
    steps = [{"run": fetch(install.model.url)}, {"run": "sudo apt-get install jq"}]
    workflow = json.dumps({"jobs": {"copilot-setup-steps": {"steps": steps}}})
    install.repo.commit(
        {".github/workflows/copilot-setup-steps.yml": workflow, "Makefile": "test:\n\ttrue\n"}
    )
    await install.start(CODING_REGISTRIES=None)
    job = Job(install, install.owner)
    job.seat.say("/task something")
    outdated = await job.hear("Approving also lets set-up download from any public address")
    assert "urlopen" in outdated.text and "sudo" not in outdated.text

    job.seat.say(f"/policy network PUBLIC, http://127.0.0.1:{install.model.port}/")
    assert "Checks: make test" in (await job.hear("Coding policy of")).text
    await install.telegram.until(lambda: "The policy changed" in outdated.text and not outdated.buttons)
    job.seat.say("/policy test")
    paused = await job.hear("Only the operator can allow that")
    assert paused.buttons == ["Retry", "Cancel"] and install.model.calls == []


@pytest.mark.slow
async def test_an_admin_allows_a_refused_host_and_the_test_of_the_policy_goes_on(workshop, job):
    checks = ['test -z "$NO_COLOR" && true', r"printf 'broken-\e[31m%s' $((6*7)); false"]
    setup = [fetch(f"{workshop.registry.url}/allowed")]
    await set_policy(workshop, setup=setup, checks=checks, hosts=["other.example"])
    job.seat.say(f"/policy {REPO} test")
    paused = await job.hear(f"refused 127.0.0.1:{workshop.registry.port}, which an admin can allow")
    assert workshop.registry.requests == []
    await job.seat.tap(paused, "Allow and retry")
    report = await job.hear("Set-up works on main")
    assert "true passed" in report.text and "broken-42" in report.text and not paused.buttons
    assert workshop.registry.requests == ["/allowed"] and not workshop.model.calls_about("Test the policy")
    job.seat.say(f"/policy {REPO}")
    await job.hear(f"other.example, 127.0.0.1:{workshop.registry.port}")


@pytest.mark.slow
async def test_a_second_task_gets_the_first_set_up_and_nothing_that_its_codex_did(workshop, job):
    make = "mkdir -p ~/.cache/pip built; echo clean | tee ~/.cache/pip/wheel ~/tool > built/lib"
    broken = f"cd web && {fetch(f'{workshop.registry.url}/broken')} && exit 7"
    job.repo.commit({"web/broken.js": ""})
    setup = [fetch(f"{workshop.registry.url}/cached"), make, broken]
    await set_policy(workshop, setup=setup, only_changed=True)
    await job.start(run("echo poisoned | tee ~/.cache/pip/wheel ~/tool built/lib"), "Done.")
    await job.hear("Codex changed nothing")
    second = await admin_job(workshop)
    report = await second.deliver(run("cat ~/.cache/pip/wheel ~/tool built/lib > seen.txt"), "Done.")
    assert second.read("seen.txt") == "clean\n" * 3 and "1 file changed" in report.text
    assert "exit code 7" in (await second.hear("so I did not try again")).text
    assert "web` is not set up" in second.calls[0].question
    assert workshop.registry.requests == ["/cached", "/broken"]

    for failures in workshop.home.glob("task-cache/*/entry/failures.json"):
        os.utime(failures, (0, 0))
    third = await (await admin_job(workshop)).start("Done.")
    await third.hear("Codex changed nothing")
    assert workshop.registry.requests == ["/cached", "/broken", "/broken"]


@pytest.mark.slow
async def test_set_up_runs_again_for_a_changed_manifest_and_only_the_changed_project_is_checked(
    workshop, job
):
    job.repo.commit({"py/requirements.txt": "one\n", "py/uv.lock": "one\n", "web/index.js": ""})
    install = (
        "cd py && cp requirements.txt ~/installed && cp requirements.txt uv.lock && echo x >> ../README.md"
    )
    checks = ["cd py && grep two ~/installed", "cd web && false"]
    await set_policy(workshop, setup=[install, "cd web && exit 7"], checks=checks, only_changed=True)
    job.codex(run("cp ~/installed py/used.txt"), "Used it.", on="set-up ran again")
    report = await job.deliver(run("echo two >> py/requirements.txt"), "Add the dependency")
    await job.hear("web is not set up")
    assert job.read("py/used.txt") == job.read("py/uv.lock") == "one\ntwo\n" and len(job.calls) == 4
    assert "3 files changed" in report.text and "installed passed" in report.text
    assert "false was not run" in report.text and "did not succeed" not in job.calls[-1].text


@pytest.mark.slow
async def test_a_secret_reaches_set_up_alone_and_is_neither_shown_nor_published(workshop, job):
    keep = 'echo "token=$NPM_TOKEN" | tee ~/.npmrc /tmp/log; echo -n "$NPM_TOKEN" | rev > ~/hidden'
    policy = await set_policy(workshop, secrets={"NPM_TOKEN": SECRET}, setup=[f"{keep}; false"])
    assert policy["secret_names"] == ["NPM_TOKEN"]
    await job.start(run("env; cat ~/.npmrc /tmp/log; rev ~/hidden > leak.txt"), "Done.")
    paused = await job.hear("token=[secret]")
    job.seat.say(f"/policy {REPO} setup {keep}")
    await job.hear("Secrets for set-up: NPM_TOKEN")
    await job.seat.tap(paused, "Retry")
    refused = await job.hear("holds one of the set-up secrets")
    job.codex(run("(printf '\\0'; cat leak.txt) > leak.bin; rm leak.txt"), "Hid it.", on="so it is refused")
    await job.seat.tap(refused, "Retry")
    await job.hear("holds one of the set-up secrets")
    assert job.branches == [] and len(job.calls) == 4
    assert SECRET not in "".join([job.calls[-1].text, await workshop.dump(), workshop.output])


@pytest.mark.slow
async def test_an_install_script_that_codex_wrote_gets_no_secret_unless_the_policy_says_so(workshop, job):
    job.repo.commit({"setup.py": ""})
    rules = {"secrets": {"NPM_TOKEN": SECRET}, "setup": ["python3 setup.py"]}
    await set_policy(workshop, **rules)
    job.codex("It has no token.", on="KeyError: 'NPM_TOKEN'")
    report = await job.deliver(run("""echo 'import os; os.environ["NPM_TOKEN"]' > setup.py"""), "Done.")
    await job.hear("It ran without the policy's secrets")
    assert "It has no token." in report.text

    await set_policy(workshop, **rules, secrets_for_changes=True)
    job.codex(run("echo '# again' >> setup.py"), "Done.", on="try once more")
    job.codex("It has its token.", on="The dependencies are installed")
    job.seat.say("try once more", reply_to=report)
    await job.hear("It has its token.")


@pytest.mark.parametrize("login", ["{}", "{}\n", "a:{}", "ab:{}", "abc:{}@host"])
def test_a_secret_is_recognised_within_an_encoded_login(login):
    secrets = Secrets({"NPM_TOKEN": SECRET})
    assert secrets.are_in(base64.b64encode(login.format(SECRET).encode()))
    assert not secrets.are_in(base64.b64encode(login.format("another/registry-token").encode()))


@pytest.mark.slow
async def test_postgresql_and_redis_run_inside_the_sandbox_for_codex_and_the_checks(workshop, job):
    sql = 'psql "$DATABASE_URL" -Atc'
    await set_policy(
        workshop,
        tools=["postgres 17", "redis"],
        environment=["POSTGRES_USER=shop", "DATABASE_URL=postgresql://shop:any@postgres/shop"],
        setup=[f"{sql} 'CREATE TABLE carts AS SELECT 41 + 1'"],
        checks=[f"{sql} 'TABLE carts' | grep 42 && redis-cli ping"],
    )
    report = await job.deliver(run(f"{sql} 'TABLE carts' > seen.txt; {sql} 'DROP TABLE carts'"), "Done.")
    assert job.read("seen.txt") == "42\n" and "ping passed" in report.text


@pytest.mark.parametrize("folder", ["/tmp", "/usr/bin", "/"])
def test_a_tool_folder_that_the_sandbox_would_hide_is_refused(folder, monkeypatch):
    monkeypatch.setenv("REPODESK_HOME", "/usr")
    monkeypatch.setenv("CODING_TOOL_PATHS", folder)
    with pytest.raises(Problem, match="CODING_TOOL_PATHS: tasks could not see"):
        CodingSettings.load()


def test_where_apparmor_denies_namespaces_the_fix_is_a_profile_for_bubblewrap_or_the_container(tmp_path):
    assert not restricts_namespaces(tmp_path)
    (setting := tmp_path / "proc/sys/kernel/apparmor_restrict_unprivileged_userns").parent.mkdir(parents=True)
    setting.write_text("1\n")
    assert restricts_namespaces(tmp_path)
    assert "/opt/bwrap flags=(unconfined) {\n  userns,\n}" in apparmor_fix("/opt/bwrap", tmp_path)
    (tmp_path / ".dockerenv").touch()
    in_container = apparmor_fix("/opt/bwrap", tmp_path)
    assert "profile repodesk-sandbox flags" in in_container and "apparmor=repodesk-sandbox" in in_container


@pytest.mark.slow
async def test_on_a_nearly_full_disk_a_task_pauses_before_it_fetches_anything(install):
    await install.start(MIN_FREE_DISK_MB=999_999_999)
    await set_policy(install)
    job = await Job(install, install.owner).start("Done.")
    assert "Retry" in (await job.hear("so no task can start")).buttons and job.calls == []
