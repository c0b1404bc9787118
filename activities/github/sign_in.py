"""Ties a Telegram user to a GitHub account by the device flow, which needs no public address."""

from datetime import timedelta

from pydantic import SecretStr
from temporalio import activity

from activities.access.audit import audit
from activities.feature import Activities
from activities.github.sync import named
from activities.repositories.access import list_repositories
from activities.repositories.errors import explain
from activities.repositories.identities import keys_of, read_account
from activities.update_context import MessageContext
from infra.db import github_accounts, workspaces
from infra.db.database import Tx
from infra.github.oauth import Pending, redeem_device_code, request_device_code
from infra.temporal.shielding import shielded
from models.failures import NotSent, Refused, Uncertain
from models.github.accounts import GitHubApp, GitHubIdentity, GitHubSignIn, SignInKeys, UserKeys
from models.github.types import GitHubCause
from models.jobs import JobKind
from models.payloads import Ref
from models.rows import columns_of, now
from models.text.markdown import code, link

_SLACK = 0.25  # seconds; GitHub slows down a client that asks even slightly early


async def begin(said: MessageContext, app: GitHubApp) -> None:
    desk, tx = said.desk, said.tx
    device = await request_device_code(desk.github, app.client_id)
    await github_accounts.cancel_sign_ins(tx, said.sender.id)
    sign_in = GitHubSignIn(
        **columns_of(said.actor),
        interval=device.interval,
        expires_at=now() + timedelta(seconds=device.expires_in),
        ask_at=now() + timedelta(seconds=device.interval),
    )
    keys = SignInKeys(device_code=device.device_code.get_secret_value())
    sign_in.sealed = desk.vault.seal(keys.model_dump_json(), sign_in.place)
    await tx.insert(sign_in)
    await desk.jobs.start(tx, JobKind.GITHUB_SIGN_IN, sign_in.id, sign_in.workspace_id)
    await said.reply(
        f"Open {link(device.verification_uri, device.verification_uri)} and enter {code(device.user_code)} "
        f"within {device.expires_in // 60} minutes. Do not share the code.",
        secret=device.user_code,
    )


class SignInActivities(Activities):
    @activity.defn(name="advance_github_sign_in")
    @shielded
    async def advance_github_sign_in(self, ref: Ref) -> float | None:
        """Returns the seconds until GitHub may be asked again, or None once the person has been told."""
        async with self.desk.db.transaction() as tx:
            sign_in, app = await tx.lock(GitHubSignIn, ref.id), await github_accounts.app(tx)
            if sign_in is None or app is None:
                return None
            if (early := (sign_in.ask_at - now()).total_seconds()) > 0:
                return early
            try:
                pause = await self._advance(tx, sign_in, app)
            except (NotSent, Uncertain) as busy:
                pause = getattr(busy, "retry_after", None) or sign_in.interval + _SLACK
            except Refused as refused:
                why = explain(refused.cause)
                await self._end(tx, sign_in, f"GitHub is not connected: {why}. /github connect starts again.")
                return None
            if pause:
                sign_in.ask_at = now() + timedelta(seconds=pause)
            return pause

    async def _advance(self, tx: Tx, sign_in: GitHubSignIn, app: GitHubApp) -> float | None:
        desk = self.desk
        keys = SignInKeys.model_validate_json(desk.vault.open(sign_in.sealed, sign_in.place))
        if keys.granted:
            await self._finish(tx, sign_in, app, keys.granted)
            return None
        if sign_in.expires_at <= now():
            raise Refused(GitHubCause.SIGN_IN_EXPIRED)
        answer = await redeem_device_code(desk.github, app.client_id, SecretStr(keys.device_code))
        if isinstance(answer, Pending):
            sign_in.interval = answer.interval or sign_in.interval
            return sign_in.interval + _SLACK
        keys = keys.model_copy(update={"granted": keys_of(answer)})
        sign_in.sealed = desk.vault.seal(keys.model_dump_json(), sign_in.place)
        return 0

    async def _finish(self, tx: Tx, sign_in: GitHubSignIn, app: GitHubApp, keys: UserKeys) -> None:
        account, reached = await read_account(self.desk.github.using(SecretStr(keys.access_token)))
        seen_ids = [found.info.id for found in reached]
        identity = GitHubIdentity(
            user_id=sign_in.user_id,
            account_id=account.id,
            login=account.login,
            seen_ids=seen_ids,
        )
        identity.sealed = self.desk.vault.seal(keys.model_dump_json(), identity.place)
        await github_accounts.replace_identity(tx, identity)
        audit(tx, sign_in.actor, "github_identity.connected", identity, login=account.login)
        lines = [f"Connected as {code(account.login)}."]
        if listed := await list_repositories(tx, sign_in.actor):
            lines.append(f"You can ask about {named(listed)}.")
        if await workspaces.administers(tx, sign_in.workspace_id, sign_in.user_id):
            install = link("install the App", app.install_url)
            lines.append(f"To add repositories to this workspace, {install} on them and send /github sync.")
        await self._end(tx, sign_in, " ".join(lines))

    async def _end(self, tx: Tx, sign_in: GitHubSignIn, text: str) -> None:
        await self.desk.outbox.post(tx, f"github-sign-in:{sign_in.id}", sign_in.actor, text)
        await tx.delete(sign_in)
