"""The activities that every workflow shares."""

from temporalio import activity

from activities.feature import Activities
from activities.jobs.cancel import cancel_subject
from activities.jobs.subjects import outcome_of, subject_of
from infra.db import jobs
from models.jobs import Queue, workflow_id
from models.oversight.audit import AuditEntry
from models.payloads import JobRef
from models.rows import ActorRow


class JobActivities(Activities):
    @activity.defn(name="read_job_outcome")
    async def read_job_outcome(self, job: JobRef) -> str:
        async with self.desk.db.transaction() as tx:
            return outcome_of(await subject_of(tx, job.workflow, job.id))

    @activity.defn(name="cancel_job")
    async def cancel_job(self, job: JobRef) -> bool:
        """Whether there was anything left to cancel."""
        async with self.desk.db.transaction() as tx:
            subject = await subject_of(tx, job.workflow, job.id)
            if not (isinstance(subject, ActorRow) and await cancel_subject(self.desk, tx, subject)):
                return False
            action, workspace_id = f"{job.workflow}.cancelled", subject.workspace_id
            tx.add(
                AuditEntry(actor="Temporal", action=action, workspace_id=workspace_id, subject_id=subject.id)
            )
            # The workflow looks again by itself, and may end before a signal could reach it.
            await jobs.mark_all_sent(tx, workflow_id(job.workflow, job.id))
        return True


class CodingJobActivities(JobActivities):
    """The same two, for the workflows of tasks and reviews."""

    queue = Queue.CODING
