// The Map view: a panel of three steps beside the scene.

import { classKeys } from "../inspect/classes.js";
import { segmented } from "../inspect/controls.js";
import { get } from "../shell/api.js";
import { button, fill, h, number } from "../shell/dom.js";
import { watch } from "../shell/state.js";
import { acceptDrops } from "../shell/upload.js";
import { loadCells } from "./cells.js";
import { checkStep } from "./checking.js";
import { labelStep } from "./labelling.js";
import { mapStep } from "./mapping.js";
import { askForScene, openUpload, useFeatures, welcome } from "./opening.js";
import { distance, groundOf, mappingJob, session, viewer } from "./session.js";
import { stage } from "./stage.js";

const STEPS = { label: labelStep, map: mapStep, check: checkStep };
const FOCUSABLE = "button, input";

export function mount(element) {
  const titles = Object.fromEntries(Object.entries(STEPS).map(([key, { title }]) => [key, title]));
  const [heading, steps, body] = [h(".scene-heading"), segmented(titles, go), h(".stack.grow.step")];
  const workspace = h(".full-view.workspace", h(".card.stack.side", heading, steps, body), stage());
  acceptDrops(workspace, async (upload) => ((await get("map/drop", { upload })).is_scene ? openUpload(upload) : useFeatures("labels", { upload })));
  let [asked, answered, press] = [0, 0, null];

  function go(key) {
    const left = session.step;
    session.step = STEPS[key];
    left?.leave?.();
    steps.set(key);
    session.redraw();
  }

  session.redraw = () => {
    if (!session.data.scene) return;
    if (press) press.missed = true;
    else keepingPlace(body, () => fill(body, session.step.panel(go)));
    viewer.redraw();
  };

  // A map under way redraws often, and a button that is replaced while pressed is never clicked.
  workspace.addEventListener("pointerdown", ({ target }) => (press = target === viewer.canvas ? null : { missed: false }));
  for (const type of ["pointerup", "pointercancel", "contextmenu"]) {
    addEventListener(type, () => {
      if (press?.missed) setTimeout(session.redraw);
      press = null;
    });
  }

  session.reload = async () => {
    const turn = ++asked;
    const data = await get("map/state");
    if (data.scene) await loadCells(data);
    if (turn < answered) return;
    const before = session.data;
    [answered, session.data] = [turn, data];
    if (!data.scene) {
      if (before.scene || !element.firstChild || data.problem !== before.problem) fill(element, welcome(data.problem));
      return;
    }
    if (!workspace.isConnected) fill(element, workspace);
    if (data.map?.legend.length !== before.map?.legend.length) session.only = null;
    if (JSON.stringify(data.scene) !== JSON.stringify(before.scene)) fill(heading, describe(data.scene));
    if (data.scene.id === before.scene?.id) return session.redraw();
    viewer.show(data.scene.size);
    go(data.map || (data.plan.is_matched && !data.marks.length) ? "map" : "label");
    mapStep.escape();
  };

  watch(element, session.reload, (project) => [project.revision, mappingJob()?.id, mappingJob()?.done]);
  listenToKeys(element);
}

function describe({ name, size, crs, rendering, is_example: isExample }) {
  const ground = groundOf([1, 1]);
  const facts = [isExample && "Synthetic", `${size.map(number).join(" × ")} px`, ground ? `${distance(Number(ground.toPrecision(2)))} a pixel` : "no georeference"];
  const change = Object.assign(button("Change", askForScene, "small.quiet"), { title: "Open another scene" });
  return [
    h(".line.spread", h("h2.clip", { title: name }, name), change),
    h("p.muted.small.clip", { title: [crs, rendering].filter(Boolean).join("\n") }, facts.filter(Boolean).join(" · ")),
  ];
}

/** Redraw a panel without losing the keyboard's place in it, or how far it is scrolled. */
function keepingPlace(panel, redraw) {
  const place = [...panel.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
  const [held, scrolled] = [document.activeElement, panel.querySelector(".scroll")?.scrollTop];
  redraw();
  panel.querySelector(".scroll").scrollTop = scrolled;
  const same = panel.querySelectorAll(FOCUSABLE)[place];
  const target = held.isConnected ? held : same?.textContent === held.textContent ? same : null;
  if (place >= 0) target?.focus({ preventScroll: true });
}

function listenToKeys(element) {
  const byNumber = classKeys((name) => session.step.pickClass(name));
  addEventListener("keydown", (event) => {
    if (!session.data.scene || !element.checkVisibility() || document.querySelector("dialog[open]")) return;
    if (event.target.matches("input:is([type=text], [type=number]), select, textarea")) return;
    if (byNumber(event)) event.preventDefault();
    else if (event.key === "Escape") session.step.escape?.();
  });
}
