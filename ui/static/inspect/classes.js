// Choosing a class: by its number on the keyboard, or by typing its name.

import { fill, h, swatch } from "../shell/dom.js";
import { overlay } from "../shell/overlay.js";
import { colourOf, state } from "../shell/state.js";

const SECOND_DIGIT_MS = 600;

export const classNames = () => state.project.classes.map((each) => each.name);

/** The number to type for a class. It stays the same while classes are added. */
export function classKey(name) {
  const number = classNames().indexOf(name) + 1;
  return number ? h("kbd", String(number)) : h("span");
}

export const classTag = (name) =>
  h("span.class-tag", { title: name }, swatch(colourOf(name)), h("span.clip", name));

/** A keydown handler that calls `pick(name)` for a class's number, and says if it took the key. */
export function classKeys(pick) {
  let typed = "";
  let timer;
  function finish() {
    clearTimeout(timer);
    const name = classNames()[Number(typed) - 1];
    typed = "";
    if (name) pick(name);
  }
  // Whatever comes next may move to another chip, and the number was meant for this one.
  addEventListener("pointerdown", () => typed && finish(), true);
  return (event) => {
    // By place as well as by character, since some layouts need Shift for digits.
    const digit = /^\d$/.test(event.key) ? event.key : /^Digit(\d)$/.exec(event.code)?.[1];
    if (!digit || event.ctrlKey || event.metaKey || event.altKey) {
      if (!typed) return false;
      if (event.key === "Escape") typed = "";
      finish();
      return event.key === "Enter" || event.key === "Escape";
    }
    if (event.repeat) return true;
    typed += digit;
    clearTimeout(timer);
    const couldGoOn = Number(typed) * 10 <= state.project.classes.length;
    if (couldGoOn) timer = setTimeout(finish, SECOND_DIGIT_MS);
    else finish();
    return true;
  };
}

/** Ask for a class, old or new. Resolves null if the question is dismissed. */
export function pickClass(title, { value = "", allowNew = true } = {}) {
  const placeholder = allowNew ? "Find a class, or name a new one" : "Find a class";
  const input = h("input", { type: "text", value, placeholder, "aria-label": "Class" });
  const list = h(".choices", { role: "listbox" });
  const element = h("dialog.class-picker", { "aria-label": title }, h("h2", title), input, list);
  let [choices, place, picked] = [[], 0, null];

  function pick(name) {
    picked = name ?? null;
    element.close();
  }
  function draw() {
    const wanted = input.value.trim();
    const at = (name) => name.toLowerCase().indexOf(wanted.toLowerCase());
    const known = classNames().filter((name) => at(name) >= 0);
    const exact = (name) => name.length === wanted.length;
    known.sort((a, b) => exact(b) - exact(a) || Math.sign(at(a)) - Math.sign(at(b)));
    choices = allowNew && wanted && !known.some(exact) ? [...known, wanted] : known;
    place = Math.max(0, Math.min(place, choices.length - 1));
    const option = (name, index) =>
      h(
        ".choice",
        { role: "option", "aria-selected": index === place, onclick: () => pick(name) },
        index < known.length ? [classTag(name), classKey(name)] : h("span.clip", `New class “${name}”`),
      );
    fill(list, choices.map(option));
    list.children[place]?.scrollIntoView({ block: "nearest" });
  }
  input.oninput = () => ((place = 0), draw());
  input.onkeydown = (event) => {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || (!move && event.key !== "Enter")) return;
    event.preventDefault();
    event.stopPropagation();
    if (!move) return pick(choices[place]);
    place += move;
    draw();
  };
  element.onclick = ({ target }) => target === element && element.close();
  overlay.append(element);
  element.showModal();
  input.select();
  draw();
  return new Promise((resolve) => {
    element.onclose = () => {
      element.remove();
      resolve(picked);
    };
  });
}
