"""The GraphQL endpoint. An error comes under HTTP 200, beside whatever could be answered."""

from aiohttp import web

from demo.github.routing import Call, Routes

routes = Routes()


@routes("POST", "/graphql")
def graphql(call: Call) -> web.Response:
    from demo.github.resolvers import execute  # the library is slow to import

    return call.reply(execute(call.github, call.grant, call.body["query"], call.body.get("variables")))
