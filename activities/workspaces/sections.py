"""A workspace's settings. They share its version, and each feature's section is checked by its own type."""

from activities.access.scopes import Scope
from activities.workspaces.options import declared
from models.workspaces.tables import Section
from models.workspaces.views import SettingsView


def all_sections() -> list[type[Section]]:
    return [section for options in declared() for section in options.sections]


def read_settings(scope: Scope) -> SettingsView:
    workspace = scope.workspace
    return SettingsView(
        timezone=workspace.timezone,
        rich_messages=workspace.rich_messages,
        sections={kind.section: kind.of(workspace).model_dump(mode="json") for kind in all_sections()},
        version=workspace.version,
    )


async def write_section(scope: Scope, values: Section, version: int) -> None:
    workspace = await scope.lock_workspace()
    # With its defaults spelt out, so that the audit shows only what differs.
    workspace.settings = workspace.settings | {values.section: values.of(workspace).model_dump(mode="json")}
    workspace.advance(version)
    stored = values.model_dump(mode="json")
    workspace.settings = workspace.settings | {values.section: stored}
    scope.audit("settings.changed", workspace, **{values.section: stored})
