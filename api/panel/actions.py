"""Opens and submits an action's form. A write carries the version that its form was opened with."""

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

from starlette.datastructures import FormData

from api.panel import forms
from api.panel.context import HOME, PageContext, name_of, within_panel
from api.panel.forms import Control, Kind
from api.panel.layout import Action
from api.panel.rest import Record, Refusal, fill


@dataclass
class Form:
    action: Action
    carried: Mapping[str, str]
    controls: list[Control]
    version: str
    subject: str
    refusal: Refusal | None = None

    @property
    def url(self) -> str:
        return f"{HOME}/do/{self.action.key}?{urlencode(self.carried)}"

    @property
    def back(self) -> str:
        return within_panel(self.carried.get("back"))

    @property
    def blames_a_field(self) -> bool:
        return any(control.error for control in forms.flatten(self.controls))


async def open_form(visit: PageContext, action: Action, carried: Mapping[str, str]) -> Form:
    shape = visit.schema.input(action.method, action.path)
    offered = {control.name: control for control in forms.controls_of(visit.schema, shape, action.variant)}
    controls = [offered[name] for name in visit.asked_for(action)]
    source = action.source or (action.path if action.method != "POST" else "")
    present = await visit.rest.find(fill(source, carried)) if visit.schema.operation("GET", source) else {}
    forms.show(controls, action.initial(present))
    await _offer_choices(visit, controls, carried)
    # A form that shows the present values is as new as they are. Any other is as old as the page before it.
    version = present.get("version") if controls else None
    subject = name_of(present) or carried.get("of", "")
    return Form(action, carried, controls, str(version or carried.get("version", 0)), subject)


async def _offer_choices(visit: PageContext, controls: list[Control], carried: Mapping[str, str]) -> None:
    await visit.learn_names(control.key for control in forms.flatten(controls))
    for control in forms.flatten(controls):
        if control.key in visit.names:
            control.options = list(visit.names[control.key].items())
            control.kind = Kind.SELECT if control.shape.get("format") == "uuid" else control.kind
        elif control.key == "model":
            providers = [carried["provider_id"]] if "provider_id" in carried else visit.names["provider_id"]
            paths = [fill("/providers/{id}/models", {"id": each}) for each in list(providers)[:5]]
            known = {model["model"] for path in paths for model in await visit.rest.all_items(path)}
            control.options = [(model, model) for model in sorted(known)]


async def submit(visit: PageContext, form: Form, typed: FormData) -> Record | None:
    """The result, or None once the form says what is wrong."""
    action, form.version = form.action, str(typed.get("version", form.version))
    try:
        return await _call(visit, form, dict(action.amend(forms.take(form.controls, typed))))
    except Refusal as refusal:
        if refusal.status == 401:
            raise
        forms.blame(form.controls, refusal.errors, action.variant)
        form.refusal = refusal
        return None


async def _call(visit: PageContext, form: Form, body: dict[str, object]) -> Record:
    action, method, path = form.action, form.action.method, form.action.path
    body |= {**action.fixed, **{name: form.carried.get(name) for name in action.carry}}
    if "version" in visit.schema.input(method, path).get("properties", ()):
        body["version"] = form.version
    if action.instead:
        return await action.instead(visit.rest, form.carried, body)
    query = {name: str(value) for name, value in body.items()} if method == "DELETE" else {}
    return await visit.rest.send(method, fill(path, form.carried), None if query else body or None, **query)
