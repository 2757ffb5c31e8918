// A lasso drawn over a plot. Plotly's own redraws every point at each move of the mouse, which
// crawls with thousands of points and no graphics card.

import { h } from "../shell/dom.js";

const SHORTEST_DRAG = 6;

/**
 * The layer that shows the outline; put it over `element`. While `isOn()`, a drag on `element` ends
 * in `onloop(holds, event)`, and a click in `onclick(event)`. `holds(x, y)` takes pixels.
 */
export function lasso(element, { isOn, onloop, onclick }) {
  const layer = h("canvas.lasso", { hidden: true });
  const pen = layer.getContext("2d");

  function start(down) {
    if (!isOn() || down.button) return;
    down.preventDefault();
    const box = element.getBoundingClientRect();
    const [outline, drag] = [new Path2D(), new AbortController()];
    const reach = ({ clientX, clientY }) => outline.lineTo(clientX - box.left, clientY - box.top);
    reach(down);
    Object.assign(layer, { width: box.width, height: box.height });
    const { color } = getComputedStyle(layer);
    Object.assign(pen, { strokeStyle: color, fillStyle: `rgb(from ${color} r g b / 12%)`, lineWidth: 2, lineJoin: "round" });

    function move(event) {
      if (Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > SHORTEST_DRAG) layer.hidden = false;
      reach(event);
      pen.clearRect(0, 0, box.width, box.height);
      pen.fill(outline);
      pen.stroke(outline);
    }
    function end(event) {
      const dragged = !layer.hidden;
      drag.abort();
      layer.hidden = true;
      if (event.type === "pointercancel") return;
      if (dragged) onloop((x, y) => pen.isPointInPath(outline, x, y), event);
      else onclick(event);
    }
    const listeners = { pointermove: move, pointerup: end, pointercancel: end };
    for (const [name, listener] of Object.entries(listeners)) addEventListener(name, listener, { signal: drag.signal });
  }

  element.addEventListener("pointerdown", start, true);
  return layer;
}
