// Accuracy: the error matrix with its figures. A cell opens its chips.

import { count, emptyState, fill, h, number, percent } from "../shell/dom.js";
import { runJob } from "../shell/jobs.js";
import { colourOf } from "../shell/state.js";
import { classKey, classNames, classTag } from "./classes.js";
import { latestOnly, on, walk } from "./session.js";
import { chipGrid } from "./tiles.js";

// With more classes than this, each row lists its mistakes in place of a column for every class.
const LARGEST_MATRIX = 40;
const FIGURES = {
  producers: ["Producer's", "Producer's accuracy: the share of this class that was found"],
  users: ["User's", "User's accuracy: the share of this label that is right"],
  f1: ["F1", "The harmonic mean of user's and producer's accuracy"],
};

export function accuracyPane() {
  let [ids, opened, stale] = [[], null, false];
  const [headline, table, title] = [h(".headline"), h(".grow.scroll"), h(".line.small")];
  const strip = chipGrid({ strip: true });
  const element = h(".stack.accuracy", headline, table, h(".stack.opened", title, strip.element));

  function open([truth, predicted, members]) {
    [opened, ids] = [JSON.stringify([truth, predicted]), members];
    for (const cell of table.querySelectorAll("[data-pair]")) {
      cell.setAttribute("aria-pressed", cell.dataset.pair === opened);
    }
    const verdict = truth === predicted ? "rightly labelled" : ["taken for", classTag(predicted)];
    fill(title, h("strong", count(ids.length, "chip")), "of", classTag(truth), [verdict].flat().map((part) => h("span.line", part)));
    strip.show(ids);
    if (element.isConnected) walk(ids);
  }

  const measure = latestOnly(async () => {
    const found = await runJob("inspect/accuracy");
    stale = false;
    element.lastChild.hidden = headline.hidden = !found;
    if (!found) {
      const advice = "Label a second chip in some classes, or add chips to classify in class folders.";
      fill(table, emptyState("Nothing to test on yet", advice));
      return;
    }
    fill(headline, summary(found));
    fill(table, matrix(found, open));
    const wrong = ([truth, predicted]) => truth !== predicted;
    const worst = found.cells.toSorted((a, b) => wrong(b) - wrong(a) || b[2].length - a[2].length)[0];
    open(found.cells.find((cell) => JSON.stringify(cell.slice(0, 2)) === opened) ?? worst);
  });

  function enter() {
    fill(headline);
    fill(table, h(".waiting"));
    element.lastChild.hidden = true;
    return measure();
  }

  on("settled", () => (element.isConnected ? measure() : (stale = true)));
  const resume = () => (stale ? measure() : (strip.show(ids), walk(ids)));
  return { title: "Accuracy", element, enter, resume, columns: strip.columns };
}

function summary({ overall, interval, total, notes }) {
  const [low, high] = interval.map((share) => percent(share, 1));
  return [
    h("b", percent(overall, 1)),
    h("div", h("strong", "Overall accuracy"), h(".muted.small", `95% interval ${low} to ${high}, on ${count(total, "chip")}`)),
    h("p.muted.small.grow", notes.join(" ")),
  ];
}

function matrix(found, open) {
  const order = new Map(classNames().map((name, index) => [name, index]));
  const classes = found.classes.toSorted((a, b) => order.get(a) - order.get(b));
  const rows = Map.groupBy(found.cells, ([truth]) => truth);
  const full = classes.length <= LARGEST_MATRIX;

  function cellButton(cell, ...words) {
    const [truth, predicted, members] = cell;
    const total = rows.get(truth).reduce((sum, each) => sum + each[2].length, 0);
    const properties = {
      onclick: () => open(cell),
      title: `${number(members.length)} of ${truth} labelled ${predicted}`,
      "data-pair": JSON.stringify([truth, predicted]),
      style: { "--share": members.length / total },
    };
    return h(`button.${truth === predicted ? "right" : "wrong"}`, properties, `${members.length}`, words);
  }

  function row(truth) {
    const cells = new Map((rows.get(truth) ?? []).map((cell) => [cell[1], cell]));
    const commonest = [...cells.values()].sort((a, b) => b[2].length - a[2].length).slice(0, 4);
    const share = (name) => found[name][found.classes.indexOf(truth)];
    return h(
      "tr",
      h("th", { scope: "row" }, h(".line", classKey(truth), classTag(truth))),
      full
        ? classes.map((name) => h("td.cell", cells.has(name) && cellButton(cells.get(name))))
        : h("td.listed", h(".line", commonest.map((cell) => cellButton(cell, h("span.clip", cell[1]))))),
      Object.keys(FIGURES).map((name) => h("td.figure", share(name) == null ? "–" : percent(share(name)))),
    );
  }

  const column = (name) =>
    h("th.column", { title: name, style: { "--colour": colourOf(name) } }, classes.length <= 7 ? h(".clip", name) : classKey(name).textContent);
  const head = h(
    "tr",
    h("th.corner", "True ↓  Predicted →"),
    full ? classes.map(column) : h("th", "Labelled as"),
    Object.values(FIGURES).map(([name, meaning]) => h("th.figure", { title: meaning }, name)),
  );
  return h("table.matrix", { style: { "--classes": classes.length } }, h("thead", head), h("tbody", classes.map(row)));
}
