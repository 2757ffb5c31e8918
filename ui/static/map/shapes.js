// Frames drawn over the scene. Each has a dark edge, to show on snow as well as on forest.

import { viewer } from "./session.js";

function edged(context, path, colour, width, dashed) {
  context.lineJoin = "round";
  context.setLineDash([]);
  Object.assign(context, { strokeStyle: "rgb(0 0 0 / 55%)", lineWidth: width + 2 }).stroke(path);
  context.setLineDash(dashed ? [6, 4] : []);
  Object.assign(context, { strokeStyle: colour, lineWidth: width }).stroke(path);
}

/** Outline a window of the scene. One too small to see is drawn larger. */
export function frame(context, window, colour = "#fff", { width = 2, dashed = false, tint = 0 } = {}) {
  const [left, top, across, down] = viewer.rect(window);
  if (left > viewer.width || top > viewer.height || left + across < 0 || top + down < 0) return;
  const grow = Math.max(0, 4 - across / 2);
  const path = new Path2D();
  path.roundRect(left - grow, top - grow, across + 2 * grow, down + 2 * grow, 2);
  Object.assign(context, { globalAlpha: tint, fillStyle: colour }).fill(path);
  context.globalAlpha = 1;
  edged(context, path, colour, width, dashed);
}

/** A disc in the middle of a window, with a sign on it if given. */
export function pin(context, [col, row, width, height], colour, sign) {
  const [x, y] = viewer.toScreen(col + width / 2, row + height / 2);
  const disc = new Path2D();
  disc.arc(x, y, sign ? 10 : 4, 0, 2 * Math.PI);
  edged(context, disc, "#fff", sign ? 1.5 : 2.5);
  Object.assign(context, { fillStyle: colour }).fill(disc);
  if (!sign) return;
  Object.assign(context, { fillStyle: "#fff", font: "bold 15px sans-serif", textAlign: "center" });
  context.fillText(sign, x, y + 5);
}

/** Dim all of the scene but what the rings enclose. */
export function spotlight(context, rings, size, darkness = 0.45) {
  const [outline, shade] = [new Path2D(), new Path2D()];
  for (const ring of rings) {
    ring.forEach((point, index) => outline[index ? "lineTo" : "moveTo"](...viewer.toScreen(...point)));
    outline.closePath();
  }
  shade.rect(...viewer.rect([0, 0, ...size]));
  context.save();
  context.clip(shade);
  shade.addPath(outline);
  Object.assign(context, { fillStyle: `rgb(8 12 18 / ${darkness})` }).fill(shade, "evenodd");
  context.restore();
  edged(context, outline, "#fff", 2);
}

export const ringOf = ([left, top, right, bottom]) => [[left, top], [right, top], [right, bottom], [left, bottom]];
