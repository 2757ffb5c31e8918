// Bringing in a scene, and files of points or polygons.

import { button, count, h, number } from "../shell/dom.js";
import { runJob } from "../shell/jobs.js";
import { askPath, dialog, toast } from "../shell/overlay.js";
import { acceptDrops, uploadButton } from "../shell/upload.js";

export async function openUpload(upload) {
  const unused = await runJob("map/open", { upload });
  const which = unused.length > 1 ? count(unused.length, "other file") : unused[0];
  if (which) toast(`Not used: ${which}. To label from points or polygons, drop them on the scene now.`, "error");
}

function choices(then = () => {}) {
  async function byPath() {
    const path = await askPath("A scene of any size. It is read where it lies, and not copied.");
    if (path) await runJob("map/open", { path });
  }
  const closing = (action) => (upload) => (then(), action(upload));
  return [
    uploadButton("Choose a scene…", closing(openUpload), { style: "primary" }),
    button("Open by path…", closing(byPath)),
    button("Use the example scene", closing(() => runJob("map/open", {}))),
  ];
}

export function welcome(problem) {
  const step = (title, text) => h("li", h("strong", title), h("span.muted", text));
  const content = h(
    ".empty-state",
    h("img", { src: "/ui/map/scene.svg", alt: "" }),
    h("h2", "Drop a scene here"),
    h("p", "A GeoTIFF, or any large image with its world file."),
    problem && h("p.notice.warning", problem),
    h(".line", choices()),
    h(
      "ol",
      step("Label", "Click a few places for each class, or bring points or polygons."),
      step("Map", "Every window is classified. Download the map for QGIS."),
      step("Check", "Label a random sample for accuracy and areas you can report."),
    ),
  );
  return acceptDrops(h(".drop-zone.full-view.welcome", content), openUpload);
}

export function askForScene() {
  const buttons = h(".line", choices(() => buttons.closest("dialog").close()));
  const text = "The chips that you cut from this one stay in the project, and its map comes back when you open it again.";
  return dialog("Open another scene", h(".stack.another-scene", h("p", text), buttons));
}

/** Read features as "labels" or as an "area", asking which layer or field where that is unclear. */
export async function useFeatures(use, source) {
  const { ask, problem, choices: offered, added, skipped, remarks } = await runJob(`map/features/${use}`, source);
  if (ask) {
    const menu = h("select", { "aria-label": problem }, offered.map((value) => h("option", { value }, value)));
    const agreed = await dialog(`Choose the ${ask}`, h(".stack", h("p", problem), menu), { action: "Use it" });
    if (agreed) await useFeatures(use, { ...source, [ask]: menu.value });
  } else if (skipped) {
    const rows = remarks.map((cells) => h("tr", cells.map((cell) => h("td", cell))));
    const more = skipped > rows.length && h("p.muted", `And ${number(skipped - rows.length)} more.`);
    const title = `${count(added, "chip")} added; ${count(skipped, "feature")} skipped`;
    await dialog(title, h(".scroll.skipped-features", h("table", rows), more));
  } else if (added) toast(`${count(added, "chip")} added.`);
}
