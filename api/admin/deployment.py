"""What only the first operator manages: the pause, the accounts and parked work."""

from uuid import UUID

from fastapi import APIRouter

from activities.operators import accounts, deployment
from activities.oversight import jobs, updates
from api.dependencies import InDeployment, Paged
from models.operators.views import ClaimLink, NewOperator, OperatorChange, OperatorView
from models.oversight.views import ParkedJobView, ParkedUpdateView
from models.resources import Page
from models.workspaces.views import DeploymentChange, DeploymentView

router = APIRouter(prefix="/deployment", tags=["deployment"])


@router.get("")
async def read_deployment(scope: InDeployment) -> DeploymentView:
    return await deployment.read_deployment(scope)


@router.patch("")
async def change_deployment(scope: InDeployment, change: DeploymentChange) -> DeploymentView:
    return await deployment.change_deployment(scope, change)


@router.get("/operators")
async def list_operators(scope: InDeployment, paging: Paged) -> Page[OperatorView]:
    return await accounts.list_operators(scope, paging)


@router.post("/operators", status_code=201)
async def add_operator(scope: InDeployment, new: NewOperator) -> ClaimLink:
    return await accounts.add_operator(scope, new)


@router.patch("/operators/{operator_id}")
async def change_operator(scope: InDeployment, operator_id: UUID, change: OperatorChange) -> OperatorView:
    """Disabling an account revokes its sessions, tokens and links."""
    return await accounts.change_operator(scope, operator_id, change)


@router.post("/operators/{operator_id}/link", status_code=201)
async def renew_claim_link(scope: InDeployment, operator_id: UUID) -> ClaimLink:
    """Only for an account that has not been claimed."""
    return await accounts.resend_link(scope, operator_id)


@router.get("/parked-updates")
async def list_parked_updates(scope: InDeployment, paging: Paged) -> Page[ParkedUpdateView]:
    return await updates.list_parked(scope, paging)


@router.post("/parked-updates/{parked_id}/retry", status_code=204)
async def retry_parked_update(scope: InDeployment, parked_id: UUID) -> None:
    await updates.retry_parked(scope, parked_id)


@router.delete("/parked-updates/{parked_id}", status_code=204)
async def discard_parked_update(scope: InDeployment, parked_id: UUID) -> None:
    await updates.discard_parked(scope, parked_id)


@router.get("/parked-jobs")
async def list_parked_jobs(scope: InDeployment, paging: Paged) -> Page[ParkedJobView]:
    return await jobs.list_parked(scope, paging)


@router.post("/parked-jobs/retry", status_code=204)
async def retry_parked_jobs(scope: InDeployment) -> None:
    """Starts them all again. Each goes on from where it was, so nothing happens twice."""
    await jobs.retry_parked(scope)
