// One row for each class: its name, its chips, and a place to drop more.

import { post } from "../shell/api.js";
import { button, count, h, number, swatch } from "../shell/dom.js";
import { chipTile, virtualGrid } from "../shell/grid.js";
import { askText, confirmDialog, dialog } from "../shell/overlay.js";
import { thumbnailUrl } from "../shell/state.js";
import { acceptDrops, uploadButton } from "../shell/upload.js";
import { addUpload } from "./adding.js";

const TILES_IN_A_ROW = 7;

export function removableTile(id, name, onRemoved) {
  async function remove() {
    await post("chips/remove", { ids: [id] });
    onRemoved?.(id);
  }
  const cross = h("button.remove-chip", { type: "button", "aria-label": `Remove ${name}`, onclick: remove }, "✕");
  return zoomableTile(id, name, cross);
}

function zoomableTile(id, name, corner) {
  const tile = chipTile({ id, name }, corner);
  tile.classList.add("zoomable");
  tile.firstChild.onclick = () => dialog(name, h("img.enlarged", { src: thumbnailUrl(id, 800), alt: "" }));
  return tile;
}

/** A query that the analyst labelled is taken back with Undo, under Inspect. */
function supportTile([id, name, , role], onRemoved) {
  if (role === "support") return removableTile(id, name, onRemoved);
  return zoomableTile(id, name, h("span.by-analyst", { title: "Labelled by you" }, "✓"));
}

export async function addClass() {
  const name = await askText("New class", "Name", { action: "Add class" });
  if (name) await post("chips/classes/add", { name });
}

export function classRows(classes, support) {
  const members = Map.groupBy(support, ([, , label]) => label);
  return classes.map((each) => classRow(each, members.get(each.name) ?? []));
}

function classRow({ name, colour }, chips) {
  const shown = chips.slice(0, chips.length > TILES_IN_A_ROW ? TILES_IN_A_ROW - 1 : undefined);
  const rest = chips.length - shown.length;
  const add = uploadButton("+", addUpload("support", name), { style: "tile-button" });
  add.title = `Add chips to ${name}`;
  const row = h(
    ".class-row",
    { "data-class": name },
    h(
      ".class-title",
      h(".line", swatch(colour), h("strong.clip", { title: name }, name)),
      h(
        ".line.class-actions",
        chips.length
          ? h("span.muted.small", count(chips.length, "chip"))
          : h("span.badge.warning", "Empty"),
        button("Rename", () => rename(name), "quiet.small"),
        button("Remove", () => remove(name, chips), "quiet.small"),
      ),
    ),
    h(
      ".class-tiles",
      shown.map((chip) => supportTile(chip)),
      rest > 0 && button(`+${number(rest)}`, () => showAll(name, chips), "tile-button.more"),
      add,
    ),
  );
  return acceptDrops(row, addUpload("support", name));
}

async function rename(name) {
  const new_name = await askText("Rename class", "Name", { value: name });
  if (new_name) await post("chips/classes/rename", { name, new_name });
}

async function remove(name, chips) {
  const loss = `Its ${count(chips.length, "labelled chip")} will no longer be in the project's classes.`;
  if (!chips.length || (await confirmDialog(`Remove ${name}?`, loss, "Remove class"))) {
    await post("chips/classes/remove", { name });
  }
}

function showAll(name, chips) {
  const forget = (id) => grid.show((chips = chips.filter(([other]) => other !== id)));
  const grid = virtualGrid((chip) => supportTile(chip, forget));
  grid.element.classList.add("class-members");
  dialog(name, grid.element, { wide: true });
  grid.show(chips);
}
