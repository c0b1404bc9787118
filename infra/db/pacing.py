"""Books slots in one statement each, because every worker's every message locks the bot's row."""

from sqlalchemy import text

from infra.db.database import Tx
from models.delivery.pacing import WHOLE_BOT, Limits, Slot

_SEVERAL_CHATS = 3
_TOGETHER_SECONDS = 10
# A worker that froze before its commit would hold the bot's row, and so every message. PostgreSQL ends it.
_CLOCK = """(
    SELECT CAST(extract(epoch FROM statement_timestamp()) AS float8) AS now,
        set_config('idle_in_transaction_session_timeout', '9s', true)
) AS clock"""
_STEP = "CASE pace.chat_id WHEN 0 THEN CAST(:bot_step AS float8) ELSE CAST(:chat_step AS float8) END"

# Every statement locks a chat's row before the bot's.
_BOOK_MESSAGE = text(f"""
    INSERT INTO pace (chat_id, message_at, any_call_at, recent)
    SELECT id, now, now, ARRAY[now] FROM unnest(CAST(:ids AS bigint[])) AS id, {_CLOCK}
    ON CONFLICT (chat_id) DO UPDATE SET
        message_at = greatest(pace.message_at + {_STEP}, excluded.message_at),
        any_call_at = greatest(pace.any_call_at + {_STEP}, excluded.message_at),
        recent = (excluded.recent || pace.recent)[1 : CAST(:kept AS int)]
    RETURNING
        chat_id, message_at - recent[1], held_until - recent[1], recent[CAST(:kept AS int)] - recent[1]
""")
_BOOK_SPARE = text(f"""
    INSERT INTO pace (chat_id, any_call_at)
    SELECT :row_id, now FROM {_CLOCK}
    WHERE NOT EXISTS (SELECT FROM pace WHERE chat_id = :chat_id AND held_until > now)
      AND NOT EXISTS (
          SELECT FROM deliveries WHERE chat_id = :chat_id AND state <> 'sent' AND state = 'pending'
      )
    ON CONFLICT (chat_id) DO UPDATE SET any_call_at = greatest(pace.any_call_at + :step, excluded.any_call_at)
    WHERE pace.held_until < excluded.any_call_at
      AND pace.any_call_at + :step < excluded.any_call_at + :patience
    RETURNING any_call_at - (SELECT now FROM {_CLOCK})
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


async def book_message(tx: Tx, chat_id: int, limits: Limits) -> tuple[Slot, Slot]:
    """The chat's slot and the bot's. Rolling the transaction back gives them up."""
    values = {
        "ids": [chat_id, WHOLE_BOT],
        "bot_step": limits.bot_interval,
        "chat_step": limits.chat_interval,
        "kept": limits.group_per_minute + 1,
    }
    rows = await tx.run(_BOOK_MESSAGE, **values)
    slots = {row_id: Slot(*times) for row_id, *times in rows}
    return slots[chat_id], slots[WHOLE_BOT]


async def book_best_effort(
    tx: Tx, row_id: int, chat_id: int, *, step: float, patience: float
) -> float | None:
    """Seconds until a slot that no message needs. None if the chat is held or awaits a message."""
    booked = await tx.run(_BOOK_SPARE, row_id=row_id, chat_id=chat_id, step=step, patience=patience)
    return booked[0][0] if booked else None


async def hold(tx: Tx, chat_id: int, seconds: float) -> None:
    """Holds back the chat, and the whole bot if several chats were refused together."""
    await tx.run(_HOLD_CHAT, chat_id=chat_id, seconds=seconds)
    await tx.run(_HOLD_BOT)


async def forget_idle(tx: Tx) -> None:
    await tx.run(_FORGET)
