"""What is reviewed, in which parts and by which rules. Each file is in a part or accounted for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from infra.review.changes import read_lines
from infra.review.ocr import Ocr, Preview, RuleGroup
from infra.sandbox.origin import Origin
from models.review.diff import FileDiff
from models.review.findings import Coverage, LeftOut
from models.review.policy import ReviewRules
from models.text.path_patterns import matches_any
from models.text.shorten import cut

PART_CHARACTERS = 60_000
_RULE_FILES = ("AGENTS.md", "REVIEW.md")
_LONGEST_RULE_FILE = 12_000
_MOST_RULE_FILES = 20
_REASONS = {
    "binary": "binary",
    "unsupported_ext": "not a kind of file that Open Code Review covers",
    "user_exclude": "excluded by the repository's review rules",
}
_BY_DEFAULT = "left out by Open Code Review"


@dataclass
class Part:
    paths: list[str] = field(default_factory=list)
    text: str = ""


@dataclass(frozen=True)
class Plan:
    parts: Sequence[Part]
    rules: Sequence[RuleGroup]
    coverage: Coverage
    seen: dict[str, tuple[str, ...]]

    def rules_for(self, part: Part) -> str:
        applying = ((sorted(set(part.paths).intersection(group.files)), group.rule) for group in self.rules)
        return "\n\n".join(f"## For {', '.join(paths)}\n{rule}" for paths, rule in applying if paths)


async def make_plan(
    ocr: Ocr,
    preview: Preview,
    files: Sequence[FileDiff],
    seen: Mapping[str, tuple[str, ...]],
    rules: ReviewRules,
) -> Plan:
    excluded = _exclusions(preview, files, rules)
    parts: list[Part] = []
    reviewed, left_out, now_seen = [], [], {}
    for file in files:
        earlier = seen.get(file.path) or seen.get(file.old_path, ())
        if why := excluded.get(file.path):
            left_out.append(LeftOut(path=file.path, why=why))
        elif not (news := file.unseen(earlier)) and file.hunks:
            now_seen[file.path] = file.fingerprints()
        elif not news and file.path in seen:
            now_seen[file.path] = ()
        elif grown := _with_file(parts, file, news, rules.max_parts):
            parts, now_seen[file.path] = grown, file.fingerprints()
            reviewed.append(file.path)
        else:
            left_out.append(LeftOut(path=file.path, why="past the size limit of one review"))
            if earlier:
                now_seen[file.path] = earlier
    unchanged = len(files) - len(reviewed) - len(left_out)
    coverage = Coverage(
        reviewed=tuple(reviewed), unchanged=unchanged, left_out=tuple(left_out), parts=len(parts)
    )
    return Plan(parts, await ocr.rules(reviewed) if reviewed else (), coverage, now_seen)


async def path_rules(origin: Origin, base: str, plan: Plan) -> list[RuleGroup]:
    """The rules in the base's AGENTS.md and REVIEW.md files, outermost first. Each covers its folder."""
    groups: list[RuleGroup] = []
    rule_files = [
        file.path for file in await origin.files(base) if file.path.rpartition("/")[2] in _RULE_FILES
    ]
    for path in sorted(rule_files, key=lambda path: path.count("/")):
        folder = path[: path.rfind("/") + 1]
        covered = tuple(file for file in plan.coverage.reviewed if file.startswith(folder))
        if covered and len(groups) < _MOST_RULE_FILES:
            text = cut("\n".join(await read_lines(origin.path, base, path)), _LONGEST_RULE_FILE)
            groups.append(RuleGroup(files=covered, rule=f"From {path} on the base branch:\n{text}"))
    return groups


def _exclusions(preview: Preview, files: Sequence[FileDiff], rules: ReviewRules) -> dict[str, str]:
    """Open Code Review leaves out deleted files. They are reviewed, because a removal can break a caller."""
    reasons = {file.path: file.exclude_reason for file in preview.excluded_files or ()}
    planned = {file.path for file in preview.reviewable_files or ()}
    excluded = {}
    for file in files:
        if matches_any(file.path, rules.skip_paths):
            excluded[file.path] = "skipped by the review policy"
        elif file.path not in planned and reasons.get(file.path) != "deleted":
            excluded[file.path] = _REASONS.get(reasons.get(file.path, ""), _BY_DEFAULT)
    return excluded


def _with_file(parts: list[Part], file: FileDiff, lines: list[str], most: int) -> list[Part] | None:
    """None if the whole of it does not fit."""
    grown = [*parts[:-1], *(Part([*last.paths], last.text) for last in parts[-1:])]
    for piece in _pieces(file, lines):
        if not grown or len(grown[-1].text) + len(piece) > PART_CHARACTERS:
            grown.append(Part())
        if len(grown) > most:
            return None
        grown[-1].paths.append(file.path)
        grown[-1].text += piece
    return grown


def _pieces(file: FileDiff, lines: list[str]) -> Iterator[str]:
    renamed = f" (renamed from {file.old_path})" * (file.old_path != file.path)
    piece = heading = f"\n## {file.path}{' (deleted)' * file.is_deleted}{renamed}\n"
    for line in lines:
        if len(piece) + len(line) >= PART_CHARACTERS:
            yield piece
            piece = heading
        piece += f"{line}\n"
    yield piece
