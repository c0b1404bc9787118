"""Real repositories, served by `git http-backend` to whoever has the token."""

import asyncio
import base64
import os
import subprocess

from aiohttp import web

from demo.standin import StandIn
from models.source import Remote

TOKEN = "ghp_source-test-token"
CREDENTIALS = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}


class Origin(StandIn):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.requests = []
        self.app.router.add_route("*", "/{path:.*}", self._handle)
        folder.mkdir()
        self.git("init", "--initial-branch=main")

    @property
    def remote(self):
        return Remote(clone_url=f"{self.url}/.git", token=TOKEN, default_branch="main")

    @property
    def fetches(self):
        return self.requests.count("GET")

    def git(self, *arguments):
        identity = ("-c", "user.name=member", "-c", "user.email=member@example.com")
        done = subprocess.run(
            ["git", *identity, *arguments], cwd=self.folder, env=ENVIRONMENT, check=True, capture_output=True
        )
        return done.stdout.decode().strip()

    def commit(self, files, message="Change files"):
        """None deletes a file."""
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "--ignore-removal", ".")
        if deleted := [name for name, content in files.items() if content is None]:
            self.git("rm", "--cached", *deleted)
        self.git("commit", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    async def _handle(self, request):
        self.requests.append(request.method)
        self.changed()
        if request.headers.get("Authorization") != f"Basic {CREDENTIALS}":
            return web.Response(status=401, headers={"WWW-Authenticate": 'Basic realm="GitHub"'})
        body = await request.read()
        return await self.serve(request.method, request, {"body": body}, lambda: self._backend(request, body))

    async def _backend(self, request, body):
        cgi = {
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": request.path,
            "QUERY_STRING": request.query_string,
            "REQUEST_METHOD": request.method,
            "CONTENT_TYPE": request.content_type,
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        }
        pipe = subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            "git", "http-backend", env=ENVIRONMENT | cgi, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )
        head, _, content = (await process.communicate(body))[0].partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return web.Response(status=int(headers.pop("Status", "200")[:3]), headers=headers, body=content)
