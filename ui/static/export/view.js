// The Export view: the files on offer, beside the first rows of the CSV.

import { download, get } from "../shell/api.js";
import { button, count, emptyState, fill, h, number, percent, swatch } from "../shell/dom.js";
import { colourOf, showView, thumbnailUrl, unfamiliarIsOff, watch } from "../shell/state.js";

export function mount(element) {
  watch(element, async (project) => {
    if (!project.run) {
      const next = button("Go to Classify", () => showView("classify"), "primary");
      const advice = "Classify first. Then take a CSV, map layers, a report and the model from here.";
      return fill(element, h(".card.full-view", emptyState("Nothing to export yet", advice, next)));
    }
    const table = await get("export/preview");
    fill(element, h(".full-view.export-columns", files(table), preview(project, table)));
  });
}

function files({ total, located }) {
  const save = (label, path, enabled = true, style = "") =>
    Object.assign(button(label, () => download(path), style), { disabled: !enabled });
  const offer = (title, about, ...buttons) =>
    h(".card.export-file", h("h2", title), h("p.muted.small", about), h(".line", buttons));
  return h(
    ".stack.scroll",
    offer(
      "Table",
      "One row for each chip, with the probability of each class. Opens in Excel.",
      save("Download CSV", "export/csv", total, "primary"),
    ),
    offer(
      "Footprints",
      located
        ? `The outlines of ${count(located, "chip")} with their labels, for QGIS.`
        : `Classified chips' outlines, for QGIS. ${total ? "None of these has a georeference." : "There are none yet."}`,
      save("GeoPackage", "export/footprints/gpkg", located),
      save("GeoJSON", "export/footprints/geojson", located),
    ),
    offer(
      "Report",
      "One HTML file with the settings, the accuracy and sample heat maps.",
      save("Download report", "export/report", total),
    ),
    offer(
      "Model and project",
      ["The model runs with ", h("code", "fsrs predict"), ". The project can be imported on another machine."],
      save("Download model", "export/model"),
      save("Download project", "projects/export"),
    ),
  );
}

function preview({ stale }, { rows, total }) {
  if (!total) {
    const advice = "Add chips to classify under Chips. A map's files are under Map.";
    return h(".card", emptyState("No classified chips", advice));
  }
  const degrees = (value) => h("td.numeric.muted", value?.toFixed(5));
  const row = ({ id, file, label, confidence, status, source, note, lon, lat }) =>
    h(
      "tr",
      h("td", h(".line", h("img", { src: thumbnailUrl(id), alt: "", loading: "lazy" }), h("span.clip", { title: file }, file))),
      h("td", label && h(".line", swatch(colourOf(label)), h("span.clip", label))),
      h("td.numeric", confidence != null && percent(Math.floor(1000 * confidence) / 1000, 1)),
      h("td", { title: note }, status === "ok" ? status : h("span.badge.warning", status)),
      h("td.muted", source),
      degrees(lon),
      degrees(lat),
    );
  const titles = ["File", "Label", "Confidence", "Status", "Source", "Lon", "Lat"];
  const head = titles.map((title, i) => h([2, 5, 6].includes(i) ? "th.numeric" : "th", title));
  const shown = total > rows.length ? `The first ${rows.length} of ${number(total)} rows` : count(total, "row");
  return h(
    ".card.stack",
    h(".line", h("h2", "predictions.csv"), h("span.muted", shown)),
    stale && h("p.notice.warning", "Chips or settings have changed since these results. Classify again to catch up."),
    unfamiliarIsOff() && h("p.notice.small", unfamiliarIsOff()),
    h(".grow.scroll", h("table.export-rows", h("thead", h("tr", head)), h("tbody", rows.map(row)))),
  );
}
