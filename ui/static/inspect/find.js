// Find: first examples from words, from class names, or from the few chips there are.

import { button, count, emptyState, fill, h, number } from "../shell/dom.js";
import { runJob } from "../shell/jobs.js";
import { isOffline, showView, state, thumbnailUrl } from "../shell/state.js";
import { classNames, classTag } from "./classes.js";
import { groupList, segmented } from "./controls.js";
import { likelihood } from "./scores.js";
import { emit, isLabelled, on, session, walk } from "./session.js";
import { chipGrid } from "./tiles.js";

const SUREST = 5;
const PROMPTS = {
  text: ["Search your chips in words", "Describe what you are after, then label the good matches to start a class."],
  like: ["More like these", "Choose a class above, or select any chips and press M, to rank the others by likeness."],
  names: ["A first pass from names alone", "Name your classes. Each chip gets a first guess, and the ones that you accept become examples."],
};

export function findPane() {
  /** For each mode: {found: [[id, score, label]], what}. */
  const searches = {};
  let [ids, scores, group, themes] = [[], new Map(), "surest", null];
  const modes = segmented({ text: "By words", like: "By example", names: "By class names" }, () => resume());
  const [ask, body, footer] = [h(".line.grow"), h(".beside.grow"), h(".line.footer")];
  const figure = (chip) => (modes.value === "names" && !isLabelled(chip) ? likelihood(scores.get(chip.id) ?? 0) : "");
  const grid = chipGrid({ figure });
  const groups = groupList((key) => ((group = key), resume()));
  const element = h(".stack.find", h(".line", modes, ask), body, footer);

  async function search(mode, request, what) {
    modes.set(mode);
    searches[mode] = { what, found: await runJob(`inspect/find/${mode}`, request) };
    if (!element.isConnected) return;
    session.selected.clear();
    resume();
    emit("keys");
  }

  const words = form("Such as “harbour with boats”", "Search", (text) => search("text", { text }, `Best matches for “${text}” first.`));
  const names = form("Such as: forest, river, harbour", "Guess", (text) => {
    const typed = text.split(/[,;，、]/).map((name) => name.trim()).filter(Boolean);
    return search("names", { names: typed }, "Guessed from the names alone. Accept the ones that are right.");
  });
  const suggest = (style) => button("Suggest words", showThemes, style);
  const like = (chips, what) => search("like", { ids: chips }, `Most like ${what} first.`);

  async function showThemes() {
    themes = await runJob("inspect/find/themes");
    searches.text = { what: "What your chips seem to show. Choose a word to see its matches." };
    if (element.isConnected) resume();
  }

  function theme([word, size, id]) {
    const onclick = () => ((words.input.value = word), words.requestSubmit());
    const caption = h(".line.spread", h("strong.clip", word), h("span.muted", number(size)));
    return h("button", { onclick, title: `Search for ${word}` }, h("img", { src: thumbnailUrl(id), alt: "" }), caption);
  }

  function prompt() {
    const toChips = button("Go to Chips", () => showView("chips"), "primary");
    if (!state.project.queries) return emptyState("No chips to search", "Add the chips that you want classified.", toChips);
    if (modes.value !== "text") return emptyState(...PROMPTS[modes.value]);
    return themes ? h(".themes.grow.scroll", themes.map(theme)) : emptyState(...PROMPTS.text, suggest());
  }

  function examples() {
    const labelled = Map.groupBy([...session.chips.values()].filter(isLabelled), (chip) => chip.label);
    const choice = (label) =>
      button(classTag(label), () => like(labelled.get(label).map((chip) => chip.id), label), "small");
    return h(".line.grow.scroll", classNames().filter((label) => labelled.has(label)).map(choice));
  }

  function update() {
    const known = classNames();
    names.input.placeholder = known.length > 1 ? `Add to your ${known.length} classes, or just press Guess` : "Such as: forest, river, harbour";
    names.input.required = known.length < 2;
    if (modes.value === "like") fill(ask, examples());
    fill(footer, h("span.muted.small.grow.clip", searches[modes.value]?.what), nextStep());
  }

  function resume() {
    const { found } = searches[modes.value] ?? {};
    fill(ask, { text: [words, found && suggest("small")], names }[modes.value]);
    update();
    if (!found?.length) {
      fill(body, prompt());
      walk([]);
      return;
    }
    const byClass = Map.groupBy(found, ([, , label]) => `class ${label}`);
    const classes = classNames().map((label) => ({ key: `class ${label}`, label, size: byClass.get(`class ${label}`)?.length ?? 0 }));
    const surest = classes.flatMap(({ key }) => byClass.get(key)?.slice(0, SUREST) ?? []);
    const overall = { surest: ["Surest of each class", surest], all: ["All guesses", found] };
    groups.set([...Object.entries(overall).map(([key, [title, rows]]) => ({ key, title, size: rows.length })), ...classes], group);
    const grouped = modes.value === "names";
    const shown = grouped ? (overall[group]?.[1] ?? byClass.get(group) ?? []) : found;
    ids = shown.map(([id]) => id).filter((id) => session.chips.has(id));
    scores = new Map(shown.map(([id, score]) => [id, score]));
    fill(body, grouped && groups, grid.element);
    session.proposals = new Map(shown.flatMap(([id, , label]) => (label ? [[id, label]] : [])));
    grid.show(ids);
    walk(ids, session.proposals);
  }

  function enter() {
    for (const mode of Object.keys(searches)) delete searches[mode];
    themes = null;
    if (isOffline()) modes.set("like"); // It can't read words.
    resume();
  }

  on("like", () => {
    const chips = [...session.selected];
    if (!chips.length) return;
    emit("open", "find");
    like(chips, chips.length > 1 ? `those ${count(chips.length, "chip")}` : session.chips.get(chips[0]).name);
  });
  on("search", () => {
    emit("open", "find");
    modes.set("text");
    resume();
    words.input.select();
  });
  return { title: "Find", element, enter, resume, update, columns: grid.columns, needsModel: false };
}

/** Before the first run: the classes that still need an example, or the way on. */
function nextStep() {
  const { run, classes } = state.project;
  const empty = classes.filter((each) => !each.chips).map((each) => each.name);
  if (run || classes.length < 2) return null;
  if (!empty.length) return button("Go to Classify", () => showView("classify"), "small.primary");
  const which = empty.length > 2 ? `${empty.length} classes` : empty.join(" or ");
  return h("span.badge.clip.lacking", { title: empty.join(", ") }, `No example yet of ${which}`);
}

function form(placeholder, action, submit) {
  const input = h("input.compact.grow", { type: "search", placeholder, required: true, "aria-label": action });
  const onsubmit = (event) => (event.preventDefault(), submit(input.value.trim()));
  return Object.assign(h("form.line.grow", { onsubmit }, input, h("button.btn.small.primary", action)), { input });
}
