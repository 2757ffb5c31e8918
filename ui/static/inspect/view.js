// Inspect: a pane of chips on the left, and the chip in focus on the right.

import { button, fill, h } from "../shell/dom.js";
import { onPoll, state, watch } from "../shell/state.js";
import { accuracyPane } from "./accuracy.js";
import { noModel, segmented } from "./controls.js";
import { explainPane } from "./explain.js";
import { findPane } from "./find.js";
import { inspector } from "./inspector.js";
import { listenToKeys, showKeys } from "./keyboard.js";
import { edit, isWorking, ownRuns, reload, undo } from "./labelling.js";
import { projectionPane } from "./projection.js";
import { resultsPane } from "./results.js";
import { reviewPane } from "./review.js";
import { emit, on, select, session } from "./session.js";

export function mount(element) {
  const panes = paneSwitch({
    results: resultsPane(),
    explain: explainPane(),
    review: reviewPane(),
    projection: projectionPane(),
    accuracy: accuracyPane(),
    find: findPane(),
  });
  const main = h("section.card.stack.main", h(".line", panes.tabs, newsLine()), panes.body);
  fill(element, h(".full-view.layout", main, inspector()));
  listenToKeys(element, panes);

  let shown = null;
  watch(element, async (project) => {
    if (isWorking()) return;
    await reload();
    // The analyst's own labels leave each pane as it is. Any other change starts them afresh.
    const foreignRun = ownRuns.has(project.run?.id) ? shown?.run : project.run?.id;
    const rest = JSON.stringify([session.chips.size, project.rendering]);
    const changed = !shown || shown.run !== foreignRun || shown.rest !== rest;
    // A pane that was chosen while the chips were still loading stays.
    const first = shown ? !shown.run && foreignRun : !panes.isOpen();
    shown = { run: foreignRun, rest };
    const filled = project.classes.filter((each) => each.chips).length;
    if (changed) panes.reset(first ? (project.queries && !project.run && filled < 2 ? "find" : "results") : null);
  });
  new IntersectionObserver(([{ isIntersecting }]) => isIntersecting && emit("keys")).observe(element);
}

/**
 * A pane has an `element`; `enter()` builds it afresh, `resume()` returns to it as it was, and
 * `update()` follows a change of labels.
 */
function paneSwitch(panes) {
  const names = Object.keys(panes);
  const tabs = segmented(Object.fromEntries(names.map((name) => [name, panes[name].title])), open);
  const body = h(".grow.pane", h(".waiting"));
  const entered = new Set();
  let [current, source] = [undefined, "results"];

  function open(name) {
    tabs.set(name);
    if (name !== "explain") source = name;
    current = state.project.run || panes[name].needsModel === false ? panes[name] : null;
    fill(body, current?.element ?? noModel());
    if (!current) return select([]);
    const seen = entered.has(name);
    entered.add(name);
    return Promise.resolve(seen ? current.resume() : current.enter()).catch((error) => {
      entered.delete(name);
      throw error;
    });
  }

  on("open", open);
  on("chips", () => current?.update?.());
  on("labelled", (ids) => (panes[source].afterLabel ?? advance)(ids));
  return {
    tabs,
    body,
    reset: (name) => (entered.clear(), void open(name ?? tabs.value)),
    isOpen: () => current !== undefined,
    turn: (by) => open(names.at((names.indexOf(tabs.value) + by) % names.length)),
    toggleExplain: () => open(tabs.value === "explain" ? source : "explain"),
    columns: () => current?.columns?.() ?? 1,
  };
}

function advance(ids) {
  const labelled = new Set(ids);
  const last = session.list.findLastIndex((id) => labelled.has(id));
  if (last >= 0) select([session.list[last + 1] ?? session.list[last]]);
}

/** What the last label did, with Undo. */
function newsLine() {
  const [action, effect] = [h("span.clip"), h("span.clip.muted")];
  const words = h(".grow.news", { role: "status" }, action, effect);
  const update = button("Update", () => (edit(), emit("news", {})), "small");
  update.title = "Chips or labels have changed since these results";
  const back = button(["Undo", h("kbd", "Z")], undo, "small");
  const help = button("?", showKeys, "small.quiet");
  Object.assign(help, { title: "Keys", ariaLabel: "Keys" });

  function draw() {
    back.disabled = !state.project.undo_steps;
    const { stale, run, settings } = state.project;
    update.hidden = !stale || isWorking() || JSON.stringify(run.settings) !== JSON.stringify(settings);
    words.setAttribute("aria-busy", isWorking());
  }
  on("news", (news) => {
    if (news.action) action.textContent = news.action;
    effect.textContent = news.effect ?? (state.project.run ? "Updating the predictions…" : "");
    draw();
  });
  onPoll(draw);
  return [words, update, back, help];
}
