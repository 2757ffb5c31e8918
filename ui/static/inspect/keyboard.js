// Inspect by keyboard.

import { h } from "../shell/dom.js";
import { dialog } from "../shell/overlay.js";
import { classKeys } from "./classes.js";
import { labelByName } from "./inspector.js";
import { labelSelection, undo } from "./labelling.js";
import { emit, on, select, session, step } from "./session.js";

const HELP = [
  [["←", "→", "↑", "↓"], "Move between chips. With Shift, select several"],
  [["Ctrl", "A"], "Select all that are listed"],
  [["↵"], "Accept the label"],
  [["1", "2", "…"], "Give the class of that number; type 1 then 2 for 12"],
  [["L"], "Give any class, or a new one, by name"],
  [["Z"], "Undo"],
  [["Space"], "Explain this chip, and go back"],
  [["M"], "Find more like the selection"],
  [["/"], "Search in words"],
  [["[", "]"], "Previous and next pane"],
];

export function showKeys() {
  const row = ([keys, meaning]) => [h("dt", keys.map((key) => h("kbd", key))), h("dd", meaning)];
  return dialog("Keys", h("dl.key-help", HELP.map(row)));
}

/** `panes` has `columns()`, `turn(by)` and `toggleExplain()`. */
export function listenToKeys(element, panes) {
  const byNumber = classKeys(labelSelection);
  const move = (by) => (event) => step(by(), { shiftKey: event.shiftKey });
  const moves = {
    arrowleft: move(() => -1),
    arrowright: move(() => 1),
    arrowup: move(() => -panes.columns()),
    arrowdown: move(panes.columns),
  };
  const plain = {
    enter: () => labelSelection(),
    l: labelByName,
    z: undo,
    m: () => emit("like"),
    escape: () => select(session.selected.size > 1 ? [session.focus] : []),
    " ": panes.toggleExplain,
    "/": () => emit("search"),
    "[": () => panes.turn(-1),
    "]": () => panes.turn(1),
    "?": showKeys,
  };
  const withControl = { z: undo, a: () => select(session.list, session.focus ?? undefined) };

  addEventListener("keydown", (event) => {
    const { target } = event;
    const key = event.key?.toLowerCase();
    if (!element.checkVisibility() || document.querySelector("dialog[open]")) return;
    if (target.matches("input, select, textarea")) return key === "escape" && take();
    if (target.matches("button, a") && (key === "enter" || key === " ")) return;
    if (byNumber(event)) return event.preventDefault();
    // AltGr, which some layouts need for brackets, comes as Ctrl with Alt.
    const control = (event.ctrlKey && !event.altKey) || event.metaKey;
    const action = control ? withControl[key] : (!event.altKey && moves[key]) || plain[key];
    if (!action) return;
    event.preventDefault();
    // A held Enter would accept chips faster than anyone can look at them.
    if (!event.repeat || key in moves) action(event);
  });

  // A control that was used by mouse gives the keys back, or Enter would press it again.
  const take = () => element.focus({ preventScroll: true });
  element.tabIndex = -1;
  element.addEventListener("click", (event) => {
    const used = event.composedPath().some((each) => each.matches?.("button, [type=range]"));
    if (event.detail && used) take();
  }, true);
  element.addEventListener("change", ({ target }) => target.matches("select:hover") && take());
  on("keys", take);
}
