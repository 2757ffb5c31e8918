// The first step: choose a class, and click the scene to cut its chips.

import { classKey, classTag } from "../inspect/classes.js";
import { segmented } from "../inspect/controls.js";
import { post } from "../shell/api.js";
import { button, count, h, number } from "../shell/dom.js";
import { runJob } from "../shell/jobs.js";
import { colourOf, state, thumbnailUrl } from "../shell/state.js";
import { uploadButton } from "../shell/upload.js";
import { useFeatures } from "./opening.js";
import { change, distance, groundOf, labelsWanted, pixelsOf, session, viewer } from "./session.js";
import { frame, pin } from "./shapes.js";

const REMOVE_WITHIN_PX = 11;
const own = { chosen: null };
const unsaved = new Set();

const activeClass = () =>
  (state.project.classes.find(({ name }) => name === own.chosen) ?? state.project.classes[0])?.name;

function windowAround({ x, y }) {
  const { scene, plan } = session.data;
  if (x < 0 || y < 0 || x > scene.size[0] || y > scene.size[1]) return null;
  const sides = plan.size.map((side, axis) => Math.min(side, scene.size[axis]));
  const start = (at, axis) => Math.min(Math.max(Math.round(at - sides[axis] / 2), 0), scene.size[axis] - sides[axis]);
  return [...[x, y].map(start), ...sides];
}

function markAt(point) {
  const isHit = ({ window: [col, row, width, height] }) =>
    Math.hypot(col + width / 2 - point.x, row + height / 2 - point.y) * viewer.camera.scale < REMOVE_WITHIN_PX;
  return point && session.data.marks.findLast(isHit);
}

async function click(point) {
  const [hit, label, window] = [markAt(point), activeClass(), windowAround(point)];
  if (hit) return post("chips/remove", { ids: [hit.id] });
  if (!label) return document.querySelector("#map-view .new-class input").focus();
  if (!window) return;
  const mark = { label, window };
  unsaved.add(mark);
  try {
    await post("map/mark", { ...point, label });
    await session.reload();
  } finally {
    unsaved.delete(mark);
    viewer.redraw();
  }
}

function draw(context) {
  const hit = markAt(viewer.pointer);
  for (const { label, window } of [...session.data.marks, ...unsaved]) {
    frame(context, window, colourOf(label), { tint: 0.12 });
    if (window[2] * viewer.camera.scale > 24) pin(context, window, colourOf(label));
  }
  const next = viewer.pointer && windowAround(viewer.pointer);
  if (hit) pin(context, hit.window, "#18202b", "×");
  else if (next) frame(context, next, activeClass() ? colourOf(activeClass()) : "#fff", { dashed: true });
}

function classRow({ name, colour, chips }) {
  const pictures = (session.data.examples[name] ?? []).map((id) => h("img", { src: thumbnailUrl(id), alt: "" }));
  const onclick = () => change(own, { chosen: name });
  const row = h(
    "button.class-row.grow",
    { "aria-pressed": name === activeClass(), "aria-label": name, style: { "--colour": colour }, onclick },
    [classKey(name), classTag(name), h(".examples", pictures), h("span.muted.tally", number(chips))],
  );
  const remove = { title: `Remove ${name}`, "aria-label": `Remove ${name}`, onclick: () => post("chips/classes/remove", { name }) };
  return h(".line", row, !chips && h("button.btn.quiet.small", remove, "✕"));
}

const nameInput = h("input.grow", { type: "text", placeholder: "New class", "aria-label": "New class", required: true });
const newClass = h("form.line.new-class", { onsubmit: addClass }, nameInput, h("button.btn", "Add"));

async function addClass(event) {
  event.preventDefault();
  const name = nameInput.value.trim();
  await post("chips/classes/add", { name });
  nameInput.value = "";
  own.chosen = state.project.classes.find((each) => each.name.toLowerCase() === name.toLowerCase())?.name;
  viewer.canvas.focus();
  session.redraw();
}

function sizeField() {
  const { plan, settings: { unit } } = session.data;
  const metres = groundOf(plan.size);
  const side = unit === "m" ? Number(metres.toPrecision(3)) : plan.size[0];
  const input = h("input", { type: "number", min: 1, step: "any", value: side, "aria-label": "Chip size" });
  input.onchange = () => runJob("map/size", { side: input.valueAsNumber, unit }).catch((error) => {
    input.value = side;
    throw error;
  });
  const units = metres ? segmented({ px: "px", m: "m" }, (unit) => post("map/choose", { unit })).set(unit) : "px";
  const other = unit === "m" ? pixelsOf(plan.size) : metres && distance(metres);
  return h(".line.size", h("strong", "Chip size"), input, units, h("span.muted.small.clip", other));
}

function panel(go) {
  const { classes } = state.project;
  const examplePoints = session.data.scene.is_example && !session.data.marks.length;
  const next = button("Go on to the map", () => go("map"), "primary");
  Object.assign(next, { disabled: Boolean(labelsWanted()), title: labelsWanted() ?? "" });
  return [
    h(
      ".stack.grow.scroll",
      !classes.length && h("p.muted", "Name your first class, such as forest. Then click about five typical places for it."),
      classes.length > 0 && h(".class-rows", classes.map(classRow)),
      newClass,
    ),
    sizeField(),
    examplePoints && button("Add the example's points", () => useFeatures("labels", {})),
    uploadButton("Import points or polygons…", (upload) => useFeatures("labels", { upload })),
    next,
  ];
}

function hint() {
  const [name, hit] = [activeClass(), markAt(viewer.pointer)];
  if (hit) return ["Click to remove this chip of", classTag(hit.label)];
  if (!name) return "Add a class, then click the scene";
  const { chips } = state.project.classes.find((each) => each.name === name);
  return ["Click to add to", classTag(name), h("span.muted", count(chips, "chip"))];
}

export const labelStep = {
  title: "Label",
  panel,
  draw,
  hint,
  click,
  cursor: () => (markAt(viewer.pointer) ? "pointer" : "crosshair"),
  pickClass: (chosen) => change(own, { chosen }),
};
