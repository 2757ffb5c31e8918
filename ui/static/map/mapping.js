// The second step: make the map, read its legend, and take it away.

import { segmented } from "../inspect/controls.js";
import { likelihood } from "../inspect/scores.js";
import { download, post } from "../shell/api.js";
import { button, count, h, percent, swatch } from "../shell/dom.js";
import { runJob } from "../shell/jobs.js";
import { colourOf, isOffline } from "../shell/state.js";
import { uploadButton } from "../shell/upload.js";
import { cellCard } from "./cell.js";
import { cellAt, drawCells } from "./cells.js";
import { useFeatures } from "./opening.js";
import { change, distance, groundOf, labelsWanted, mappingJob, pixelsOf, rounded, session, viewer } from "./session.js";
import { frame, pin, ringOf, spotlight } from "./shapes.js";

const own = { isDrawing: false };
const card = cellCard();
const sizeOf = (sides) => (groundOf(sides) ? distance(groundOf(sides)) : pixelsOf(sides));

function draw(context) {
  const { area, marks, scene } = session.data;
  drawCells(context);
  const drawn = viewer.box?.flatMap(({ x, y }) => [x, y]);
  if (drawn || area.length) spotlight(context, drawn ? [ringOf(drawn)] : area, scene.size);
  for (const { label, window } of marks) pin(context, window, colourOf(label));
  const hovered = !own.isDrawing && viewer.pointer && cellAt(viewer.pointer);
  if (hovered) frame(context, hovered.extent, "#fff", { width: 1 });
  card.draw(context);
}

function legend({ legend: entries, note }) {
  function row({ name, colour, share, hectares }, index) {
    const isAlone = session.only === index;
    const onclick = () => change(session, { only: isAlone ? null : index });
    const title = isAlone ? "Show all classes" : `Show only ${name}`;
    return h(
      "button.legend-row",
      { "aria-pressed": isAlone, title, onclick, style: { "--colour": colour, "--share": share } },
      [swatch(colour), h("span.clip.grow", name)],
      [hectares != null && h("span", `${rounded(hectares)} ha`), h("span.muted.share", percent(share))],
    );
  }
  const { show_unfamiliar: checked } = session.data.settings;
  const hasUnfamiliar = entries.at(-1).share > 0;
  const onchange = () => post("map/choose", { show_unfamiliar: !checked });
  return [
    h(".legend", entries.map(row).slice(0, hasUnfamiliar ? undefined : -1)),
    (hasUnfamiliar || !checked) &&
      h("label.line.small", h("input", { type: "checkbox", checked, onchange }), "Set apart cells that resemble no class"),
    note && h("p.notice.warning.small", note),
  ];
}

function options() {
  const { plan, settings, area } = session.data;
  const choose = (detail) => post("map/choose", { detail: Number(detail) });
  const detail = segmented({ 1: "Coarse", 2: "Fine", 4: "Finest" }, choose).set(`${settings.detail}`);
  const startBox = () => change(own, { isDrawing: !own.isDrawing });
  const areaControls = area.length
    ? [h("span.clip.grow", settings.area_name), button("Clear", () => post("map/area/clear"), "small")]
    : [
        h("span.muted.clip.grow", "Whole scene"),
        button(own.isDrawing ? "Cancel" : "Draw", startBox, "small"),
        uploadButton("File…", (upload) => useFeatures("area", { upload }), { style: "small" }),
      ];
  const explanation = plan.stride && `Windows of ${pixelsOf(plan.size)} at a stride of ${pixelsOf(plan.stride)}`;
  const cells = plan.stride && `${count(plan.cells, "cell")} of ${sizeOf(plan.stride)}`;
  return h(
    "fieldset.stack.options",
    { disabled: Boolean(mappingJob()) },
    h(".line", h("strong", "Area"), areaControls),
    h(".line", h("strong", "Detail"), detail),
    plan.problem
      ? h("p.notice.warning.small", plan.problem)
      : h("p.muted.small", { title: explanation }, `${cells}; windows of ${pixelsOf(plan.size)}`),
  );
}

function actions(go) {
  const { map, has_finished_map: hasFinished, plan } = session.data;
  if (labelsWanted()) return [hasFinished && downloadButton(), button(h("span.clip", labelsWanted()), () => go("label"), "primary")];
  const isSame = map && !map.is_preview && map.is_current && map.is_as_planned;
  const isDraft = map && (map.is_preview || map.done < map.total);
  if (isSame && !isDraft && !mappingJob()) {
    return h(".line.actions", button("Check accuracy", () => go("check")), downloadButton("primary"));
  }
  const verb = isSame ? "Resume" : hasFinished ? "Update the map" : "Make the map";
  const preview = button("Preview", () => runJob("map/preview", { bounds: viewer.bounds }));
  preview.title = "A quick map of what is in view";
  const run = button(mappingJob() ? "Mapping…" : verb, () => runJob("map/run"), "primary");
  preview.disabled = run.disabled = Boolean(mappingJob() || plan.problem);
  const back = button("Back to the finished map", () => post("map/draft/close").then(session.reload));
  return [hasFinished && !mappingJob() && (isDraft ? back : downloadButton()), h(".line.actions", preview, run)];
}

function downloadButton(style) {
  const title = "GeoTIFFs of classes and confidence, polygons, and a table of areas";
  return Object.assign(button("Download map", () => download("map/files"), style), { title });
}

function status(map) {
  if (map.done < map.total) {
    return h("span.badge", `${mappingJob() ? "" : "Stopped at "}${percent(map.done / map.total)}`);
  }
  if (map.is_preview) return h("span.badge", "Preview");
  return !map.is_current && !mappingJob() && h("span.badge.warning", "Labels have changed");
}

function int8Offer() {
  const choose = () => post("classify/choose/precision", { value: "int8" });
  const text = "int8 is quicker on a job this long, but may change a few cells.";
  return h(".notice.line.small", h("span.grow", text), button("Use int8", choose, "small"));
}

function panel(go) {
  const { map, plan } = session.data;
  card.update();
  const before = "The model learns from all the project's labelled chips, then classifies the scene window by window.";
  const content = map ? [h(".line.spread", h("h3", "Classes"), status(map)), legend(map)] : h("p.muted", before);
  const caution = isOffline() && h("p.muted.small", "On the offline network, which is less accurate.");
  return [h(".stack.grow.scroll.result", content, caution), plan.offer_int8 && !mappingJob() && int8Offer(), options(), actions(go)];
}

function hint() {
  if (own.isDrawing) return "Drag a box around the part to map";
  const cell = viewer.pointer && cellAt(viewer.pointer);
  if (cell) return [swatch(cell.entry.colour), h("span.clip", cell.entry.name), h("span.muted", likelihood(cell.confidence))];
  return session.data.map?.done > 0 && "Click a cell to see why, or to correct it";
}

function setArea(bounds) {
  change(own, { isDrawing: false });
  return post("map/area", { bounds });
}

export const mapStep = {
  title: "Map",
  showsCells: true,
  card: card.element,
  panel,
  draw,
  hint,
  click: card.open,
  pickClass: card.correct,
  cursor: () => (own.isDrawing ? "crosshair" : viewer.pointer && cellAt(viewer.pointer) ? "pointer" : "grab"),
  get box() {
    return own.isDrawing ? setArea : null;
  },
  escape: () => (card.close(), change(own, { isDrawing: false })),
};
