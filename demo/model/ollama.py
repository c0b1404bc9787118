"""Ollama's own routes, and its habit of dropping the oldest messages of a prompt that does not fit."""

from aiohttp import web

from demo.model.calls import Call


class Ollama:
    def __init__(self, app: web.Application) -> None:
        self.window: int | None = None  # None: the server is not Ollama
        self.loaded: set[str] = set()
        app.router.add_get("/api/ps", self._running)
        app.router.add_post("/api/generate", self._load)

    def truncate(self, call: Call) -> None:
        while self.window and call.input_tokens > self.window:
            call.was_truncated = True
            oldest = next((m for m in call.messages[:-1] if m.role != "system"), None)
            if oldest is None:
                return
            call.messages.remove(oldest)

    async def _running(self, _: web.Request) -> web.Response:
        if self.window is None:
            raise web.HTTPNotFound
        names = [name if ":" in name else f"{name}:latest" for name in self.loaded]
        models = [{"name": name, "model": name, "context_length": self.window} for name in names]
        return web.json_response({"models": models})

    async def _load(self, request: web.Request) -> web.Response:
        self.loaded.add(model := (await request.json())["model"])
        return web.json_response({"model": model, "response": "", "done": True, "done_reason": "load"})
