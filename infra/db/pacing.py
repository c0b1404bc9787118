"""Books slots in one statement each, because every worker's every message locks the bot's row."""

from sqlalchemy import text

from infra.db.database import Tx
from models.delivery.pacing import GROUP_WINDOW_SECONDS, WHOLE_BOT, Limits, Slot

_SEVERAL_CHATS = 3
_TOGETHER_SECONDS = 10
# A worker that froze before its commit would hold the bot's row, and so every message. PostgreSQL ends it.
_CLOCK = """(
    SELECT CAST(extract(epoch FROM statement_timestamp()) AS float8) AS now,
        set_config('idle_in_transaction_session_timeout', '9s', true)
) AS clock"""
_STEP = "CASE pace.chat_id WHEN 0 THEN CAST(:bot_step AS float8) ELSE CAST(:chat_step AS float8) END"

# Every statement locks a chat's row before the bot's.
_BOOK_MESSAGE, _BOOK_EDIT = (
    text(f"""
        INSERT INTO pace (chat_id, message_at, any_call_at, {window})
        SELECT id, now, now, ARRAY[now] FROM unnest(CAST(:ids AS bigint[])) AS id, {_CLOCK}
        ON CONFLICT (chat_id) DO UPDATE SET
            message_at = greatest(pace.message_at + {_STEP}, excluded.message_at),
            any_call_at = greatest(pace.any_call_at + {_STEP}, excluded.message_at),
            {window} = (excluded.{window} || pace.{window})[1 : CAST(:kept AS int)]
        RETURNING chat_id, message_at - {window}[1], held_until - {window}[1],
            {window}[CAST(:share AS int) + 1] - {window}[1]
    """)
    for window in ("recent", "recent_edits")
)
_CHAT_IS_FREE = """
    NOT EXISTS (SELECT FROM pace WHERE chat_id = :chat_id AND held_until > now)
    AND NOT EXISTS (
        SELECT FROM deliveries
        WHERE chat_id = :chat_id AND state <> 'sent' AND state = 'pending' AND NOT can_wait
    )
"""
_BOOK_BEST_EFFORT = text(f"""
    INSERT INTO pace (chat_id, any_call_at)
    SELECT :row_id, now FROM {_CLOCK} WHERE {_CHAT_IS_FREE}
    ON CONFLICT (chat_id) DO UPDATE SET any_call_at = greatest(pace.any_call_at + :step, excluded.any_call_at)
    WHERE pace.held_until < excluded.any_call_at
      AND pace.any_call_at + :step < excluded.any_call_at + :patience
    RETURNING any_call_at - (SELECT now FROM {_CLOCK})
""")
_BOOK_PROGRESS_EDIT = text(f"""
    INSERT INTO pace (chat_id, any_call_at, recent_edits)
    SELECT :chat_id, now, ARRAY[now] FROM {_CLOCK} WHERE {_CHAT_IS_FREE}
    ON CONFLICT (chat_id) DO UPDATE SET
        any_call_at = excluded.any_call_at,
        recent_edits = (excluded.recent_edits || pace.recent_edits)[1 : CAST(:kept AS int)]
    WHERE pace.any_call_at + :chat_step < excluded.any_call_at
      AND coalesce(pace.recent_edits[1], 0) + :edit_step < excluded.any_call_at
      AND coalesce(pace.recent_edits[CAST(:share AS int)], 0) + {GROUP_WINDOW_SECONDS} < excluded.any_call_at
    RETURNING chat_id
""")
_HOLD_CHAT = text(f"""
    INSERT INTO pace (chat_id, refused_at, held_until) SELECT :chat_id, now, now + :seconds FROM {_CLOCK}
    ON CONFLICT (chat_id) DO UPDATE SET
        refused_at = excluded.refused_at, held_until = greatest(pace.held_until, excluded.held_until)
""")
_HOLD_BOT = text(f"""
    INSERT INTO pace (chat_id, held_until)
    SELECT {WHOLE_BOT}, min(held_until) FROM pace, {_CLOCK}
    WHERE held_until > now AND refused_at > now - {_TOGETHER_SECONDS} HAVING count(*) >= {_SEVERAL_CHATS}
    ON CONFLICT (chat_id) DO UPDATE SET held_until = greatest(pace.held_until, excluded.held_until)
""")
_FORGET = text(f"DELETE FROM pace USING {_CLOCK} WHERE greatest(any_call_at, held_until) < now - 3600")


async def book_message(
    tx: Tx, chat_id: int, limits: Limits, *, is_edit: bool = False, can_wait: bool = False
) -> tuple[Slot, Slot]:
    """The chat's slot and the bot's. Rolling the transaction back gives them up."""
    values = {
        "ids": [chat_id, WHOLE_BOT],
        "bot_step": limits.bot_interval,
        "chat_step": limits.chat_interval,
        "kept": limits.group_per_minute + 1,
        "share": limits.calls_per_minute(can_wait=can_wait),
    }
    rows = await tx.run(_BOOK_EDIT if is_edit else _BOOK_MESSAGE, **values)
    slots = {row_id: Slot(*times) for row_id, *times in rows}
    return slots[chat_id], slots[WHOLE_BOT]


async def book_best_effort(
    tx: Tx, row_id: int, chat_id: int, *, step: float, patience: float
) -> float | None:
    """Seconds until a slot that no message needs. None if the chat is held or awaits a message."""
    booked = await tx.run(_BOOK_BEST_EFFORT, row_id=row_id, chat_id=chat_id, step=step, patience=patience)
    return booked[0][0] if booked else None


async def book_progress_edit(tx: Tx, chat_id: int, limits: Limits) -> bool:
    """Whether the chat has room for a progress edit at this moment."""
    values = {
        "chat_step": limits.chat_interval,
        "edit_step": limits.edit_interval(chat_id),
        "kept": limits.group_per_minute + 1,
        "share": limits.progress_edits_per_minute(chat_id),
    }
    return bool(await tx.run(_BOOK_PROGRESS_EDIT, chat_id=chat_id, **values))


async def hold(tx: Tx, chat_id: int, seconds: float) -> None:
    """Holds back the chat, and the whole bot if several chats were refused together."""
    await tx.run(_HOLD_CHAT, chat_id=chat_id, seconds=seconds)
    await tx.run(_HOLD_BOT)


async def forget_idle(tx: Tx) -> None:
    await tx.run(_FORGET)
