"""The repositories that a workspace is connected to."""

from sqlalchemy import UniqueConstraint

from models.github import RepositoryInfo
from models.rows import TenantRow, document


class Repository(TenantRow, table=True):
    __tablename__ = "repositories"
    __table_args__ = (UniqueConstraint("workspace_id", "full_name"),)

    full_name: str
    info: RepositoryInfo | None = document(RepositoryInfo, default=None)  # None until GitHub was asked
    from_settings: bool = False
