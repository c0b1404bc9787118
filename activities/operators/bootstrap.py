"""Creates the first operator when one is first needed. It owns the default workspace."""

from infra.db import operators, workspaces
from infra.db.database import Tx
from models.operators.tables import Operator, WorkspaceGrant

FIRST_NAME = "admin"


async def first_operator(tx: Tx) -> Operator:
    default = await workspaces.lock_default(tx)  # also makes racing processes take turns
    operator = await operators.first(tx)
    if operator is None:
        operator = await tx.insert(Operator(name=FIRST_NAME, manages_deployment=True))
        await tx.insert(WorkspaceGrant(workspace_id=default.id, operator_id=operator.id, owns=True))
    return operator
