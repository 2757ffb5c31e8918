// The Chips view: labelled chips on the left, chips to classify on the right.

import { get, post } from "../shell/api.js";
import { button, count, emptyState, fill, h, number } from "../shell/dom.js";
import { virtualGrid } from "../shell/grid.js";
import { runJob } from "../shell/jobs.js";
import { confirmDialog } from "../shell/overlay.js";
import { showView, watch } from "../shell/state.js";
import { acceptDrops } from "../shell/upload.js";
import { addButtons, addUpload } from "./adding.js";
import { addClass, classRows, removableTile } from "./classes.js";
import { editRendering } from "./rendering.js";
import { showReport } from "./report.js";

export function mount(element) {
  const bar = h(".card.line.chips-bar");
  const support = acceptDrops(h("section.card.stack", { id: "support-zone" }), addUpload("support"));
  const query = acceptDrops(h("section.card.stack", { id: "query-zone" }), addUpload("query"));
  const rows = h(".grow.scroll.class-rows");
  const grid = virtualGrid(([id, name]) => removableTile(id, name), { size: 72, gap: 6 });
  grid.element.classList.add("grow");
  fill(element, h(".stack.full-view", bar, h(".grow.chips-columns", support, query)));

  watch(element, async (project) => {
    const chips = await get("chips/list");
    const [classesTop, gridTop] = [rows.scrollTop, grid.element.scrollTop];
    const isEmpty = !project.classes.length && !project.queries;
    fill(bar, isEmpty ? welcome(project) : toolbar(project));
    fill(rows, classRows(project.classes, chips.support));
    fill(support, supportHeader(project), project.classes.length ? rows : noSupport());
    fill(query, queryHeader(chips.query), project.queries ? grid.element : noQueries());
    grid.show(chips.query);
    [rows.scrollTop, grid.element.scrollTop] = [classesTop, gridTop];
  });
}

function welcome(project) {
  return [
    h(
      ".grow",
      h("h2", "Show it a few chips of each class, and it labels the rest"),
      h("p.muted", "Your files go no further than the machine that runs this app. Work is saved as you go."),
    ),
    reportButton(project),
    button("Fetch real EuroSAT chips (94 MB)", () => runJob("chips/example/eurosat")),
    button("Load the example", () => runJob("chips/example/synthetic"), "primary"),
  ];
}

function toolbar(project) {
  const text = [project.rendering_text, project.credit].filter(Boolean).join(" ");
  return [
    project.rendering_text && button("What the model sees", editRendering),
    h("p.grow.clip.muted.small", { title: text }, text),
    reportButton(project),
    button("Next: Classify →", () => showView("classify"), "primary"),
  ];
}

function reportButton({ remarks: { taken, doubtful, skipped } }) {
  if (!taken && !doubtful && !skipped) return null;
  const badges = [
    doubtful > 0 && h("span.badge.warning", `${number(doubtful)} doubtful`),
    skipped > 0 && h("span.badge.error", `${number(skipped)} skipped`),
  ];
  return button(["Intake report", badges], showReport);
}

const header = (title, summary, ...actions) =>
  h(".line", h("h2.clip", title), h("span.grow.clip.muted", summary), actions);

function supportHeader({ classes, support }) {
  if (!classes.length) return header("Labelled chips");
  const summary = `${number(support)} in ${count(classes.length, "class", "classes")}`;
  const newClass = button("New class", addClass, "small");
  return header("Labelled chips", summary, newClass, addButtons("support", "small"));
}

function queryHeader(chips) {
  if (!chips.length) return header("To classify");
  async function clear() {
    const what = `${count(chips.length, "chip")} will leave the project, with any labels you gave them.`;
    if (await confirmDialog("Remove all chips to classify?", what, "Remove all")) {
      await post("chips/remove", { ids: chips.map(([id]) => id) });
    }
  }
  const actions = [addButtons("query", "small"), button("Clear", clear, "small.quiet")];
  return header("To classify", number(chips.length), actions);
}

function dropHint(sketch, title, advice, ...actions) {
  const hint = emptyState(title, advice, actions);
  hint.prepend(h("img.sketch", { src: `/ui/chips/${sketch}.svg`, alt: "" }));
  return h(".grow.drop-zone", hint);
}

const noSupport = () =>
  dropHint(
    "class-folders",
    "Drop a folder of class folders",
    "Five chips a class is a good start. A zip works too, and so do images with a CSV or Excel " +
      "table of file and label.",
    addButtons("support"),
    button("New class", addClass),
  );

const noQueries = () =>
  dropHint(
    "unlabelled",
    "Drop the chips to classify",
    "GeoTIFF, JPEG, PNG, JPEG 2000 or WebP, with any number of bands. A whole scene goes to Map.",
    addButtons("query"),
  );
