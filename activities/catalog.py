"""All that the features declare, in one table."""

from collections.abc import Sequence

import activities
from activities.desk import Desk
from activities.feature import Feature
from activities.tools.tool import Tool
from infra.db.database import Tx
from infra.discovery import declarations
from models.chat.runs import Run


class Catalog:
    def __init__(self, features: Sequence[Feature]) -> None:
        self.features = sorted(features, key=lambda feature: feature.order)
        self.commands = [command for feature in self.features for command in feature.commands]
        self._listed = self.commands
        self.callbacks = {callback.name: callback for feature in features for callback in feature.callbacks}
        self.actions = {action.name: action for feature in features for action in feature.actions}

    @classmethod
    def discover(cls) -> "Catalog":
        return cls(list(declarations(activities, "feature", "FEATURE", required=True).values()))

    def unlist_what_is_off(self, desk: Desk) -> None:
        on = [feature for feature in self.features if feature.is_on is None or feature.is_on(desk)]
        self._listed = [command for feature in on for command in feature.commands]

    @property
    def menu(self) -> list[tuple[str, str]]:
        """Each listed command's name and summary. Where a name has several meanings, its usual one."""
        summaries: dict[str, str] = {}
        for command in self._listed:
            if command.summary and (command.name not in summaries or not command.applies):
                summaries[command.name] = command.summary
        return list(summaries.items())

    async def tools_for(
        self, desk: Desk, tx: Tx, run: Run, *, with_repositories: bool = True
    ) -> dict[str, Tool]:
        tools = [tool for feature in self.features for tool in feature.tools]
        if not with_repositories:
            tools = [tool for tool in tools if not tool.needs_repository]
        for feature in self.features:
            if feature.tools_for:
                tools += await feature.tools_for(desk, tx, run)
        return {tool.spec.name: tool for tool in tools}
