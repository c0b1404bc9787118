import asyncio
import socket
from ipaddress import ip_address

import pytest
from aiohttp import web

from demo.standin import StandIn
from infra.sandbox.egress import PROXY_ENV, Egress
from infra.sandbox.host_settings import mirror_variables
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
    [
        "10.1.2.3",
        "100.64.0.1",
        "0.0.0.0",
        "fd00::1",
        "::ffff:10.1.2.3",
        "64:ff9b::a01:203",
        "224.0.0.1",
        "fec0::1",
        "168.63.129.16",
    ],
)
def test_no_spelling_of_a_private_address_is_admitted(address):
    assert not Registries().admits(ip_address(address), 443, local=False)


@pytest.mark.parametrize("entry", ["*", "a b", "host:port", "ftp://host", "10.0.0.0/99"])
def test_a_malformed_registry_is_named(entry):
    with pytest.raises(Problem, match="CODING_REGISTRIES"):
        Registries.parse([entry])


@pytest.mark.parametrize("how", ["tunnel", "GET"])
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
async def test_no_choice_of_a_policy_opens_a_local_address(registry, host, how):
    chosen = Registries().with_policy([f"{host}:{registry.port}"], public=True, may_choose=True)
    egress = Egress(chosen, proxies={"http": registry.url, "https": registry.url})
    assert "403" in await download(egress, host, registry.port, how)
    assert (registry.hosts, egress.refused, egress.allowable) == ([], [f"{host}:{registry.port}"], [])


@pytest.mark.parametrize(
    ("operator", "may_choose", "hosts", "public", "reached"),
    [
        ("", True, "", False, ""),
        ("", True, "", True, "a b"),
        ("", True, "a.example", False, "a"),
        ("", False, "a.example", True, ""),
        ("a.example", True, "", False, "a"),
        ("a.example", True, "b.example", True, "a"),
        ("a.example b.example", True, "b.example", False, "b"),
        ("10.0.0.0/8", True, "a.example", True, ""),
    ],
)
def test_the_operators_list_is_the_ceiling_of_a_policy(operator, may_choose, hosts, public, reached):
    chosen = Registries.parse(operator.split()).with_policy(
        hosts.split(), public=public, may_choose=may_choose
    )
    assert [name for name in "ab" if chosen.names(f"{name}.example", 443)] == reached.split()
    assert not chosen.names("a.example", 22)


@pytest.mark.parametrize("how", ["tunnel", "GET"])
async def test_set_up_goes_through_the_hosts_own_proxy_unless_that_is_bypassed(registry, how):
    asked = []

    async def relay(reader, writer):
        asked.append(await reader.readuntil(b"\r\n\r\n"))
        if how == "tunnel":
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
        writer.close()

    async with await asyncio.start_server(relay, "127.0.0.1") as proxy:
        address = f"http://me:p%40ss@127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
        proxies, named = {"http": address, "https": address}, Registries.parse([registry.url])
        assert await download(Egress(named, proxies=proxies), "127.0.0.1", registry.port, how) == "200 2"
        bypassed = Egress(named, proxies=proxies | {"no": "127.0.0.1"})
        assert await download(bypassed, "127.0.0.1", registry.port, how) == "200 3000000"
    (head,) = asked
    assert f"127.0.0.1:{registry.port}".encode() in head.split(b"\r\n")[0] and b"Basic bWU6cEBzcw==" in head


@pytest.mark.parametrize(
    ("addresses", "more", "status"),
    [
        (["127.0.0.1"], "", b"200"),
        (["127.0.0.1", "127.0.0.2"], "", b"403"),
        (["127.0.0.1"], "\n\nGET http://127.0.0.2/package HTTP/1.1\r\n", b"400"),
    ],
)
async def test_the_hosts_proxy_is_sent_nothing_that_could_lead_it_to_a_closed_address(
    registry, monkeypatch, addresses, more, status
):
    async def resolve(host, port, **_):
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (address, port)) for address in addresses]

    monkeypatch.setattr(asyncio.get_running_loop(), "getaddrinfo", resolve)
    egress = Egress(Registries.parse(["a.example", "127.0.0.1/32"]), proxies={"http": registry.url})
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with egress.door(listener):
            reader, writer = await asyncio.open_connection(*listener.getsockname())
            writer.write(f"GET http://a.example/package HTTP/1.1\r\n{more}\r\n".encode())
            assert (await reader.read()).split()[1] == status
            writer.close()
    assert registry.hosts == ["a.example"] * (status == b"200")


def test_set_up_is_told_the_hosts_mirrors_that_it_may_reach_but_not_their_passwords(tmp_path):
    (tmp_path / ".npmrc").write_text(
        "fund=false\r\nregistry=https://node.example/npm/\r\n//x/:_authToken=t\r\n"
    )
    host = {"HOME": str(tmp_path), "PIP_INDEX_URL": "https://me:pw@python.example/simple"}
    host["GOPROXY"] = "https://go.example,direct"
    variables = mirror_variables(Registries.parse(["python.example", "node.example"]), host)
    assert set(variables.values()) == {"https://python.example/simple", "https://node.example/npm/"}
    assert variables["UV_DEFAULT_INDEX"] == variables["PIP_INDEX_URL"]
