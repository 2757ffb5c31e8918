// A grid of chips that follows, and sets, the selection.

import { fill, h } from "../shell/dom.js";
import { chipTile, virtualGrid } from "../shell/grid.js";
import { colourOf, state } from "../shell/state.js";
import { likelihood } from "./scores.js";
import { choose, emit, hasFailed, isLabelled, on, proposalFor, session } from "./session.js";

const TILES_KEPT = 600;
export const STATES = {
  support: "Labelled",
  analyst: "Labelled by you",
  unfamiliar: "Unfamiliar",
  nodata: "No data",
  unreadable: "Unreadable",
  waiting: "Not classified yet",
};

/**
 * `figure(chip)` is the short text at the caption's right; by default the confidence.
 * A `strip` is one row high, with small tiles and no captions.
 */
export function chipGrid({ strip = false, figure = confidenceOf } = {}) {
  // Tiles are repainted and not rebuilt, so that pictures don't blink after each label.
  const tiles = new Map();
  let [ids, rendering] = [[], null];
  const grid = virtualGrid(tileOf, strip ? { size: 56, footer: 4 } : { size: 96, footer: 22 });

  function tileOf(id) {
    if (tiles.size > TILES_KEPT) {
      for (const [key, tile] of tiles) if (!tile.isConnected) tiles.delete(key);
    }
    if (!tiles.has(id)) {
      const tile = chipTile({ id, name: session.chips.get(id)?.name }, h(".caption"), h(".mark"));
      tile.role = "option";
      tile.onclick = (event) => choose(id, event);
      tile.ondblclick = () => emit("open", "explain");
      tiles.set(id, tile);
    }
    return paint(tiles.get(id), session.chips.get(id));
  }

  function paint(tile, chip) {
    if (!chip) return tile;
    const label = proposalFor(chip);
    const [caption, mark] = [tile.querySelector(".caption"), tile.querySelector(".mark")];
    tile.style.setProperty("--colour", label ? colourOf(label) : "transparent");
    tile.setAttribute("aria-selected", session.selected.has(chip.id));
    tile.dataset.state = chip.state;
    const unlabelled = () => h("span.clip.muted", hasFailed(chip) ? STATES[chip.state] : chip.name.split("/").at(-1));
    if (!strip) fill(caption, label ? h("span.clip", label) : unlabelled(), h("span.muted", figure(chip)));
    mark.textContent = isLabelled(chip) ? "✓" : chip.state === "unfamiliar" ? "?" : "";
    mark.title = STATES[chip.state] ?? "";
    return tile;
  }

  function repaint() {
    for (const [id, tile] of tiles) if (tile.isConnected) paint(tile, session.chips.get(id));
  }

  function follow() {
    const place = grid.element.isConnected ? ids.indexOf(session.focus) : -1;
    if (place >= 0) grid.reveal(place);
  }

  on("chips", repaint);
  on("selection", () => (repaint(), follow()));
  grid.element.classList.add("chip-grid");
  grid.element.classList.toggle("strip", strip);
  Object.assign(grid.element, { role: "listbox", ariaLabel: "Chips", ariaMultiSelectable: true });
  return {
    element: grid.element,
    columns: grid.columns,
    show(newIds) {
      if (rendering !== state.project.rendering) tiles.clear();
      if (newIds !== ids) grid.element.scrollTop = 0;
      [ids, rendering] = [newIds, state.project.rendering];
      grid.show(ids);
      follow();
    },
  };
}

const confidenceOf = (chip) => (chip.confidence == null ? "" : likelihood(chip.confidence));
