"""Pauses and resumes the whole deployment. A workspace with a pause of its own stays paused."""

from importlib.metadata import version

from activities.access.audit import Author, audit
from activities.access.scopes import DeploymentScope
from infra.db import workspaces
from infra.db.database import Tx
from models.workspaces.tables import Deployment
from models.workspaces.views import DeploymentChange, DeploymentView


async def read_deployment(scope: DeploymentScope) -> DeploymentView:
    return _view(scope, await workspaces.deployment(scope.tx))


async def change_deployment(scope: DeploymentScope, change: DeploymentChange) -> DeploymentView:
    return _view(scope, await set_paused(scope.tx, scope.operator, change.paused, change.version))


async def set_paused(tx: Tx, by: Author, paused: bool, read: int | None = None) -> Deployment:
    deployment = await workspaces.lock_deployment(tx)
    deployment.advance(deployment.version if read is None else read)
    deployment.paused = paused
    audit(tx, by, "deployment.paused" if paused else "deployment.resumed")
    return deployment


def _view(scope: DeploymentScope, deployment: Deployment) -> DeploymentView:
    desk = scope.desk
    groups = [desk.settings, *(desk.configured(kind) for f in desk.catalog.features for kind in f.settings)]
    return DeploymentView(
        paused=deployment.paused,
        release=version("repodesk"),
        from_environment=sorted({name.upper() for group in groups for name in group.model_fields_set}),
        version=deployment.version,
    )
