// The last run in brief, or what is needed before the first.

import { post } from "../shell/api.js";
import { button, count, duration, emptyState, h, number, swatch } from "../shell/dom.js";
import { chipTile } from "../shell/grid.js";
import { dialog } from "../shell/overlay.js";
import { ABOUT_UNFAMILIAR, colourOf, isActive, showView, state } from "../shell/state.js";

export function runCard(project, outcome, job) {
  const { run } = project;
  const isBusy = job && isActive(job);
  if (!run && isBusy) return emptyState(`${job.title}…`, "It runs on the server, so you can close or reload this page.");
  if (!run) return beforeFirstRun(project);
  const { unfamiliar = 0, nodata = 0, unreadable = 0, ok = 0 } = outcome.statuses ?? {};
  const how = `${outcome.titles[run.settings.method]}, ${run.settings.finetune ? "fine-tuned" : "frozen"}`;
  const notes = unfamiliar ? [...run.notes, ABOUT_UNFAMILIAR] : run.notes;
  const next = ok + unfamiliar ? ["Inspect →", "inspect"] : ["Map a scene →", "map"];
  return [
    h(
      ".line",
      h(
        ".grow",
        h("h2", ok + unfamiliar ? `${count(ok + unfamiliar, "chip")} classified` : "The model is ready"),
        h("p.muted.small", `${how} · on ${run.device.toUpperCase()} · ${duration(run.seconds)}`),
      ),
      unfamiliar > 0 && h("span.badge.warning", `${number(unfamiliar)} unfamiliar`),
      nodata + unreadable > 0 && h("span.badge.error", `${number(nodata + unreadable)} unusable`),
      describeButton(),
      button(next[0], () => showView(next[1]), "primary"),
    ),
    project.stale &&
      !isBusy &&
      h("p.notice.warning", "Chips or settings have changed since. Press Classify to catch up."),
    ok + unfamiliar > 0 && classBars(outcome.labels),
    notes.length > 0 && h(".scroll.run-notes", notes.map((note) => h("p.muted.small", note))),
  ];
}

function beforeFirstRun({ classes, support, queries }) {
  const back = button("Go to Chips", () => showView("chips"), "primary");
  if (classes.filter((each) => each.chips).length < 2) {
    const find = queries > 0 && button("Find some among my chips", () => showView("inspect"));
    return emptyState("Two classes are needed", "Add a few labelled chips to each first.", back, find);
  }
  const learn = `learn ${count(classes.length, "class", "classes")} from ${count(support, "chip")}`;
  const advice = queries
    ? `It will ${learn}, and label ${number(queries)} more. Auto suits most jobs.`
    : `It will ${learn}. Then add chips to classify, or map a scene.`;
  return emptyState("Ready: press Classify", advice, describeButton());
}

function classBars(labels) {
  const most = Math.max(1, ...labels.map(([, chips]) => chips));
  const bar = ([name, chips, surest]) =>
    h(
      ".class-bar",
      h("span.clip", { title: name }, name),
      h(".bar", { style: { "--colour": colourOf(name), "--share": chips / most } }),
      h("span.muted", number(chips)),
      h(".surest", surest.map((id) => chipTile({ id, name: `Among the surest of ${name}` }))),
    );
  return h(".grow.scroll.class-bars", labels.map(bar));
}

const describeButton = () => button("Describe classes", describeClasses);

async function describeClasses() {
  const { classes } = state.project;
  const inputs = classes.map(({ name, description }) =>
    h("input.grow", { type: "text", value: description, placeholder: name, "aria-label": name }),
  );
  const row = ({ name, colour }, i) =>
    h(".line", swatch(colour), h("span.clip.described", { title: name }, name), inputs[i]);
  const advice =
    "Auto and CLTP-ML read class names. Where a name is a code or is vague, say in English what " +
    "the class looks like from above, such as “rows of solar panels”.";
  const content = [h("p.muted", advice), h(".stack.scroll.descriptions", classes.map(row))];
  if (!(await dialog("Describe classes", content, { action: "Save", wide: true }))) return;
  for (const [i, { name, description }] of classes.entries()) {
    if (inputs[i].value === description) continue;
    await post("classify/describe", { name, description: inputs[i].value });
  }
}
