"""/undo and /redo: take back a session's last turn, with its file changes, and bring it back."""

from activities.opencode.host import Host, SessionConnection
from activities.opencode.host_commands import HostCommandResult
from models.failures import Problem
from models.opencode.tables import Binding, HostCommand
from models.opencode.types import Session, Transcript
from models.text.markdown import code, quote
from models.text.shorten import counted, cut, paragraphs

_LISTED_FILES = 20


async def undo(host: Host, command: HostCommand, binding: Binding) -> HostCommandResult:
    async with host.reach(binding) as link:
        client, session = link.client, await _idle_session(link)
        if (prompt_id := command.message_id) is None:
            if (exchange := await client.last_exchange(session)) is None:
                raise Problem("This session has no turn to undo.")
            prompt_id = await _fix_target(host, command, exchange.prompt.id)
        prompt = await client.message(session.id, prompt_id)
        transcript = await client.transcript(session.id, prompt_id) or Transcript()
        await client.undo_from(session.id, prompt_id)
    return HostCommandResult(
        paragraphs(
            "Undone:",
            quote(cut(prompt.text, 300)),
            _about_files(transcript, binding),
            "/redo brings it back, until you send the next message.",
        )
    )


async def redo(host: Host, _: HostCommand, binding: Binding) -> HostCommandResult:
    async with host.reach(binding) as link:
        if (await _idle_session(link)).undone_from is None:
            raise Problem("Nothing is undone here.")
        await link.client.redo(link.session_id)
    return HostCommandResult("What was undone is back, with its file changes.")


async def _idle_session(link: SessionConnection) -> Session:
    if link.session_id in await link.client.busy_sessions():
        raise Problem("A turn is under way here. Wait for it, or /cancel it first.")
    return await link.client.session(link.session_id)


async def _fix_target(host: Host, command: HostCommand, prompt_id: str) -> str:
    """Stores which prompt to undo, so that a step repeated after a crash does not undo one more turn."""
    async with host.desk.db.transaction() as tx:
        if (current := await tx.lock(HostCommand, command.id)) is None:
            raise Problem("This command is no longer kept.")
        current.message_id = current.message_id or prompt_id
        return current.message_id


def _about_files(transcript: Transcript, binding: Binding) -> str:
    files = sorted({file for step in transcript.steps for file in step.changed_files})
    if files:
        lines = [f"- {code(file.removeprefix(f'{binding.folder}/'))}" for file in files[:_LISTED_FILES]]
        return "\n".join([f"Restored {counted(len(files), 'file')}:", *lines])
    if any(use.has_edited or use.tool == "bash" for use in transcript.tools):
        return (
            "No file was restored. OpenCode tracks changes only in a git repository, "
            "for files that git does not ignore, and with its `snapshot` setting on."
        )
    return "It had changed no files."
