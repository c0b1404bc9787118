"""Opens and submits an action's form. A write carries the version that its form was opened with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from starlette.datastructures import FormData

from api.panel import errors, forms
from api.panel.context import HOME, PageContext, is_lookup, name_of, within_panel
from api.panel.forms import Control, Kind
from api.panel.kept_secrets import KeptSecrets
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
    caveat: str | None = None  # what is still not so, though the call was accepted

    @property
    def url(self) -> str:
        return f"{HOME}/do/{self.action.key}?{urlencode(self.carried)}"

    @property
    def back(self) -> str:
        return within_panel(self.carried.get("back"))

    @property
    def blames_a_field(self) -> bool:
        return any(control.error for control in forms.flatten(self.controls))

    @property
    def trouble(self) -> str:
        return errors.summary(self.refusal) if self.refusal else ""


async def open_form(visit: PageContext, action: Action, carried: Mapping[str, str]) -> Form:
    shape = visit.schema.input(action.method, action.path)
    offered = {control.name: control for control in forms.controls_of(visit.schema, shape, action.variant)}
    controls = [offered[name] for name in visit.asked_for(action)]
    source = action.source or (action.path if action.method != "POST" else "")
    present = await visit.rest.find(fill(source, carried)) if visit.schema.operation("GET", source) else {}
    forms.show(controls, action.initial(present) if present else {})
    await offer_choices(
        visit, [control for control in controls if control.name not in action.unlisted.split()]
    )
    for control in forms.flatten(controls):
        await _adapt(visit, action, control, carried)
    # A form that shows current values carries their version. Any other carries that of the page before.
    version = present["version"] if controls and "version" in present else carried.get("version", 0)
    return Form(action, carried, controls, str(version), name_of(present) or carried.get("of", ""))


async def offer_choices(visit: PageContext, controls: Sequence[Control]) -> None:
    """Turns each id field into a drop-down list of names."""
    lookups = [control for control in forms.flatten(controls) if is_lookup(control.key)]
    await visit.learn_names(control.key for control in lookups)
    for control in lookups:
        control.kind = Kind.SELECT
        control.options = sorted(visit.names.get(control.key, {}).items(), key=lambda each: each[1].lower())
        if control.required and len(control.options) != 1:
            control.options = [("", "Choose one"), *control.options]


async def _adapt(visit: PageContext, action: Action, control: Control, carried: Mapping[str, str]) -> None:
    if control.name in action.required.split():
        control.required, control.shape = True, {**control.shape, "nullable": False}
    if control.key == "repository_id" and action.once_for_each_repository:
        listed = await visit.rest.all_items(fill(action.path, carried))
        taken = {row.get("repository_id", row["id"]) for row in listed}
        control.options = [option for option in control.options if option[0] not in taken]
    if control.kind is Kind.SECRET and control.shape.get("nullable"):
        is_new = action.method == "POST"
        control.note = "Leave it empty if none is needed." if is_new else "If one is stored, empty keeps it."
    if control.key == "model" and (options := await _known_models(visit, carried)):
        control.options = options
        control.note = f"Choose one of the {len(options)} that were discovered, or type any other id."
    control.note = action.hints.get(control.key, control.note)


async def _known_models(visit: PageContext, carried: Mapping[str, str]) -> list[tuple[str, str]]:
    """Each id, labelled with its provider where the form has several."""
    providers = (
        {carried["provider_id"]: ""} if "provider_id" in carried else visit.names.get("provider_id", {})
    )
    return [
        (model["model"], f"{model['model']}, at {name}" if len(providers) > 1 else model["model"])
        for provider_id, name in providers.items()
        for model in await visit.rest.all_items(fill("/providers/{id}/models", {"id": provider_id}))
    ]


async def submit(visit: PageContext, form: Form, typed: FormData) -> Record | None:
    """The result, or None once the form says what is wrong."""
    action, form.version = form.action, str(typed.get("version", form.version))
    kept = KeptSecrets(visit, action.key, form.controls)
    try:
        body = dict(action.amend(forms.take(form.controls, kept.restore(typed))))
        if missing := [name for name in action.required.split() if not body.get(name)]:
            raise Refusal(422, errors.NEEDED, dict.fromkeys(missing, errors.NEEDED))
        result = await _call(visit, form, body)
        form.caveat = await action.confirm(visit.rest, form.carried, result) if action.confirm else None
    except Refusal as refusal:
        if refusal.status == 401:
            raise
        forms.blame(form.controls, refusal.errors, action.variant)
        kept.keep()
        form.refusal = refusal
        return None
    return result


async def _call(visit: PageContext, form: Form, body: dict[str, object]) -> Record:
    action, method, path = form.action, form.action.method, form.action.path
    body |= {**action.fixed, **{name: form.carried.get(name) for name in action.carry}}
    if "version" in visit.schema.input(method, path).get("properties", ()):
        body["version"] = form.version
    if action.instead:
        return await action.instead(visit.rest, form.carried, body)
    query = {name: str(value) for name, value in body.items()} if method == "DELETE" else {}
    return await visit.rest.send(method, fill(path, form.carried), None if query else body or None, **query)
