"""Runs a policy's set-up commands: from the cache where it can, and again when Codex changes a manifest."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from activities.coding import tasks
from activities.coding.attempt import TaskAttempt
from activities.coding.host import CodingHost
from activities.coding.prompts import prompt
from infra.db import coding
from infra.sandbox.egress import PROXY_ENV
from infra.sandbox.folder import WorkFolder
from infra.sandbox.host_settings import AUTHORITY_VARIABLES, authorities, mirror_variables
from infra.sandbox.jobs import DOOR_PORT
from models.coding.manifests import (
    changed_manifests,
    folder_of,
    is_dependency_file,
    manifest_changes,
    only_installs,
    unaffected_commands,
    unfrozen,
)
from models.coding.tables import Voice
from models.text.markdown import block, code
from models.text.shorten import paragraphs

NOT_SET_UP = "not_set_up"  # begins the key of the note about a project whose set-up failed
_OUTPUT_FOR_CODEX = 6000
_FAILED_EARLIER = "That was within the last hour, so I did not try again. /policy test does."
_WITHOUT_SECRETS = (
    "Codex changed a manifest, and set-up then failed. It ran without the policy's secrets, because Codex's "
    "change could read them. If it needs them, an operator can turn on `secrets_for_changes` in the policy."
)
_JAVA_PROXY = " ".join(
    f"-D{name}.proxyHost=127.0.0.1 -D{name}.proxyPort={DOOR_PORT}" for name in ("http", "https")
)
_NETWORK_ENV = PROXY_ENV | {
    "YARN_HTTP_PROXY": PROXY_ENV["HTTP_PROXY"],
    "YARN_HTTPS_PROXY": PROXY_ENV["HTTPS_PROXY"],
    "MAVEN_OPTS": f"{_JAVA_PROXY} -Daether.connector.http.useSystemProperties=true",
    "GRADLE_OPTS": _JAVA_PROXY,
}


class SetUpFailed(Exception):
    """Its text is Markdown."""

    def __init__(self, text: str, allowable: Sequence[str] = ()) -> None:
        super().__init__(text)
        self.allowable = tuple(allowable)  # the refused hosts that an admin can allow


@dataclass(frozen=True)
class _Failure:
    command: str
    why: str
    output: str
    refused: Sequence[str]
    allowable: Sequence[str]

    def report(self, most_output: int = 1200) -> str:
        closed = [host for host in self.refused if host not in self.allowable]
        return paragraphs(
            f"The set-up command {code(self.command)} failed: {self.why}.",
            self.output and block(self.output[-most_output:]),
            f"It was refused {', '.join(map(code, self.allowable))}, which an admin can allow."
            * bool(self.allowable),
            f"It was refused {', '.join(map(code, closed))}. Only the operator can allow that, in "
            "`CODING_REGISTRIES`, which must also list the network of a host at a private address."
            * bool(closed),
        )

    def stop(self) -> SetUpFailed:
        return SetUpFailed(
            f"{self.report()}\n\nAn admin can change the commands and the network with /policy.",
            self.allowable,
        )


async def set_up(
    hold: TaskAttempt, folder: WorkFolder, commit: str, submodules: Mapping[str, str], *, is_default_tip: bool
) -> None:
    """Runs the set-up commands, or restores their result from the cache.

    The folder must hold exactly `commit`. Only a set-up of the default branch is cached for other tasks.
    """
    if not (commands := hold.rules.setup):
        return
    cache = hold.desk.shared(CodingHost).cache(hold.task.repository_id, submodules)
    is_plain = all(map(only_installs, commands))
    key = await _cache_key(hold, folder, commit, submodules, by_manifests=is_plain)
    archives = ["installed", "modules", *["downloads"] * (not is_plain)]
    restored = None if hold.task.is_trial else await cache.restore(folder, key, *archives)
    if restored is None:
        await cache.restore(folder, "", "downloads", "modules")
    else:
        await hold.step("Reused an earlier set-up")
        commands = tuple(command for command in commands if folder_of(command) in restored.failures)
    if restored and not restored.is_retry_due:
        await _report_not_set_up(hold, restored.failures, _FAILED_EARLIER)
    elif commands:
        failures = await _run(hold, folder, commands, hold.secrets.values)
        await _remove_secrets(hold, folder)
        _require_others(hold, failures)
        reports = {folder_of(failure.command): failure.report() for failure in failures}
        await _report_not_set_up(hold, reports)
        if is_default_tip and restored and reports.keys() == restored.failures.keys():
            await cache.save_failures(key, reports)
        elif is_default_tip:
            await cache.save(folder, key, reports)
    await folder.ignore_new_files()


async def install_changed_dependencies(
    hold: TaskAttempt, folder: WorkFolder, commit: str, patch: bytes
) -> None:
    """Runs set-up again after Codex has changed a manifest.

    The folder holds `commit` and a patch that changes manifests. New lock files join the patch.
    An install script in the patch would be Codex's own code with the network, so it gets no secret unasked.
    """
    commands = hold.rules.setup
    if hold.rules.only_changed:
        unaffected = unaffected_commands(commands, changed_manifests(patch))
        commands = tuple(command for command in commands if command not in unaffected)
    secrets = hold.secrets.values if hold.rules.secrets_for_changes else {}
    failures = await _run(hold, folder, [unfrozen(command) for command in commands], secrets)
    if blocked := next((failure for failure in failures if failure.allowable), None):
        raise blocked.stop()
    with_locks = await folder.take_patch_with_lock_files(commit)
    reports = [failure.report(_OUTPUT_FOR_CODEX) for failure in failures]
    if hold.secrets.are_in(with_locks):
        with_locks = patch
        reports.append("It wrote a secret into a lock file, so the lock files were left as they were.")
    await _remove_secrets(hold, folder)
    await folder.ignore_new_files()
    await folder.reset(commit, with_locks)
    async with hold.editing() as (tx, task):
        if failures and hold.secrets.values and not secrets:
            reports.append("It ran without the private registry's credentials, which you cannot change.")
            await tasks.say(hold.desk, tx, task, "without_secrets", _WITHOUT_SECRETS)
        if with_locks != patch:
            await coding.save_patch(tx, task, with_locks)
        if task.manifests != manifest_changes(patch):
            told = prompt("install_failed", failures=paragraphs(*reports)) if reports else prompt("installed")
            await tasks.note(tx, task, f"installed:{task.moves}", Voice.REPODESK, told)
        task.manifests = manifest_changes(with_locks)


async def _run(
    hold: TaskAttempt, folder: WorkFolder, commands: Sequence[str], secrets: Mapping[str, str]
) -> list[_Failure]:
    """Stops at the first failure. Where projects are checked apart, one that fails stops only itself."""
    certificates = authorities()
    trusted = (
        dict.fromkeys(AUTHORITY_VARIABLES, folder.provide("ca.pem", certificates)) if certificates else {}
    )
    own = {line.partition("=")[0] for line in hold.rules.environment}
    failures: dict[str, _Failure] = {}
    for command in commands:
        if "" in failures or (project := folder_of(command) * hold.rules.only_changed) in failures:
            continue
        await hold.step(f"$ {command}")
        egress = hold.desk.shared(CodingHost).egress(hold.rules)
        usual = _NETWORK_ENV | trusted | mirror_variables(egress.registries)
        env = {name: value for name, value in usual.items() if name not in own}
        done = await folder.run_set_up(command, egress.door, env, secrets)
        if done.failure:
            refused = [hold.secrets.masked(host) for host in egress.refused]
            allowable = [host for host in egress.allowable if host in refused]
            failures[project] = _Failure(
                command, done.failure, hold.secrets.masked(done.text), refused, allowable
            )
    return list(failures.values())


async def _remove_secrets(hold: TaskAttempt, folder: WorkFolder) -> None:
    """Deletes the files in the work folder that contain a set-up secret.

    Package managers copy a token into their configuration and logs, where Codex could read it.
    """
    if hold.secrets.values:
        await folder.remove_files_holding(hold.secrets.forms)


def _require_others(hold: TaskAttempt, failures: Sequence[_Failure]) -> None:
    """Raises unless the task can go on with the monorepo's projects that were set up."""
    broken = {folder_of(failure.command) for failure in failures}
    has_others = hold.rules.only_changed and not broken.issuperset(map(folder_of, hold.rules.setup))
    for failure in failures:
        if failure.allowable or not has_others or not folder_of(failure.command):
            raise failure.stop()


async def _report_not_set_up(hold: TaskAttempt, reports: Mapping[str, str], remark: str = "") -> None:
    for name, report in reports.items():
        news = paragraphs(
            f"The task goes on, but {code(name)} is not set up, so its checks may fail.", report
        )
        async with hold.editing() as (tx, task):
            await tasks.say(
                hold.desk, tx, task, f"{NOT_SET_UP}:{name}", paragraphs(news, remark), silent=True
            )
            await tasks.note(tx, task, f"{NOT_SET_UP}:{name}", Voice.REPODESK, news)


async def _cache_key(
    hold: TaskAttempt, folder: WorkFolder, commit: str, submodules: Mapping[str, str], *, by_manifests: bool
) -> str:
    files = await folder.origin.files(commit) if by_manifests else []
    code_state = [(file.path, file.blob) for file in files if is_dependency_file(file.path)] or commit
    rules = hold.rules.model_dump(include={"setup", "tools", "environment", "hosts", "public_network"})
    facts = [rules, sorted(hold.secrets.values), submodules, code_state]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()
