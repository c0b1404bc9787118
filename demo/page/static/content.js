// Turns Telegram's entities and rich blocks into DOM nodes. Text only ever becomes text nodes.

const TAGS = {
  bold: "strong", italic: "em", underline: "u", strikethrough: "s", code: "code", marked: "mark",
  subscript: "sub", superscript: "sup", blockquote: "blockquote", expandable_blockquote: "blockquote",
};

export const $ = (id) => document.getElementById(id);
export const aliases = {}; // start of a link -> where it leads instead

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

// Rebuilds only the children whose source changed, so that selection and focus survive.
export function sync(container, sources, build) {
  sources.forEach((source, index) => {
    const json = JSON.stringify(source);
    const old = container.children[index];
    if (old?.json === json) return;
    const node = Object.assign(build(source), { json });
    old ? old.replaceWith(node) : container.append(node);
  });
  while (container.children.length > sources.length) container.lastChild.remove();
}

export function link(url, ...children) {
  if (!/^https?:\/\//i.test(url)) return element("span", {}, children);
  const [from, to] = Object.entries(aliases).find(([start]) => url.startsWith(start)) ?? ["", ""];
  return element("a", { href: to + url.slice(from.length), title: url, target: "_blank", rel: "noopener noreferrer" }, children);
}

function styled({ type, url, language }, children) {
  if (url) return link(url, children);
  if (type === "pre") {
    return element("figure", {}, language && element("figcaption", {}, language), element("pre", {}, children));
  }
  return TAGS[type] ? element(TAGS[type], {}, children) : element("span", { className: type }, children);
}

// Telegram finds the commands in a text by itself.
function withCommands(text) {
  const command = (piece) => element("span", { className: "bot_command" }, piece);
  return text.split(/(?<!\S)(\/[a-z]\w*(?:@\w+)?)(?![\w/])/).map((piece, index) => (index % 2 ? command(piece) : piece));
}

// JavaScript counts UTF-16 units, as Telegram does.
export function withEntities(text, entities) {
  const waiting = entities.toSorted((a, b) => a.offset - b.offset || b.length - a.length);
  function between(start, end, isProse) {
    const nodes = [];
    const piece = (from, to) => (isProse ? withCommands(text.slice(from, to)) : text.slice(from, to));
    while (waiting.length && waiting[0].offset < end) {
      const entity = waiting.shift();
      const entityEnd = Math.min(entity.offset + entity.length, end);
      nodes.push(piece(start, entity.offset), styled(entity, between(entity.offset, entityEnd, false)));
      // A block already ends its line.
      start = entityEnd + (/pre|blockquote/.test(entity.type) && text[entityEnd] === "\n" ? 1 : 0);
    }
    return [...nodes, piece(start, end)];
  }
  return element("div", { className: "text", dir: "auto" }, between(0, text.length, true));
}

function inline(text = "") {
  if (typeof text === "string") return text;
  return Array.isArray(text) ? text.map((piece) => inline(piece)) : styled(text, inline(text.text));
}

function listItem({ blocks, value, has_checkbox, is_checked }) {
  const box = has_checkbox && element("input", { type: "checkbox", checked: !!is_checked, disabled: true });
  const properties = { className: box ? "task" : "", ...(value == null ? {} : { value }) };
  return element("li", properties, box, element("div", {}, blocks.map(block)));
}

function tableRow(cells) {
  const cell = ({ is_header, align, text }) => element(is_header ? "th" : "td", { className: align }, inline(text));
  return element("tr", {}, cells.map(cell));
}

function block(source) {
  switch (source.type) {
    case "heading":
      return element(`h${Math.min(source.size + 2, 6)}`, {}, inline(source.text));
    case "pre":
      return styled(source, inline(source.text));
    case "divider":
      return element("hr");
    case "blockquote":
      return element("blockquote", {}, source.blocks.map(block));
    case "expandable_blockquote":
      return element("blockquote", {}, inline(source.text));
    case "list":
      return element(source.items[0].type || source.items[0].value != null ? "ol" : "ul", {}, source.items.map(listItem));
    case "table":
      return element("div", { className: "table" }, element("table", {}, source.cells.map(tableRow)));
    default:
      return element("p", {}, inline(source.text));
  }
}

export function withBlocks(blocks) {
  return element("div", { className: "rich", dir: "auto" }, blocks.map(block));
}
