"""OpenCode's permission patterns, and what Always and the plan agent mean for a request."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from models.frozen import Frozen
from models.opencode.types import Permission

PLAN = "plan"  # the agent that must not change files
WRITING_KINDS = ("edit", "bash")


def matches(subject: str, pattern: str) -> bool:
    """OpenCode's wildcards: only `*` and `?`, and "git status *" also matches "git status"."""
    glob = pattern.replace("[", "[[]")
    return fnmatchcase(subject, glob) or fnmatchcase(subject, glob.removesuffix(" *"))


class Allowance(Frozen):
    """What a tap on Always allows: one kind of permission, for one pattern."""

    kind: str
    pattern: str


def allowances_for(request: Permission, *, in_plan: bool) -> tuple[Allowance, ...]:
    """What Always would add. Nothing if it is not offered."""
    if in_plan and request.kind in WRITING_KINDS:
        return ()
    return tuple(Allowance(kind=request.kind, pattern=pattern) for pattern in request.always)


def is_covered(request: Permission, allowed: Sequence[Allowance]) -> bool:
    """Whether the allowances cover every pattern of the request: one for each command of a command line."""
    patterns = [each.pattern for each in allowed if each.kind == request.kind]
    return bool(request.patterns) and all(
        any(matches(subject, pattern) for pattern in patterns) for subject in request.patterns
    )


class Rule(Frozen):
    permission: str
    pattern: str
    action: str


class Agent(Frozen):
    name: str
    model: str | None = None  # if it has one of its own
    is_selectable: bool = True
    rules: tuple[Rule, ...] = ()

    @property
    def edits_without_asking(self) -> bool:
        """Whether its last rule for all files allows edits."""
        rules = [rule for rule in self.rules if matches("edit", rule.permission) and rule.pattern == "*"]
        return bool(rules) and rules[-1].action == "allow"
