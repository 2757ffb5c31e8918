// A class's score as a bar.

import { h, percent } from "../shell/dom.js";
import { colourOf } from "../shell/state.js";
import { classKey, classTag } from "./classes.js";

/** A probability. Rounding never makes it look certain. */
export const likelihood = (share) => (share >= 0.995 ? ">99%" : share < 0.005 ? "<1%" : percent(share));

/** One row of a `.scores`. With `onlabel`, the class's number stands beside it as a button. */
export function scoreRow(label, share, { text = likelihood(share), pressed, title, onclick, onlabel }) {
  const style = { "--share": share, "--colour": colourOf(label) };
  const name = `Label as ${label}`;
  return h(
    ".score",
    h("button.bar", { style, title, onclick, "aria-pressed": pressed }, classTag(label), h("span", text)),
    onlabel && h("button.give", { title: name, "aria-label": name, onclick: onlabel }, classKey(label)),
  );
}
