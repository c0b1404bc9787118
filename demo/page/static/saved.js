// What a reload keeps: who the visitor is, the open chat, unsent text, and how far each chat was read.

const KEY = "repodesk-demo";

export const saved = { member: null, room: null, unsent: {}, seen: {}, skipped: [], ...JSON.parse(sessionStorage.getItem(KEY)) };

export function save(changes = {}) {
  sessionStorage.setItem(KEY, JSON.stringify(Object.assign(saved, changes)));
}
