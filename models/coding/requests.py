"""A request for a task, with all that its approval binds."""

from uuid import UUID

from models.coding.detection import Commands
from models.coding.policy import Rules
from models.frozen import Frozen
from models.github.types import Published
from models.telegram.types import Attachment


class Remark(Frozen):
    """A comment on the issue or pull request."""

    author: str
    text: str
    is_requirement: bool  # its author is entitled; anyone else's words are background


class PullBranch(Frozen):
    """An open pull request that the task adds commits to."""

    pull: Published
    branch: str
    base_commit: str


class PassedOn(Frozen):
    """For the card alone: Codex gets the instructions, skills and failed checks of the moment."""

    instructions: int = 0
    private_instructions_withheld: int = 0
    skills: tuple[str, ...] = ()
    remarks_left_out: int = 0
    files_left_out: tuple[str, ...] = ()


class NewTask(Frozen):
    repository_id: UUID
    repo: str
    base_branch: str
    title: str
    body: str
    words: str = ""  # what the person wrote, which goes to Codex and not to GitHub
    quoted: str = ""  # the messages that they replied to or forwarded
    attachments: tuple[Attachment, ...] = ()
    issue: Published | None = None
    onto: PullBranch | None = None
    issue_text: str = ""  # of the issue or pull request
    discussion: tuple[Remark, ...] = ()
    passed_on: PassedOn = PassedOn()
    # For a repository that has no policy yet. A card of an earlier release has only `commands`.
    commands: Commands | None = None
    policy: Rules | None = None
    no_registries: bool = False
    needs_network: bool = False  # which the requester, being no admin, cannot allow
    has_checks: bool = True
    is_trial: bool = False
    reply_to: int | None = None

    @property
    def proposed_rules(self) -> Rules | None:
        if self.commands and not self.policy:
            return Rules(setup=self.commands.setup, checks=self.commands.checks)
        return self.policy
