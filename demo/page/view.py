"""What the page shows of one chat or topic, as JSON."""

from demo.telegram import Message, Seat
from demo.telegram.rules import Json


def room_key(seat: Seat) -> str:
    return f"{seat.chat_id}:{seat.topic_id}"


def room(seat: Seat) -> Json:
    general = "RepoDesk" if seat.chat.is_private else "General"
    draft = seat.draft
    return {
        "key": room_key(seat),
        "title": seat.chat.topics[seat.topic_id].name if seat.topic_id else general,
        "group": None if seat.chat.is_private else seat.chat.title,
        "owner": seat.chat_id if seat.chat.is_private else None,
        "topic": bool(seat.topic_id),
        "typing": seat.chat.is_typing(seat.topic_id),
        "draft": draft and {"text": draft.text, "entities": draft.entities, "canStop": draft.can_stop},
        "messages": [_message(seat, each) for each in seat.messages if each.text or each.blocks or each.file],
    }


def _message(seat: Seat, message: Message) -> Json:
    target = seat.chat.messages.get(message.reply_to or 0)
    file = message.file
    return {
        "id": message.id,
        "fromBot": message.from_bot,
        "authorId": message.author["id"],
        "author": message.author["first_name"],
        "date": message.date,
        "text": message.text,
        "entities": message.entities,
        "blocks": message.blocks,
        "keyboard": [[_button(button) for button in row] for row in message.keyboard],
        "file": file
        and {"id": file.id, "name": file.name, "size": file.size, "photo": "photo" in message.extra},
        "replyTo": target and {"author": target.author["first_name"], "text": target.text[:200]},
    }


def _button(button: Json) -> Json:
    return {"label": button["text"], "url": button.get("url")}
