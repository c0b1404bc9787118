// Keeps the page in step with the local Telegram, and sends it what the visitor does.

import { aliases, element } from "./content.js";
import { messageNode, showDraft } from "./messages.js";

const $ = (id) => document.getElementById(id);
const seen = new Map(); // room key -> how many of its messages have been on screen
let state, roomKey, replyTo, toastTimer;

const currentRoom = () => state.rooms.find(({ key }) => key === roomKey) ?? state.rooms[0];

function toast(text) {
  Object.assign($("toast"), { textContent: text, hidden: !text });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), 5000);
}

async function post(path, fields = {}) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) if (value) body.append(name, value);
  const response = await fetch(path, { method: "POST", body }).catch(() => null);
  if (response?.ok) return response.json();
  toast(response ? await response.text() : "The demo is not running.");
  return null;
}

const act = (action, fields) => post(`/rooms/${currentRoom().key}/${action}`, fields);

async function tap(message, label) {
  const answer = await act("tap", { message: message.id, label });
  if (answer) toast(answer.toast);
}

function reply(message) {
  replyTo = message?.id;
  $("replying").hidden = !message;
  $("replying").firstChild.textContent = `Replying to: ${message?.text || message?.file?.name}`;
  $("text").focus();
}

// Rebuilds only the children whose source changed, so that selection and focus survive.
function sync(container, sources, build) {
  sources.forEach((source, index) => {
    const json = JSON.stringify(source);
    const old = container.children[index];
    if (old?.json === json) return;
    const node = Object.assign(build(source), { json });
    old ? old.replaceWith(node) : container.append(node);
  });
  while (container.children.length > sources.length) container.lastChild.remove();
}

function enter(key) {
  roomKey = key;
  reply(null);
  render();
  $("scroller").scrollTop = $("scroller").scrollHeight;
}

function roomNode({ heading, key, title, hash, current, unread }) {
  if (heading) return element("h3", {}, heading);
  const mark = element("i", { ariaHidden: "true" }, hash ? "#" : "@");
  const badge = unread > 0 && element("b", {}, String(unread));
  return element("button", { ariaCurrent: String(current), onclick: () => enter(key) }, mark, element("span", {}, title), badge);
}

function renderRooms(room) {
  seen.set(room.key, room.messages.length);
  const entries = state.rooms.flatMap(({ key, title, group, topic, messages }) => [
    ...(topic ? [] : [{ heading: group ? `${group} group` : "Private chat" }]),
    { key, title, hash: !!group || topic, current: key === room.key, unread: messages.length - (seen.get(key) ?? 0) },
  ]);
  sync($("rooms"), entries, roomNode);
}

function renderWelcome(room) {
  $("welcome").hidden = room.messages.length > 0;
  $("invitation").textContent = `Ask about ${state.repository}`;
  $("hint").textContent = room.group
    ? `In a group, the bot answers when you mention @${state.bot}, reply to it or send a command.`
    : "Answers cite the lines they rest on. Nothing reaches GitHub until you approve it.";
  const address = (text) => (currentRoom().group && !text.startsWith("/") ? `@${state.bot} ${text}` : text);
  sync($("suggestions"), state.suggestions, (text) => element("button", { onclick: () => act("say", { text: address(text) }) }, text));
}

function render() {
  const room = currentRoom();
  const scroller = $("scroller");
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
  $("repository").textContent = state.repository;
  $("model").textContent = state.model;
  $("title").textContent = room.title;
  $("presence").textContent = room.typing ? "RepoDesk is typing…" : room.group ? `Topic in ${room.group}` : `@${state.bot}`;
  $("text").placeholder = room.group ? `Message, with @${state.bot}` : "Message, or / for commands";
  renderRooms(room);
  renderWelcome(room);
  sync($("messages"), room.messages, (message) => messageNode(message, { tap, reply }));
  showDraft($("draft"), room.draft, () => act("stop"));
  if (atEnd) scroller.scrollTop = scroller.scrollHeight;
}

function type(text) {
  $("text").value = text;
  $("text").focus();
  renderComposer();
}

function renderComposer() {
  const typed = $("text").value.match(/^\/(\w*)$/)?.[1].toLowerCase();
  const matches = typed === undefined ? [] : state.commands.filter(({ command }) => command.startsWith(typed));
  $("commands").hidden = !matches.length;
  sync($("commands"), matches, ({ command, description }) =>
    element("button", { type: "button", onclick: () => type(`/${command} `) }, element("b", {}, `/${command}`), description),
  );
  const [file] = $("file").files;
  $("attached").hidden = !file;
  $("attached").firstChild.textContent = file?.name;
  $("text").rows = Math.min($("text").value.split("\n").length, 8);
}

function dropFile() {
  $("file").value = "";
  renderComposer();
}

$("composer").onsubmit = async (event) => {
  event.preventDefault();
  const fields = { text: $("text").value.trim(), file: $("file").files[0], replyTo };
  if (!fields.text && !fields.file) return;
  type("");
  dropFile();
  reply(null);
  $("scroller").scrollTop = $("scroller").scrollHeight;
  if (!(await act("say", fields))) type(fields.text);
};
$("text").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("composer").requestSubmit();
};
$("text").oninput = $("file").onchange = renderComposer;
$("attach").onclick = () => $("file").click();
$("attached").lastChild.onclick = dropFile;
$("replying").lastChild.onclick = () => reply(null);
$("new-topic").onsubmit = async (event) => {
  event.preventDefault();
  const created = await post("/topics", Object.fromEntries(new FormData(event.target)));
  event.target.reset();
  if (created) enter(created.room);
};

const events = new EventSource("/events");
events.onerror = () => ($("offline").hidden = false);
events.onmessage = ({ data }) => {
  $("offline").hidden = true;
  state = JSON.parse(data);
  Object.assign(aliases, state.aliases);
  render();
};
