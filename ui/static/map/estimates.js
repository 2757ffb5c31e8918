// What a labelled sample says of the map: areas with their intervals, and the error matrix.

import { download } from "../shell/api.js";
import { button, h, percent, swatch } from "../shell/dom.js";
import { dialog } from "../shell/overlay.js";
import { rounded } from "./session.js";

export function showEstimates({ unit, rows, left_out: leftOut }, colours) {
  const tag = (name) => h("span.class-tag", swatch(colours.get(name) ?? "#9a9a9a"), h("span.clip", name));
  const heads = (...titles) => titles.map((title) => h("th.numeric", title));
  const figure = (estimate, format) =>
    h("td.numeric", estimate ? [format(estimate.value), h("span.muted.range", `${format(estimate.low)}–${format(estimate.high)}`)] : "–");
  const share = (value) => percent(value);
  const areas = h(
    "table",
    h("tr", h("th", "Class"), heads(`Mapped (${unit})`, `Estimated (${unit})`, "User's accuracy", "Producer's accuracy")),
    rows.map(({ name, mapped, area, users, producers }) =>
      h("tr", h("td", tag(name)), h("td.numeric", rounded(mapped)), figure(area, rounded), figure(users, share), figure(producers, share)),
    ),
  );
  function countRow({ name, counts }, row) {
    const total = counts.reduce((sum, each) => sum + each) || 1;
    const cell = (each, col) => h(row === col ? "td.right" : "td.wrong", { style: { "--share": each / total } }, each ? `${each}` : "");
    return h("tr", h("td", tag(name)), counts.map(cell));
  }
  const matrix = h(
    "table.error-matrix",
    h("tr", h("th", "Mapped as ↓ · truly →"), rows.map(({ name }) => h("th", { title: name }, h(".clip", name)))),
    rows.map(countRow),
  );
  const missing = leftOut.map(([name, area]) => `${name} (${rounded(area)} ${unit})`).join(", ");
  const content = h(
    ".stack.scroll.map-estimates",
    missing && h("p.notice.warning", `Left out, as all their cells overlap training chips: ${missing}.`),
    areas,
    matrix,
    h(".line.spread", h("span.muted.small", "Ranges are 95% intervals. The matrix counts sample cells."), button("Download CSV", () => download("map/accuracy"), "small")),
  );
  return dialog("Areas and error matrix", content, { wide: true });
}
