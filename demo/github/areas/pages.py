"""Plain pages behind the links that RepoDesk shows: a file's lines, an issue, a pull request."""

from html import escape

from aiohttp import web

from demo.github.pull import Pull
from demo.github.repository import Repository
from demo.github.routing import NUMBER, Call, Routes
from demo.github.wire import not_found

PAGE = """<!doctype html><meta charset="utf-8"><title>{title}</title>
<style>
:root {{ color-scheme: light dark; font: 15px/1.5 system-ui }}
body {{ max-width: 70rem; margin: 2rem auto; padding: 0 1rem }}
pre {{ border: 1px solid #8884; border-radius: 6px; padding: .75rem; white-space: pre-wrap }}
pre span {{ display: block; scroll-margin-top: 30vh }}
pre span::before {{ content: attr(data-line); display: inline-block; width: 4em; opacity: .5 }}
.cited {{ background: #fd04 }}
</style>
<p><small>A local stand-in for GitHub · {repository}</small></p><h2>{title}</h2>{content}
<script>
const [first, last = first] = (location.hash.match(/(?<=L)\\d+/g) || []).map(Number);
for (let line = first; line <= last; line++) document.getElementById("L" + line)?.classList.add("cited");
document.querySelector(".cited")?.scrollIntoView();
</script>"""

routes = Routes()


def _repository(call: Call) -> Repository:
    where = call.request.match_info
    if repo := call.github.find_repository(f"{where['owner']}/{where['name']}"):
        return repo
    raise not_found()


def _page(repo: Repository, title: str, content: str) -> web.Response:
    text = PAGE.format(title=escape(title), repository=escape(repo.full_name), content=content)
    return web.Response(text=text, content_type="text/html")


@routes("GET", "/{owner}/{name}/blob/{ref}/{path:.+}")
def file_page(call: Call) -> web.Response:
    repo, where = _repository(call), call.request.match_info
    if (content := repo.git.read(where["ref"], where["path"])) is None:
        raise not_found()
    lines = content.decode(errors="replace").removesuffix("\n").split("\n")
    rows = (f'<span id="L{n}" data-line="{n}">{escape(line)}</span>' for n, line in enumerate(lines, 1))
    return _page(repo, where["path"], f"<pre>{''.join(rows)}</pre>")


@routes("GET", "/{owner}/{name}/{kind:issues|pull}/" + NUMBER)
def issue_page(call: Call) -> web.Response:
    repo = _repository(call)
    issue = repo.issue(call.number())
    posts = [(issue.user, issue.body), *((comment.user, comment.body) for comment in issue.comments)]
    content = "".join(f"<b>{escape(user.login)}</b><pre>{escape(body)}</pre>" for user, body in posts)
    if isinstance(issue, Pull):
        for comment in issue.review_comments:
            place = f"{comment.user.login} on {comment.path}:{comment.original_line}"
            content += f"<b>{escape(place)}</b><pre>{escape(comment.body)}</pre>"
        for file in issue.files():
            content += f"<b>{escape(file.path)}</b><pre>{escape(file.patch)}</pre>"
    return _page(repo, f"{issue.title} #{issue.number} ({issue.state})", content)
