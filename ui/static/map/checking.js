// The third step: label a random sample without seeing the map, and learn how right the map is.

import { classKey, pickClass } from "../inspect/classes.js";
import { post } from "../shell/api.js";
import { button, count, h, number, percent, swatch } from "../shell/dom.js";
import { confirmDialog } from "../shell/overlay.js";
import { colourOf, state, thumbnailUrl } from "../shell/state.js";
import { showEstimates } from "./estimates.js";
import { change, session, viewer } from "./session.js";
import { pin, ringOf, spotlight } from "./shapes.js";

const CELL_SHARE_OF_VIEW = 0.38;
const own = { at: null };
const sizeInput = h("input", { type: "number", min: 10, max: 5000, value: 100, "aria-label": "Sample size" });

/** Labels that the server has yet to confirm, so that quick keys never wait for it. */
const unsaved = new Map();
let saving = Promise.resolve();

const cells = () => session.data.sample?.cells ?? [];
const labelOf = (index) => unsaved.get(index) ?? cells()[index].true;
const labelled = () => cells().filter((_, index) => labelOf(index)).length;

function visit(at) {
  change(own, { at: cells()[at] ? at : null });
  if (own.at == null) return viewer.fit();
  const [col, row, width, height] = cells()[at].window;
  const side = Math.max(width, height, session.data.plan.size[1] / 2);
  viewer.moveTo({ x: col + width / 2, y: row + height / 2, scale: (CELL_SHARE_OF_VIEW * viewer.height) / side });
}

const goOn = () => visit(cells().findIndex((_, index) => !labelOf(index)));

function give(label, index = own.at) {
  if (index == null || !label) return;
  unsaved.set(index, label);
  const save = () => post(`map/sample/${index}`, { label }).then(session.reload);
  const forget = () => unsaved.get(index) === label && unsaved.delete(index);
  saving = saving.then(save, save).finally(() => (forget(), session.redraw()));
  goOn();
}

async function drawSample() {
  const warning = `The ${count(labelled(), "label")} that you gave the last one will be lost.`;
  if (labelled() && !(await confirmDialog("Draw a new sample?", warning, "Draw"))) return;
  await post("map/sample", { size: sizeInput.valueAsNumber });
  await session.reload();
  goOn();
}

// The sample keeps the names that classes had when it was drawn; their colours don't change.
const presentName = (colour) => state.project.classes.find((each) => each.colour === colour)?.name;
const sampleName = (name) => session.data.sample?.classes.find(([, colour]) => colour === colourOf(name))?.[0] ?? name;

function question() {
  function choice([name, colour]) {
    const examples = session.data.examples[presentName(colour)] ?? [];
    return h(
      "button.class-row",
      { "aria-pressed": name === labelOf(own.at), "aria-label": name, style: { "--colour": colour }, onclick: () => give(name) },
      [classKey(presentName(colour)), h("span.class-tag", swatch(colour), h("span.clip", name))],
      h(".examples", examples.map((id) => h("img", { src: thumbnailUrl(id), alt: "" }))),
    );
  }
  const other = async () => {
    const name = await pickClass("This cell is mostly");
    if (name) give(sampleName(name));
  };
  const back = Object.assign(button("Back", () => visit(own.at - 1)), { disabled: !own.at });
  return [
    h("h3", "What covers most of the square?"),
    h(".stack.grow.scroll", h(".class-rows", session.data.sample.classes.map(choice)), button("Something else…", other, "quiet")),
    progress(),
    h(".line.actions", back, button("Pause", () => visit(null))),
  ];
}

const progress = () =>
  h(
    ".sample-progress",
    h("progress", { value: labelled() / cells().length, "aria-label": "Sample" }),
    h("span.muted.small", `${number(labelled())} of ${count(cells().length, "cell")} labelled`),
  );

function findings({ accuracy, is_current: isCurrent }) {
  const earlier = !isCurrent && h("p.notice.warning.small", "This sample judges an earlier map. Draw a new one for the present map.");
  if (!accuracy) return [earlier, h("p.muted", "Estimates appear once a few cells of every mapped class have your label.")];
  const { value, low, high } = accuracy.overall;
  return [
    h(
      ".overall",
      h("span.muted", "Overall accuracy, weighted by area"),
      h("strong", percent(value)),
      h(".interval", { style: { "--low": low, "--high": high, "--value": value } }),
      h("span.muted.small", `95% interval: ${percent(low)} to ${percent(high)}`),
    ),
    earlier,
    button("Areas and error matrix", () => showEstimates(accuracy, new Map(session.data.sample.classes))),
  ];
}

function panel(go) {
  const { sample, has_finished_map: hasMap } = session.data;
  if (sample && own.at != null) return question();
  const about = [
    h("p", "How right is the map, and how much of each class is really there?"),
    h("p.muted", "You label random cells from every mapped class, away from the training chips. The map is hidden meanwhile, and the model never learns from your answers."),
  ];
  const isOpen = labelled() < cells().length;
  const drawing = h(".line.size", sizeInput, "cells", button(sample ? "Draw anew" : "Draw a sample", drawSample, sample ? "" : "primary"));
  return [
    h(".stack.grow.scroll", sample ? findings(sample) : about),
    sample && progress(),
    hasMap ? drawing : button("Make the map first", () => go("map"), "primary"),
    isOpen && button("Go on labelling", goOn, "primary"),
  ];
}

function draw(context) {
  if (cells()[own.at]) {
    const [col, row, width, height] = cells()[own.at].window;
    return spotlight(context, [ringOf([col, row, col + width, row + height])], session.data.scene.size, 0.25);
  }
  const colours = new Map(session.data.sample?.classes);
  cells().forEach(({ window }, index) => pin(context, window, colours.get(labelOf(index)) ?? "#18202b"));
}

function cellNear({ x, y }) {
  const isNear = ({ window: [col, row, width, height] }) =>
    Math.hypot(col + width / 2 - x, row + height / 2 - y) * viewer.camera.scale < 10;
  return own.at == null ? cells().findIndex(isNear) : -1;
}

export const checkStep = {
  title: "Check",
  panel,
  draw,
  hint: () => own.at != null && `Cell ${number(own.at + 1)} of ${number(cells().length)}: press its class's number`,
  click: (point) => cellNear(point) >= 0 && visit(cellNear(point)),
  cursor: () => (viewer.pointer && cellNear(viewer.pointer) >= 0 ? "pointer" : "grab"),
  pickClass: (name) => give(sampleName(name)),
  escape: () => own.at != null && visit(null),
  leave: () => own.at != null && visit(null),
};
