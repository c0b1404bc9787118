"""Where Telegram is blocked, calls and downloads go through a proxy."""

import contextlib
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_socks import parse_proxy_url

from demo.standin import HangUp, Hold
from demo.telegram import TelegramStandIn
from infra.settings import Settings
from infra.telegram.client import Telegram
from models.failures import NotSent, Problem, Uncertain
from models.telegram.parts import TextPart
from models.telegram.proxies import proxy_url
from models.telegram.types import Address
from tests.install import eventually
from tests.telegram.proxies import Proxy

HELLO = TextPart(text="hello")
PRIVATE = Address(chat_id=1)


@contextlib.asynccontextmanager
async def client_of(service, proxy):
    bot = Telegram(service.token, f"http://localhost:{service.port}", proxy_url(proxy))
    yield bot
    await bot.close()


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_calls_and_downloads_go_through_the_proxy_which_resolves_the_name(scheme):
    async with TelegramStandIn() as service, Proxy(scheme, service.port) as proxy:
        member, file = service.private(1), service.api.store("notes.txt", b"notes")
        async with client_of(service, proxy.url()) as bot:
            assert await bot.download(file.id) == b"notes"
            await bot.send(PRIVATE, HELLO)
            assert (await member.next_message()).text == "hello"
            assert set(proxy.asked) == {"localhost"}

            service.inject("sendMessage", HangUp(after=True))
            with pytest.raises(Uncertain):
                await bot.send(PRIVATE, HELLO)


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_a_call_never_left_if_the_proxy_refuses_it_or_is_down(scheme):
    async with TelegramStandIn() as service:
        async with Proxy(scheme, service.port) as proxy, client_of(service, proxy.url("wrong")) as bot:
            with pytest.raises(NotSent):
                await bot.send(PRIVATE, HELLO)
        async with client_of(service, proxy.url()) as bot:
            with pytest.raises(NotSent):
                await bot.send(PRIVATE, HELLO)
        assert not service.calls


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("proxy.example:3128", "http://proxy.example:3128"),
        ("HTTP://Proxy.example/", "http://proxy.example:80"),
        ("socks5h://me:a@b@[::1]", "socks5://me:a%40b@[::1]:1080"),
        ("https://t.me/socks?server=p.example&port=99&user=me&pass=a%26b", "socks5://me:a%26b@p.example:99"),
    ],
)
def test_an_address_is_read_as_people_are_given_it(typed, meant):
    assert proxy_url(typed) == meant


@given(st.text(st.characters(codec="utf-8"), min_size=1))
def test_any_password_reaches_the_proxy_unchanged(password):
    assert parse_proxy_url(proxy_url(f"socks5://me:{quote(password)}@p.example"))[4] == password


@pytest.fixture
def settings(monkeypatch, tmp_path):
    def load(**values):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr("os.environ", values)
        return Settings.load()

    return load


def test_https_proxy_is_used_unless_something_more_particular_is_set(settings):
    general = {"https_proxy": "http://general.example:3128"}
    assert settings(**general).bot_proxy == "http://general.example:3128"
    assert settings(**general, TELEGRAM_PROXY=' "socks5://own.example" ').bot_proxy.endswith(
        "own.example:1080"
    )
    assert settings(**general, NO_PROXY=".telegram.org").bot_proxy is None
    assert settings(**general, TELEGRAM_API_ROOT="http://localhost:8081").bot_proxy is None


@pytest.mark.parametrize("name", ["TELEGRAM_PROXY", "HTTPS_PROXY"])
@pytest.mark.parametrize("typed", ["tg://proxy?server=p.example&secret=hush", "socks5://me:hush@p.example:x"])
def test_an_unusable_proxy_is_named_without_its_password(settings, name, typed):
    with pytest.raises(Problem, match=f"{name} is not.*HTTP or SOCKS5") as refusal:
        _ = settings(**{name: typed}).bot_proxy
    assert "hush" not in str(refusal.value)


@pytest.mark.slow
async def test_an_answer_waits_while_the_proxy_is_down_and_then_arrives_once(install):
    proxy, member = Proxy("socks5", install.telegram.port), install.member()
    async with proxy:
        await install.start(TELEGRAM_PROXY=proxy.url())
        hold = install.model.inject("chat", Hold())
        member.say("Are you there?")
        await hold.reached.wait()
    hold.released.set()
    await eventually(lambda: install.sql("SELECT FROM effects WHERE cause = 'telegram_unreachable'"))
    assert not member.bot_messages
    async with proxy:
        await member.next_message()
        await install.idle()
    assert len(member.bot_messages) == 1
