"""Carries the secrets of a refused form over to its next try, encrypted for that session and field."""

import base64
from collections.abc import Sequence

from starlette.datastructures import FormData

from api.panel.context import PageContext
from api.panel.forms import Control, Kind, flatten
from api.panel.rest import Refusal
from infra.crypto import Vault
from models.failures import Problem


class KeptSecrets:
    def __init__(self, visit: PageContext, action_key: str, controls: Sequence[Control]) -> None:
        self._vault: Vault = visit.request.app.state.desk.vault
        self._place = f"form:{visit.session['csrf_token']}:{action_key}"
        self._controls = [control for control in flatten(controls) if control.kind is Kind.SECRET]

    def restore(self, typed: FormData) -> FormData:
        """The form, with the earlier secret in each such field that was left empty."""
        restored = {
            control.name: self._open(control, str(sealed))
            for control in self._controls
            if (sealed := typed.get(f"kept.{control.name}")) and not typed.get(control.name)
        }
        others = [(name, value) for name, value in typed.multi_items() if name not in restored]
        return FormData([*others, *restored.items()])

    def keep(self) -> None:
        """Encrypts each typed secret into the form for its next try, unless that secret was refused."""
        for control in self._controls:
            if control.text and not control.error:
                sealed = self._vault.seal(control.text, f"{self._place}:{control.name}")
                control.kept = base64.b64encode(sealed).decode()

    def _open(self, control: Control, sealed: str) -> str:
        try:
            return self._vault.open(base64.b64decode(sealed), f"{self._place}:{control.name}")
        except (Problem, ValueError):
            raise Refusal(422, "Enter this again.", {control.name: "Enter this again."}) from None
