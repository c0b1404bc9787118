"""A stand-in for a model provider, and the scripted model that the demo runs on it."""

from demo.model.calls import Call, Usage
from demo.model.quirks import Quirks
from demo.model.server import Cut, ModelStandIn
from demo.model.steps import Say, Step, Use

__all__ = ["Call", "Cut", "ModelStandIn", "Quirks", "Say", "Step", "Usage", "Use"]
