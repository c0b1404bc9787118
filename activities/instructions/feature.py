"""The declarations of instructions and skills."""

from activities.feature import Command, Feature
from activities.instructions import commands, proposals, skills
from activities.instructions.briefing import briefing

FEATURE = Feature(
    order=65,
    commands=[
        Command("correct", "Redo an answer with a correction, or save it", commands.correct),
        Command("instructions", "The standing instructions that apply here", commands.command),
        Command("skills", "The workspace's skills", skills.command),
    ],
    actions=[proposals.AMEND_OWN, proposals.AMEND_SHARED, skills.SWITCH_SKILL],
    tools=[proposals.propose_instruction],
    tools_for=skills.tools_for,
    briefing=briefing,
)
