// What the page suggests: the tour's next step, and after the tour the suggestions that were not tried yet.

import { $, element, sync } from "./content.js";
import { save, saved } from "./saved.js";

function showStep({ tour, members }, step, { take, render }) {
  const name = members.find(({ id }) => id === step.member).name;
  const waiting = step.sent && step.member === saved.member;
  $("progress").textContent = `${tour.indexOf(step) + 1} of ${tour.length}`;
  $("step").textContent = step.title;
  Object.assign($("then"), { textContent: step.then, hidden: !waiting });
  Object.assign($("next"), {
    textContent: step.member === saved.member ? step.text : `Switch to ${name}`,
    hidden: waiting,
    onclick: () => take(step),
  });
  $("skip").onclick = () => {
    save({ skipped: [...saved.skipped, step.title] });
    render();
  };
}

export function showSuggestions(state, room, actions) {
  const step = state.tour.find(({ title, done }) => !done && !saved.skipped.includes(title));
  $("tour").hidden = !step;
  if (step) showStep(state, step, actions);

  const wasSent = (text) => state.rooms.some(({ messages }) => messages.some((m) => !m.fromBot && m.text.endsWith(text)));
  const untried = step ? [] : state.suggestions.filter((text) => !wasSent(text));
  const button = (text) => element("button", { onclick: () => actions.suggest(text) }, text);
  sync($("suggestions"), room.messages.length ? [] : untried, button);
  sync($("more"), room.messages.length ? untried : [], button);
  $("more").hidden = !$("more").firstChild;
}
