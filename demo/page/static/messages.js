// The bubbles of a conversation: messages with their buttons and files, and the live draft.

import { element, link, withBlocks, withEntities } from "./content.js";

const clock = new Intl.DateTimeFormat(undefined, { hour: "numeric", minute: "2-digit" });

function attachment({ id, name, size, photo }) {
  const href = `/files/${encodeURIComponent(id)}`;
  if (photo) return element("img", { className: "photo", src: href, alt: name });
  const kilobytes = `${Math.ceil(size / 1024).toLocaleString()} KB`;
  return element("a", { className: "file", href }, element("strong", {}, name), element("small", {}, kilobytes));
}

function quoted({ author, text }) {
  return element("div", { className: "quoted" }, element("strong", {}, author), element("span", {}, text));
}

function keyboard(message, tap) {
  const button = ({ label, url }) =>
    url ? link(url, `${label} ↗`) : element("button", { onclick: () => tap(message, label) }, label);
  return message.keyboard.map((row) => element("div", { className: "buttons" }, row.map(button)));
}

export function messageNode(message, { tap, reply }) {
  const bubble = element(
    "div",
    { className: "bubble" },
    !message.own && !message.fromBot && element("strong", { className: "author" }, message.author),
    message.replyTo && quoted(message.replyTo),
    message.file && attachment(message.file),
    message.blocks ? withBlocks(message.blocks) : withEntities(message.text, message.entities),
    element(
      "footer",
      {},
      element("button", { onclick: () => reply(message) }, "Reply"),
      element("time", {}, clock.format(message.date * 1000)),
    ),
  );
  return element("article", { className: message.own ? "own" : message.fromBot ? "bot" : "other" }, bubble, keyboard(message, tap));
}

// The Stop button outlives each update of the text, or a click could fall between two of them.
export function showDraft(container, draft, stop) {
  if (!draft) return container.replaceChildren();
  if (!container.firstChild) {
    const button = element("button", { className: "stop", onclick: stop }, "Stop");
    container.append(element("article", { className: "bot" }, element("div", { className: "bubble" }), button));
  }
  const content = draft.text ? withEntities(draft.text, draft.entities) : element("span", { className: "thinking" }, "Thinking…");
  container.querySelector(".bubble").replaceChildren(content);
  container.querySelector(".stop").hidden = !draft.canStop;
}
