"""The parsers and the stand-in, each against GitHub's published description of its API."""

import itertools

import aiohttp
import pytest
from graphql import GraphQLEnumType, parse, validate

from demo.github import resolvers
from infra.github import changes, polling, pull_status, reviews
from infra.github.repositories import BranchTip, UserRepository
from models.github import ci, content
from tests.github import description

PARSERS = {
    "issue": content.Issue,
    "issue-comment": content.Comment,
    "issue-event": polling._IssueEvent,
    "label": content.Label,
    "milestone": content.Milestone,
    "pull-request": content.PullRequest,
    "pull-request-simple": content.PullRequest,
    "pull-request-review": content.Review,
    "pull-request-review-comment": content.ReviewComment,
    "diff-entry": content.ChangedFile,
    "commit": content.Commit,
    "commit-comparison": content.Comparison,
    "activity": content.Push,
    "release": content.Release,
    "check-run": content.CheckRun,
    "check-annotation": ci.Annotation,
    "simple-commit-status": ci.CommitStatus,
    "workflow-run": ci.WorkflowRun,
    "job": ci.Job,
    "full-repository": UserRepository,
    "branch-with-protection": BranchTip,
}
REPO = "/repos/{owner}/{repo}"


@pytest.mark.parametrize("name", PARSERS)
def test_every_null_and_omission_that_github_allows_is_accepted(name):
    shape = {"$ref": f"#/components/schemas/{name}"}
    for null_below, with_optional, choice in itertools.product((1, 2, 3, 4), (True, False), (0, -1)):
        sparse = description.sparse_example(
            shape, null_below=null_below, with_optional=with_optional, choice=choice
        )

        assert isinstance(PARSERS[name].model_validate(sparse), PARSERS[name])


async def test_the_stand_in_answers_only_with_what_the_description_allows(hub, repo):
    repo.milestones, repo.empty_authors, hub.teams["core"] = ["v1"], {"importer"}, []
    pull = repo.propose("Change", {"cart.py": "new\n"}, reviewers=["token-owner"], approved_by=["peer"])
    pull.comment_on_line("cart.py", 1, "Why?").reply("Because")
    pull.comment("Hello")
    issue = repo.open_issue("Slow", labels=["bug"])
    issue.assign("token-owner")
    job = repo.fail_job("main")
    repo.status("main", "jenkins", "pending")
    repo.release("v1")
    failed = repo.head
    repo.commit({"a": "b"}, by="importer")
    ids = {
        "pull_number": 1,
        "issue_number": 2,
        "run_id": job.run.id,
        "job_id": job.id,
        "check_run_id": job.id,
    }
    ids |= {"owner": "acme", "repo": "shop", "ref": failed, "branch": "main", "basehead": "main...change-1"}
    reads = """. /issues /issues/events /issues/comments /issues/{issue_number} /labels /milestones /pulls
        /pulls/comments /pulls/{pull_number} /pulls/{pull_number}/files /pulls/{pull_number}/reviews /commits
        /commits/{ref}/check-runs /commits/{ref}/status /compare/{basehead} /activity /branches/{branch}
        /releases /actions/runs /actions/runs/{run_id} /actions/runs/{run_id}/jobs /actions/jobs/{job_id}
        /check-runs/{check_run_id}/annotations"""
    calls = [("get", path.strip("."), None) for path in reads.split()] + [
        ("post", "/issues/{issue_number}/labels", {"labels": ["duplicate"]}),
        ("delete", "/issues/{issue_number}/assignees", {"assignees": ["token-owner"]}),
        ("post", "/issues/{issue_number}/assignees", {"assignees": ["token-owner"]}),
        ("patch", "/issues/{issue_number}", {"milestone": 1, "state": "closed"}),
        ("post", "/pulls/{pull_number}/requested_reviewers", {"team_reviewers": ["core"]}),
        ("post", "/actions/runs/{run_id}/rerun-failed-jobs", None),
        ("put", "/pulls/{pull_number}/update-branch", {}),
        ("put", "/pulls/{pull_number}/merge", {"merge_method": "squash"}),
    ]

    found = set()
    async with aiohttp.ClientSession(hub.url, headers={"Authorization": f"Bearer {hub.token}"}) as http:
        for method, path, body in calls:
            reply = await http.request(method, (REPO + path).format(**ids), json=body)
            value, replies = await reply.json(), description.rest()["paths"][REPO + path][method]["responses"]
            assert reply.ok and (value or path.endswith("rerun-failed-jobs")), path
            shape = description.resolved(replies[str(reply.status)])["content"]["application/json"]["schema"]
            found |= set(description.faults(value, shape, path))

    assert sorted(found) == []
    assert description.faults({"id": "1", "invented": 1}, {"$ref": "#/components/schemas/job"}) != []


def test_every_graphql_query_is_valid_and_the_stand_ins_schema_is_part_of_githubs():
    real = description.graphql()
    for query in (
        pull_status.OPEN_PULLS,
        pull_status.REVIEWS_ASKED,
        changes.MARK_READY,
        reviews.REVIEW_THREADS,
    ):
        assert validate(real, parse(query)) == []

    def members(kind):
        if isinstance(kind, GraphQLEnumType):
            return set(kind.values)
        fields = getattr(kind, "fields", {}).items()
        arguments = {
            f"{n}({a}: {arg.type})" for n, field in fields for a, arg in getattr(field, "args", {}).items()
        }
        return arguments | {f"{name}: {field.type}" for name, field in fields if name != "databaseId"}

    ours = {name: kind for name, kind in resolvers.schema().type_map.items() if not name.startswith("__")}
    assert {
        name: extra for name in ours if (extra := members(ours[name]) - members(real.type_map[name]))
    } == {}
