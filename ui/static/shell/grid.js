// A scrolling grid that builds only the tiles in sight, so that its size doesn't matter.

import { h } from "./dom.js";
import { thumbnailUrl } from "./state.js";

/** A chip's picture, with a caption and a stripe in its class's colour if given. */
export function chipTile({ id, name, colour, caption }, ...extras) {
  const image = h("img", { loading: "lazy", src: thumbnailUrl(id), alt: name, draggable: false });
  image.onerror = () => image.replaceWith(h(".no-picture", "No picture"));
  const properties = { title: name, "data-id": id, style: colour && { "--colour": colour } };
  return h(".tile", properties, image, caption != null && h(".caption.clip", caption), extras);
}

/**
 * `tile(item, index)` builds one element. Tiles are at least `size` wide, and `footer` taller.
 * Give `element` a height, then `show(items)`.
 */
export function virtualGrid(tile, { size = 96, footer = 0, gap = 8 } = {}) {
  const sheet = h(".sheet", { style: { gap: `${gap}px` } });
  const element = h(".virtual-grid", sheet);
  let [items, built, columns, pitch] = [[], new Map(), 1, size];

  function draw() {
    const width = element.clientWidth;
    if (!width) return;
    columns = Math.max(1, Math.floor((width + gap) / (size + gap)));
    pitch = (width + gap) / columns + footer;
    const first = Math.max(0, Math.floor(element.scrollTop / pitch) - 1);
    const last = Math.ceil((element.scrollTop + element.clientHeight) / pitch) + 1;
    const wanted = new Map();
    for (let i = first * columns; i < Math.min(items.length, last * columns); i++) {
      wanted.set(i, built.get(i) ?? tile(items[i], i));
    }
    // Tiles that stay are not moved, so that they keep the focus.
    for (const child of [...sheet.children]) if (![...wanted.values()].includes(child)) child.remove();
    [...wanted.values()].forEach((each, place) => {
      if (sheet.children[place] !== each) sheet.insertBefore(each, sheet.children[place] ?? null);
    });
    built = wanted;
    Object.assign(sheet.style, {
      height: `${Math.max(0, Math.ceil(items.length / columns) * pitch - gap)}px`,
      paddingTop: `${Math.min(first, Math.floor(items.length / columns)) * pitch}px`,
      gridTemplateColumns: `repeat(${columns}, minmax(0, 1fr))`,
      gridAutoRows: `${pitch - gap}px`,
    });
  }

  element.addEventListener("scroll", draw, { passive: true });
  new ResizeObserver(draw).observe(element);
  return {
    element,
    columns: () => columns,
    show(newItems = items) {
      [items, built] = [newItems, new Map()];
      draw();
    },
    reveal(index) {
      const top = Math.floor(index / columns) * pitch;
      const lowest = top + pitch - element.clientHeight;
      element.scrollTop = Math.min(top, Math.max(element.scrollTop, lowest));
    },
  };
}
