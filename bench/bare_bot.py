"""The floor: an aiogram and openai bot that stores nothing, checks nobody and survives no crash."""

import asyncio
import os

from aiogram import Bot, Dispatcher
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer
from aiogram.types import Message
from openai import AsyncOpenAI

dispatcher = Dispatcher()
model = AsyncOpenAI()


@dispatcher.message()
async def answer(message: Message) -> None:
    stream = await model.chat.completions.create(
        model=os.environ["OPENAI_MODEL"],
        messages=[{"role": "user", "content": message.text or ""}],
        stream=True,
    )
    pieces = [choice.delta.content or "" async for chunk in stream for choice in chunk.choices]
    await message.answer("".join(pieces))


@dispatcher.startup()
async def announce() -> None:
    print("The bot is ready.", flush=True)


if __name__ == "__main__":
    session = AiohttpSession(api=TelegramAPIServer.from_base(os.environ["TELEGRAM_API_ROOT"]))
    asyncio.run(dispatcher.start_polling(Bot(os.environ["TELEGRAM_BOT_TOKEN"], session)))
