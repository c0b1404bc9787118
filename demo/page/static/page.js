// Keeps the page in step with the local Telegram, and sends it what the visitor does.

import { onSend, reply, showComposer } from "./composer.js";
import { $, aliases, element, sync } from "./content.js";
import { messageNode, showDraft } from "./messages.js";
import { save, saved } from "./saved.js";
import { showSuggestions } from "./tour.js";

let state, toastTimer;

const ownRooms = () => state.rooms.filter(({ owner }) => owner === saved.member).concat(state.rooms.filter(({ owner }) => !owner));
const currentRoom = () => ownRooms().find(({ key }) => key === saved.room) ?? ownRooms()[0];
const place = (room) => `${saved.member}/${room.key}`;
const scrollToEnd = () => ($("scroller").scrollTop = $("scroller").scrollHeight);

function toast(text) {
  Object.assign($("toast"), { textContent: text, hidden: !text });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), 5000);
}

async function post(path, fields = {}) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) if (value) body.append(name, value);
  const response = await fetch(`${path}?member=${saved.member}`, { method: "POST", body }).catch(() => null);
  if (response?.ok) return response.json();
  toast(response ? await response.text() : "The demo is not running.");
  return null;
}

const act = (action, fields) => post(`/rooms/${currentRoom().key}/${action}`, fields);

function say(fields) {
  scrollToEnd();
  return act("say", fields);
}

function suggest(text) {
  say({ text: currentRoom().group && !text.startsWith("/") ? `@${state.bot} ${text}` : text });
}

function take({ member, text }) {
  const switching = member !== saved.member;
  enter({ member, room: `${member}:0` });
  if (!switching) say({ text });
}

async function tap(message, label) {
  const answer = await act("tap", { message: message.id, label });
  if (answer) toast(answer.toast);
}

function enter(where) {
  save(where);
  render();
  scrollToEnd();
}

function roomNode({ heading, key, title, hash, current, unread }) {
  if (heading) return element("h3", {}, heading);
  const mark = element("i", { ariaHidden: "true" }, hash ? "#" : "@");
  const badge = unread > 0 && element("b", {}, String(unread));
  const open = () => {
    enter({ room: key });
    if (matchMedia("(hover: hover)").matches) $("text").focus();
  };
  return element("button", { ariaCurrent: String(current), onclick: open }, mark, element("span", {}, title), badge);
}

function renderRooms(current) {
  save({ seen: { ...saved.seen, [place(current)]: current.messages.length } });
  const entries = ownRooms().flatMap((room) => {
    const { key, title, group, topic, messages } = room;
    const unread = messages.length - (saved.seen[place(room)] ?? 0);
    return [
      ...(topic ? [] : [{ heading: group ? `${group} group` : "Private chat" }]),
      { key, title, hash: !!group || topic, current: room === current, unread },
    ];
  });
  sync($("rooms"), entries, roomNode);
  sync($("member"), state.members, ({ id, name }) => element("option", { value: id }, name));
  $("member").value = saved.member;
  $("switch").hidden = state.members.length < 2;
}

function renderWelcome(room) {
  $("welcome").hidden = room.messages.length > 0;
  $("invitation").textContent = `Ask about ${state.repository}`;
  $("hint").textContent = room.group
    ? `In a group, the bot answers when you mention @${state.bot}, reply to it or send a command.`
    : state.introduction || "Answers cite the lines they rest on. Nothing reaches GitHub until you approve it.";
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
  showSuggestions(state, room, { take, suggest, render });
  showComposer(place(room), state.commands);
  const messages = room.messages.map((message) => ({ ...message, own: message.authorId === saved.member }));
  sync($("messages"), messages, (message) => messageNode(message, { tap, reply }));
  showDraft($("draft"), room.draft, () => act("stop"));
  if (atEnd) scrollToEnd();
}

onSend(say);
$("member").onchange = () => enter({ member: Number($("member").value) });
// As in Telegram, a tap on a command sends it.
$("messages").onclick = ({ target }) => {
  if (target.matches(".bot_command")) say({ text: target.textContent });
};
$("new-topic").onsubmit = async (event) => {
  event.preventDefault();
  const created = await post("/topics", Object.fromEntries(new FormData(event.target)));
  if (!created) return;
  event.target.reset();
  enter({ room: created.room });
  $("text").focus();
};

const events = new EventSource("/events");
events.onerror = () => ($("offline").hidden = false);
events.onmessage = ({ data }) => {
  $("offline").hidden = true;
  state = JSON.parse(data);
  Object.assign(aliases, state.aliases);
  if (!state.members.some(({ id }) => id === saved.member)) save({ member: state.members[0].id });
  render();
};
