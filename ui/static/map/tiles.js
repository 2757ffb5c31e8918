// The scene's pictures: those in sight are fetched, and a coarser one stands in meanwhile.

import { url } from "../shell/api.js";
import { session, viewer } from "./session.js";

const [AT_ONCE, KEPT, RETRY_MS] = [4, 150, 5000];
const tiles = new Map();
let loading = 0;

function loaded(level, col, row, fetchIfMissing) {
  const address = url(`map/tiles/${level}/${col}/${row}`, { key: session.data.scene.tiles.key });
  const tile = tiles.get(address);
  if (tile) {
    tiles.delete(address);
    tiles.set(address, tile);
  } else if (fetchIfMissing && loading < AT_ONCE) fetchTile(address);
  return tile?.ready ? tile : null;
}

async function fetchTile(address) {
  const image = Object.assign(new Image(), { src: address });
  tiles.set(address, image);
  if (tiles.size > KEPT) tiles.delete(tiles.keys().next().value);
  loading++;
  image.ready = await image.decode().then(() => true, () => false);
  if (!image.ready) setTimeout(() => tiles.delete(address), RETRY_MS);
  loading--;
  viewer.redraw();
}

export function drawTiles(context) {
  const { size, tiles: { side, top } } = session.data.scene;
  const detail = viewer.camera.scale * devicePixelRatio;
  const level = Math.min(Math.max(Math.floor(0.3 - Math.log2(detail)), 0), top);
  const span = side * 2 ** level;
  const [left, upper, right, lower] = viewer.bounds;
  // On whole device pixels, or hairlines would show between the tiles.
  const snap = (point) => point.map((at) => Math.round(at * devicePixelRatio) / devicePixelRatio);
  context.imageSmoothingQuality = "high";
  loaded(top, 0, 0, true);
  for (let row = Math.max(0, Math.floor(upper / span)); row * span < Math.min(lower, size[1]); row++) {
    for (let col = Math.max(0, Math.floor(left / span)); col * span < Math.min(right, size[0]); col++) {
      const [x, y] = snap(viewer.toScreen(col * span, row * span));
      const [farX, farY] = snap(viewer.toScreen((col + 1) * span, (row + 1) * span));
      for (let up = 0; level + up <= top; up++) {
        const image = loaded(level + up, col >> up, row >> up, up === 0);
        if (!image) continue;
        const part = side / 2 ** up;
        context.drawImage(image, (col * part) % side, (row * part) % side, part, part, x, y, farX - x, farY - y);
        break;
      }
    }
  }
  viewer.canvas.setAttribute("aria-busy", loading > 0);
}
