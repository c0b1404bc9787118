// The message box. Each member has their own unsent text, file and reply target in each chat.

import { $, element, sync } from "./content.js";
import { save, saved } from "./saved.js";

const files = new Map(); // by place; a file does not survive a reload
let place, commands = [];

const unsent = (at = place) => (saved.unsent[at] ??= { text: "", replyTo: null });

function change(changes) {
  Object.assign(unsent(), changes);
  save();
  render();
}

function type(text) {
  change({ text });
  $("text").focus();
}

function render() {
  const { text, replyTo } = unsent();
  const box = $("text");
  if (box.value !== text) box.value = text;
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;

  const typed = text.match(/^\/(\w*)$/)?.[1].toLowerCase();
  const matches = typed === undefined ? [] : commands.filter(({ command }) => command.startsWith(typed));
  $("commands").hidden = !matches.length;
  sync($("commands"), matches, ({ command, description }) =>
    element("button", { type: "button", onclick: () => type(`/${command} `) }, element("b", {}, `/${command}`), description),
  );
  $("attached").hidden = !files.get(place);
  $("attached").firstChild.textContent = files.get(place)?.name;
  $("replying").hidden = !replyTo;
  $("replying").firstChild.textContent = replyTo && `Replying to: ${replyTo.text}`;
}

function attach(file) {
  files.set(place, file);
  $("file").value = "";
  render();
}

export function showComposer(at, menu) {
  commands = menu;
  if (at === place) return;
  place = at;
  render();
}

export function reply(message) {
  change({ replyTo: message && { id: message.id, text: message.text.slice(0, 200) || message.file?.name } });
  $("text").focus();
}

// `send` resolves to nothing if the message did not leave. All of it then returns to the box.
export function onSend(send) {
  $("composer").onsubmit = async (event) => {
    event.preventDefault();
    const at = place, file = files.get(at), { text, replyTo } = unsent();
    if (!text.trim() && !file) return;
    files.delete(at);
    change({ text: "", replyTo: null });
    if (await send({ text: text.trim(), file, replyTo: replyTo?.id })) return;
    const since = unsent(at);
    Object.assign(since, { text: [text, since.text].filter(Boolean).join("\n"), replyTo: since.replyTo ?? replyTo });
    files.set(at, files.get(at) ?? file);
    change({});
  };
}

$("text").oninput = () => change({ text: $("text").value });
$("text").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("composer").requestSubmit();
};
$("file").onchange = () => attach($("file").files[0]);
$("attach").onclick = () => $("file").click();
$("attached").lastChild.onclick = () => attach(null);
$("replying").lastChild.onclick = () => reply(null);
addEventListener("resize", () => place && render());
