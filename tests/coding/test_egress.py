from ipaddress import ip_address

import pytest
from aiohttp import web

from demo.standin import StandIn
from infra.sandbox.egress import PROXY_ENV, Egress
from infra.sandbox.jobs import Job
from infra.sandbox.registries import Registries
from infra.sandbox.sandbox import Sandbox
from models.failures import Problem

DOWNLOAD = """
import http.client, os, sys, urllib.parse
host, port, how = sys.argv[1:]
connection = http.client.HTTPConnection(urllib.parse.urlsplit(os.environ["https_proxy"]).netloc)
if how == "tunnel":
    connection.set_tunnel(host, int(port))
    connection.request("GET", "/package")
else:
    connection.request(how, f"http://{host}:{port}/package", headers={"Host": "elsewhere.test"})
reply = connection.getresponse()
print(reply.status, len(reply.read()))
"""


@pytest.fixture
async def registry():
    server = StandIn()
    server.hosts = []

    async def package(request):
        server.hosts.append(request.host)
        return web.Response(body=bytes(3_000_000))

    server.app.router.add_route("*", "/package", package)
    async with server:
        yield server


async def download(egress, host, port, how):
    job = Job(["python3", "-c", DOWNLOAD, host, str(port), how], env=PROXY_ENV, door=egress.door)
    return (await Sandbox().run(job)).text


@pytest.mark.parametrize("how", ["tunnel", "GET"])
async def test_set_up_reaches_a_registry_that_the_operator_named(registry, how):
    egress = Egress(Registries.parse([f"{registry.url}/simple/"]))
    assert await download(egress, "127.0.0.1", registry.port, how) == "200 3000000"
    assert registry.hosts == [f"127.0.0.1:{registry.port}"]


@pytest.mark.parametrize(
    ("named", "host", "own"),
    [
        ("", "127.0.0.1", False),
        ("127.0.0.1", "127.0.0.1", False),  # only its web ports
        ("127.0.0.0/8", "127.0.0.1", False),  # a network names no host
        ("localhost:{port}", "localhost", False),  # a named host that turns out to be local
        ("127.0.0.1:{port}", "127.0.0.1", True),
    ],
)
async def test_set_up_reaches_nothing_else(registry, named, host, own):
    egress = Egress(Registries.parse([named.format(port=registry.port)]), [registry.port] * own)
    assert "403" in await download(egress, host, registry.port, "tunnel")
    assert (registry.hosts, egress.refused) == ([], [f"{host}:{registry.port}"])


async def test_a_named_host_may_be_in_a_named_private_network_but_takes_no_plain_upload(registry):
    egress = Egress(Registries.parse([f"LocalHost:{registry.port}", "127.0.0.1/32"]))
    assert await download(egress, "localhost", registry.port, "GET") == "200 3000000"
    assert await download(egress, "localhost", registry.port, "PUT") == "400 0"


def test_names_match_whole_labels():
    registries = Registries.parse([" 'Packages.example.' ", "*.cdn.example", ""])
    assert registries.names("packages.EXAMPLE", 443) and registries.names("a.b.cdn.example", 80)
    for host in ("xpackages.example", "packages.example.other.test", "cdn.example", "xcdn.example"):
        assert not registries.names(host, 443)


@pytest.mark.parametrize(
    "address",
    ["10.1.2.3", "100.64.0.1", "0.0.0.0", "fd00::1", "::ffff:10.1.2.3", "64:ff9b::a01:203", "224.0.0.1"],
)
def test_no_spelling_of_a_private_address_is_admitted(address):
    assert not Registries().admits(ip_address(address), 443, local=False)


@pytest.mark.parametrize("entry", ["*", "a b", "host:port", "ftp://host", "10.0.0.0/99"])
def test_a_malformed_registry_is_named(entry):
    with pytest.raises(Problem, match="CODING_REGISTRIES"):
        Registries.parse([entry])
