// Small controls that several panes use.

import { button, emptyState, fill, h, number } from "../shell/dom.js";
import { showView, state } from "../shell/state.js";
import { classKey, classTag } from "./classes.js";
import { emit } from "./session.js";

/** Buttons of which one is pressed. `set(value, choices)` redraws; choices are {value: label}. */
export function segmented(choices, onchange) {
  const element = h(".segmented");
  element.set = (value, offered = choices) => {
    [element.value, choices] = [value, offered];
    const held = element.contains(document.activeElement);
    const option = ([key, label]) =>
      h("button", { "aria-pressed": key === value, onclick: () => onchange(element.set(key).value) }, label);
    fill(element, Object.entries(choices).map(option));
    if (held) element.querySelector("[aria-pressed=true]")?.focus();
    return element;
  };
  return element.set(Object.keys(choices)[0]);
}

export const menu = (label, choices, onchange) =>
  h(
    "select.compact",
    { "aria-label": label, title: label, onchange: ({ target }) => onchange(target.value) },
    Object.entries(choices).map(([value, text]) => h("option", { value }, text)),
  );

/** A side list of groups, each {key, title or label, size}. */
export function groupList(onpick) {
  const element = h("nav.groups.scroll", { "aria-label": "Classes" });
  element.set = (groups, current) => {
    const held = element.contains(document.activeElement);
    const row = ({ key, title, label, size }) =>
      h(
        "button.group",
        { "aria-pressed": key === current, "data-empty": !size, onclick: () => onpick(key) },
        label ? [classKey(label), classTag(label)] : h("span.clip.grow", title),
        h("span.muted", number(size)),
      );
    fill(element, groups.map(row));
    if (held) element.querySelector("[aria-pressed=true]")?.focus();
  };
  return element;
}

/** What stands in for a pane that needs a model. */
export function noModel() {
  const { queries, classes } = state.project;
  if (classes.filter((each) => each.chips).length >= 2) {
    const go = button("Go to Classify", () => showView("classify"), "primary");
    return emptyState("Nothing is classified yet", "Your classes are ready to learn from.", go);
  }
  const toChips = button("Go to Chips", () => showView("chips"), queries ? "" : "primary");
  if (!queries) {
    const advice = "Add a few labelled chips for each class, and the chips that you want classified.";
    return emptyState("Nothing to inspect yet", advice, toChips);
  }
  const find = button("Find examples", () => emit("open", "find"), "primary");
  const advice = "A model needs two classes with a chip each. You can find them among your chips.";
  return emptyState("No model yet", advice, find, toChips);
}
