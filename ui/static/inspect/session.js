// What the panes of Inspect share: the chips, the selection, and what the CAM is to show.

import { get } from "../shell/api.js";
import { state } from "../shell/state.js";

export const session = {
  /** By id: {id, name, state, label, confidence, truth, note}. */
  chips: new Map(),
  /** The ids that the arrow keys walk through, and the classes that a search proposes for them. */
  list: [],
  proposals: new Map(),
  focus: null,
  selected: new Set(),
  /** The class that the CAM explains, where that is not the chip's own label. */
  explained: null,
  kind: null,
};

const events = new EventTarget();
let anchor = null;

/**
 * What has changed: "chips", "selection", "cam" (its class or kind), "labelled" (with the ids),
 * "settled" (the model has caught up) and "news". Requests: "open" (a pane), "like", "search", "keys".
 */
export const on = (name, listener) => events.addEventListener(name, (e) => listener(e.detail));
export const emit = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));

export const focused = () => session.chips.get(session.focus);
export const selectedChips = () => [...session.selected].map((id) => session.chips.get(id));
export const isLabelled = (chip) => chip.state === "support" || chip.state === "analyst";
export const hasFailed = (chip) => chip.state === "unreadable" || chip.state === "nodata";

/** The class that accepting the chip would give it. */
export function proposalFor(chip) {
  if (isLabelled(chip) || !session.proposals.has(chip.id)) return chip.label;
  return session.proposals.get(chip.id);
}

/** The class for the chip's CAM: one that the model knows, or none. */
export function explainedClass(chip) {
  const known = state.project.run?.classes ?? [];
  return [session.explained, chip.label].find((name) => known.includes(name));
}

export async function fetchChips() {
  const rows = await get("inspect/chips");
  return new Map(
    rows.map(([id, name, state, label, confidence, truth, note]) => [
      id,
      { id, name, state, label, confidence, truth, note },
    ]),
  );
}

export function setChips(chips) {
  const present = (id) => chips.has(id);
  session.chips = chips;
  session.list = session.list.filter(present);
  session.selected = new Set([...session.selected].filter(present));
  if (!present(session.focus)) session.focus = [...session.selected][0] ?? null;
  emit("chips");
}

export function select(ids, focus = ids[0] ?? null) {
  if (focus !== session.focus) session.explained = null;
  session.selected = new Set(ids.filter((id) => session.chips.has(id)));
  session.focus = session.chips.has(focus) ? focus : null;
  if (ids.length <= 1) anchor = focus;
  emit("selection");
}

/** As a click would: Shift reaches from the last chip chosen, Ctrl or Cmd adds or takes away. */
export function choose(id, { shiftKey, ctrlKey, metaKey } = {}) {
  const ends = [anchor, id].map((each) => session.list.indexOf(each));
  if (shiftKey && !ends.includes(-1)) {
    select(session.list.slice(Math.min(...ends), Math.max(...ends) + 1), id);
  } else if (ctrlKey || metaKey) {
    const ids = [...session.selected].filter((each) => each !== id);
    select(session.selected.has(id) ? ids : [id, ...ids]);
  } else select([id]);
}

export function step(by, event) {
  const { list, focus } = session;
  const place = list.includes(focus) ? list.indexOf(focus) + by : 0;
  if (list.length) choose(list[Math.max(0, Math.min(list.length - 1, place))], event);
}

/** Make `ids` the list to walk through, and keep the selection only if it lies within. */
export function walk(ids, proposals = new Map()) {
  Object.assign(session, { list: ids, proposals });
  const listed = new Set(ids);
  const kept = [...session.selected].filter((id) => listed.has(id));
  select(...(kept.includes(session.focus) ? [kept, session.focus] : [ids.slice(0, 1)]));
}

/** Wrap slow work so that calls never overlap, and of those that wait only the last is made. */
export function latestOnly(work) {
  let running = null;
  let next = null;
  async function drain() {
    try {
      while (next) {
        const values = next;
        next = null;
        await work(...values);
      }
    } finally {
      running = null;
    }
  }
  return (...values) => {
    next = values;
    return (running ??= drain());
  };
}
