"""Runs every check side by side. One that hangs or breaks is a finding, and hides no other."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

from activities.catalog import Catalog
from cli.doctor import bot, conditions, machine, servers, services
from cli.doctor.findings import Finding, Report, Status, failed, ok, warning
from cli.doctor.installation import Installation, open_installation
from infra.environment import FromEnvironment, lines_without_effect
from infra.logs import describe
from infra.settings import Settings
from infra.telegram.settings import TelegramSettings
from models.failures import Problem

Check = Callable[[Installation], AsyncIterator[Finding]]

_SECONDS = 60
_CHECKS: dict[str, Check] = {
    "temporal": servers.temporal,
    "workers": servers.workers,
    "bot": bot.bot,
    "provider": services.providers,
    "github": services.github,
    "sandbox": machine.sandbox_and_codex,
    "ocr": machine.ocr,
    "opencode": machine.opencode,
    "clock": machine.clock,
    "disk": machine.disk,
    "conditions": conditions.open_conditions,
}


async def run_checks() -> Report:
    findings = _settings()
    if findings[0].status is Status.OK:
        findings += [warning("settings", line, "Correct or remove it.") for line in lines_without_effect()]
        async with contextlib.AsyncExitStack() as stack:
            installation = await open_installation(stack, Settings.load(), findings)
            for found in await asyncio.gather(
                *(_run(name, check, installation) for name, check in _CHECKS.items())
            ):
                findings += found
    return Report(ok=all(finding.status is not Status.FAILED for finding in findings), findings=findings)


def _settings() -> list[Finding]:
    faults: list[str] = []
    declared = [kind for feature in Catalog.discover().features for kind in feature.settings]
    kinds: list[type[FromEnvironment]] = [Settings, TelegramSettings, *declared]
    for kind in kinds:
        try:
            kind.load()
        except Problem as problem:
            faults += str(problem).splitlines()
    fix = "Correct it in .env or the environment. The other checks need valid settings."
    return [failed("settings", fault, fix) for fault in dict.fromkeys(faults)] or [ok("settings", "Valid.")]


async def _run(name: str, check: Check, installation: Installation) -> list[Finding]:
    findings: list[Finding] = []
    try:
        async with asyncio.timeout(_SECONDS):
            async for finding in check(installation):
                findings.append(finding)
    except TimeoutError:
        findings.append(
            failed(name, f"No answer in {_SECONDS} s.", "Check this machine's connection and load.")
        )
    except Problem as problem:
        findings.append(failed(name, str(problem), "Put that right, then run `repodesk doctor` again."))
    except Exception as error:
        findings.append(failed(name, f"The check broke: {describe(error)}.", "Please report this as a bug."))
    return findings
