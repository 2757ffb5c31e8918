// Results: every chip, by class, with its confidence.

import { count, h } from "../shell/dom.js";
import { ABOUT_UNFAMILIAR, unfamiliarIsOff } from "../shell/state.js";
import { classNames } from "./classes.js";
import { groupList, menu } from "./controls.js";
import { hasFailed, session, walk } from "./session.js";
import { chipGrid, STATES } from "./tiles.js";

const isQuery = (chip) => chip.state !== "support";
const isWrong = (chip) => chip.truth && chip.confidence != null && chip.truth !== chip.label;
const inState = (name) => ({ title: STATES[name], has: (chip) => chip.state === name });
const OTHER_GROUPS = {
  unfamiliar: inState("unfamiliar"),
  wrong: { title: "Known to be wrong", has: isWrong },
  analyst: inState("analyst"),
  failed: { title: "Empty or unreadable", has: hasFailed },
  waiting: inState("waiting"),
  support: { title: "Labelled chips", has: (chip) => chip.state === "support" },
};
const byName = new Intl.Collator("en", { numeric: true }).compare;
const ORDERS = {
  sure: (a, b) => (b.confidence ?? -1) - (a.confidence ?? -1),
  unsure: (a, b) => (a.confidence ?? 2) - (b.confidence ?? 2),
  name: (a, b) => byName(a.name, b.name),
};

export function resultsPane() {
  let [group, order, ids] = ["all", "sure", []];
  const grid = chipGrid();
  const groups = groupList((key) => ((group = key), enter()));
  const filter = h("input.compact", { type: "search", placeholder: "Filter by file name" });
  Object.assign(filter, { ariaLabel: filter.placeholder, oninput: () => enter() });
  const orders = { sure: "Most confident first", unsure: "Least confident first", name: "By name" };
  const sort = menu("Order", orders, (value) => ((order = value), enter()));
  const total = h("span.muted.small.grow");
  const caveat = h("p.notice.small");
  const chips = h(".stack.grow", h(".line", total, filter, sort), caveat, grid.element);

  function belongs(chip) {
    if (group in OTHER_GROUPS) return OTHER_GROUPS[group].has(chip);
    return isQuery(chip) && (group === "all" || group === `class ${chip.label}`);
  }

  function update() {
    caveat.textContent = unfamiliarIsOff() || (group === "unfamiliar" ? ABOUT_UNFAMILIAR : "");
    caveat.hidden = !caveat.textContent;
    const all = [...session.chips.values()];
    const queries = all.filter(isQuery);
    const byClass = Map.groupBy(queries, (chip) => chip.label);
    const others = Object.entries(OTHER_GROUPS)
      .map(([key, { title, has }]) => ({ key, title, size: all.filter(has).length }))
      .filter(({ key, size }) => size || key === group);
    const classes = classNames().map((label) => ({
      key: `class ${label}`,
      label,
      size: byClass.get(label)?.length ?? 0,
    }));
    groups.set([{ key: "all", title: "All results", size: queries.length }, ...others, ...classes], group);
  }

  /** The order is settled here and not after each label, so that chips stay under the hand. */
  function enter() {
    const classGone = group.startsWith("class ") && !classNames().includes(group.slice(6));
    if (classGone) group = "all";
    if (![...session.chips.values()].some(isQuery)) group = "support";
    const wanted = filter.value.trim().toLowerCase();
    const shown = [...session.chips.values()].filter(
      (chip) => belongs(chip) && chip.name.toLowerCase().includes(wanted),
    );
    ids = shown.sort(ORDERS[order]).map((chip) => chip.id);
    total.textContent = ids.length ? count(ids.length, "chip") : "No chips here";
    resume();
  }

  function resume() {
    update();
    grid.show(ids);
    walk(ids);
  }

  const element = h(".beside", groups, chips);
  return { title: "Results", element, enter, resume, update, columns: grid.columns };
}
