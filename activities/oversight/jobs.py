"""Admin operations on parked jobs, whose workflows kept failing."""

from sqlmodel import col, select

from activities.access.scopes import DeploymentScope
from infra.db import faults, jobs
from models.failures import Conflict
from models.jobs import Job
from models.oversight.views import ParkedJobView
from models.resources import Page, Paging


async def list_parked(scope: DeploymentScope, paging: Paging) -> Page[ParkedJobView]:
    subject = col(Job.subject_id)
    query = select(Job).where(
        col(Job.parked_at).is_not(None), paging.cursor is None or subject < paging.cursor
    )
    found = await scope.tx.all(query.order_by(subject.desc()).limit(paging.limit + 1))
    shown = found[: paging.limit]
    views = [
        ParkedJobView.model_validate(dict(job) | {"workflow_id": job.id, "summary": job.summary})
        for job in shown
    ]
    return Page(items=views, next_cursor=shown[-1].subject_id if len(found) > len(shown) else None)


async def retry_parked(scope: DeploymentScope) -> None:
    if not (count := await faults.parked_jobs(scope.tx)):
        raise Conflict("No workflow is parked.")
    await jobs.unpark_all(scope.tx)
    scope.audit("jobs.retried", count=count)
