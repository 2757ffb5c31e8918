// The scene's canvas with what floats over it: zoom, a hint, the scale, and the map's look.

import { segmented } from "../inspect/controls.js";
import { fill, h } from "../shell/dom.js";
import { change, distance, session, viewer } from "./session.js";
import { drawTiles } from "./tiles.js";

const LONGEST_SCALE_PX = 110;

export function stage() {
  const tool = (label, sign, onclick) => h("button", { title: label, "aria-label": label, onclick }, sign);
  const brighter = tool("Brighten the scene, on screen only", h("i.bright"), () => {
    brighter.ariaPressed = brighter.ariaPressed !== "true";
    viewer.redraw();
  });
  const zoom = h(
    ".floating.zoom",
    tool("Zoom in", "+", () => viewer.zoom(2)),
    tool("Zoom out", "−", () => viewer.zoom(0.5)),
    tool("Show the whole scene", h("i.whole"), () => viewer.fit()),
    brighter,
  );
  const range = { type: "range", min: 0, max: 1, step: 0.05, value: session.opacity };
  const oninput = ({ target }) => ((session.opacity = target.valueAsNumber), viewer.redraw());
  const key = h(".doubt-key.small.muted", "doubtful", h("i"), "sure");
  const look = h(
    ".floating.look.line",
    segmented({ classes: "Classes", confidence: "Confidence" }, (look) => change(session, { look })),
    key,
    h("label.line.small.muted", "Opacity", h("input", { ...range, oninput })),
  );
  const [hint, scale, cards] = [h(".floating.hint.line"), h(".scale"), h("div")];

  viewer.paint = (context) => {
    const { step, data } = session;
    if (!data.scene) return;
    drawTiles(context);
    if (brighter.ariaPressed === "true") brighten(context);
    step.draw(context);
    const words = step.hint();
    fill(hint, words).hidden = !words;
    look.hidden = !(step.showsCells && data.map);
    key.hidden = session.look !== "confidence";
    if (cards.firstChild != step.card) fill(cards, step.card);
    drawScale(scale, data.scene.pixel_size?.[0]);
  };
  return h(".stage", viewer.canvas, zoom, hint, scale, look, cards);
}

/** Screening a picture with itself lifts its shadows and clips nothing. */
function brighten(context) {
  context.save();
  context.resetTransform();
  context.globalCompositeOperation = "screen";
  context.drawImage(context.canvas, 0, 0);
  context.restore();
}

function drawScale(element, metres) {
  const perPixel = (metres ?? 1) / viewer.camera.scale;
  const power = 10 ** Math.floor(Math.log10(LONGEST_SCALE_PX * perPixel));
  const length = [5, 2, 1].map((digit) => digit * power).find((each) => each / perPixel <= LONGEST_SCALE_PX) ?? power;
  element.style.width = `${length / perPixel}px`;
  element.textContent = metres ? distance(length) : `${length} px`;
}
