"""Keeps the released names of OpenAPI components whose classes were renamed or moved.

FastAPI names a component after its class, and generated clients name their types after the component.
"""

import json
import re
from typing import Any

_RELEASED = {
    "AccessRequestView": "KnockView",
    "CredentialSummary": "PassView",
    "InstructionScope": "Reach",
    "NewOpenCodeGrant": "models__opencode_views__NewGrant",
    "NewPluginGrant": "models__plugin_views__NewGrant",
    "NoteOrigin": "models__notes__Origin",
    "OpenCodeGrantView": "models__opencode_views__GrantView",
    "OpenCodeSessionView": "models__opencode_views__SessionView",
    "Page_AccessRequestView_": "Page_KnockView_",
    "Page_CredentialSummary_": "Page_PassView_",
    "Page_OpenCodeGrantView_": "models__resources__Page_GrantView___1",
    "Page_OpenCodeSessionView_": "Page_SessionView_",
    "Page_PluginGrantView_": "models__resources__Page_GrantView___2",
    "PinnedModel": "Terms",
    "PluginGrantView": "models__plugin_views__GrantView",
    "SessionOrigin": "models__opencode_rows__Origin",
    "SessionView": "models__operator_views__SessionView",
}
_REFERENCE = re.compile(r'(?<="#/components/schemas/)[^"]+')


def with_released_names(document: dict[str, Any]) -> dict[str, Any]:
    renamed: dict[str, Any] = json.loads(
        _REFERENCE.sub(lambda name: _released(name[0]), json.dumps(document))
    )
    components = renamed["components"]
    components["schemas"] = {_released(name): shape for name, shape in components["schemas"].items()}
    return renamed


def _released(name: str) -> str:
    return _RELEASED.get(name, name)
