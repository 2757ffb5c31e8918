// The map's cells, laid over the scene in their classes' colours or by their confidence.

import { send, url } from "../shell/api.js";
import { session, viewer } from "./session.js";

const [OUTLINE_FROM_PX, MOST_OUTLINED] = [5, 150_000];
// From doubtful to sure. The sure fade out, so that what needs a look stands out.
const DOUBT = [[213, 40, 90, 255], [245, 160, 40, 235], [255, 240, 170, 60]];

let cells = null;

/** Fetch the map on show, if it has changed. */
export async function loadCells({ map, settings }) {
  const key = map && [map.id, map.done, settings.show_unfamiliar].join();
  if (key === cells?.key) return;
  if (!map) return void (cells = null);
  const packed = new Uint16Array(await (await send(url("map/layer"))).arrayBuffer());
  const [rows, cols, step] = packed;
  const stride = map.stride.map((side) => side * step);
  cells = rows ? { key, rows, cols, stride, legend: map.legend, pairs: packed.subarray(3) } : null;
}

/** The cell at a position: its window, its legend entry and its confidence. */
export function cellAt({ x, y }) {
  const [width, height] = session.data.scene.size;
  if (!cells || x < 0 || y < 0 || x >= width || y >= height) return null;
  const [across, down] = cells.stride;
  const [col, row] = [Math.floor(x / across), Math.floor(y / down)];
  const at = 2 * (row * cells.cols + col);
  const entry = session.data.map?.legend[cells.pairs[at] - 1];
  const [left, top] = [col * across, row * down];
  const extent = [left, top, Math.min(across, width - left), Math.min(down, height - top)];
  return entry ? { extent, entry, confidence: cells.pairs[at + 1] / 1000 } : null;
}

function doubtColour(thousandths) {
  const place = Math.min(Math.max((thousandths - 400) / 600, 0), 0.999) * (DOUBT.length - 1);
  const [from, to] = DOUBT.slice(Math.floor(place));
  return from.map((part, index) => part + (to[index] - part) * (place % 1));
}

function paint(look, only) {
  const { rows, cols, legend, pairs } = cells;
  const rgba = ({ colour }) => [...colour.match(/\w\w/g).map((hex) => parseInt(hex, 16)), 255];
  const [colours, doubts] = [legend.map(rgba), Array.from({ length: 1001 }, (_, at) => doubtColour(at))];
  const image = new ImageData(cols, rows);
  for (let cell = 0; cell < rows * cols; cell++) {
    const value = pairs[2 * cell];
    if (!value || (only != null && value !== only + 1)) continue;
    image.data.set((look === "classes" ? colours[value - 1] : doubts[pairs[2 * cell + 1]]) ?? [], 4 * cell);
  }
  const canvas = new OffscreenCanvas(cols, rows);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** The lines between unlike cells, in cells. */
function borders() {
  const { rows, cols, pairs } = cells;
  const path = new Path2D();
  for (let cell = 0; cell < rows * cols && rows * cols <= MOST_OUTLINED; cell++) {
    const [col, row] = [cell % cols, Math.floor(cell / cols)];
    if (col && pairs[2 * cell] !== pairs[2 * (cell - 1)]) path.moveTo(col, row), path.lineTo(col, row + 1);
    if (row && pairs[2 * cell] !== pairs[2 * (cell - cols)]) path.moveTo(col, row), path.lineTo(col + 1, row);
  }
  return path;
}

export function drawCells(context) {
  if (!cells || !session.opacity) return;
  const look = [session.look, session.only];
  if (cells.look !== look.join()) Object.assign(cells, { look: look.join(), image: paint(...look) });
  const [across, down] = cells.stride.map((side) => side * viewer.camera.scale);
  context.save();
  context.beginPath();
  context.rect(...viewer.rect([0, 0, ...session.data.scene.size]));
  context.clip();
  context.transform(across, 0, 0, down, ...viewer.toScreen(0, 0));
  context.imageSmoothingEnabled = across < 1;
  context.globalAlpha = session.opacity;
  context.drawImage(cells.image, 0, 0);
  Object.assign(context, { strokeStyle: "#fff", lineWidth: 1 / across, lineCap: "square" });
  context.globalAlpha = Math.min(2 * session.opacity, 0.7);
  if (across >= OUTLINE_FROM_PX) context.stroke((cells.borders ??= borders()));
  context.restore();
}
