"""A group that became a supergroup, and so changed its id."""

from sqlmodel import SQLModel

from models.rows import big


class ChatMove(SQLModel, table=True):
    __tablename__ = "chat_moves"

    old_id: int = big(primary_key=True, sa_column_kwargs={"autoincrement": False})
    new_id: int = big()
