// The intake report: what became of each file, and why.

import { get, post } from "../shell/api.js";
import { button, fill, h, number } from "../shell/dom.js";
import { dialog } from "../shell/overlay.js";
import { thumbnailUrl } from "../shell/state.js";

const VERDICTS = { skipped: "Skipped", doubtful: "Doubtful", taken: "Taken" };
const MEANINGS = {
  skipped: "These can't be used. One that was to be classified still has its row in the CSV.",
  doubtful: "These are used, but are worth a look.",
  taken: "These were taken as they are.",
};
const PAGE = 200;

export async function showReport() {
  const remarks = await get("chips/report");
  const byVerdict = Map.groupBy(remarks, ([, , , verdict]) => verdict);
  const [tabs, meaning, list] = [h(".segmented"), h("p.grow.muted.small"), h(".scroll.report-list")];

  function show(verdict, limit = PAGE) {
    const rows = byVerdict.get(verdict) ?? [];
    const tab = ([key, title]) =>
      h(
        "button",
        { type: "button", "aria-pressed": key === verdict, onclick: () => show(key) },
        `${title} ${number(byVerdict.get(key)?.length ?? 0)}`,
      );
    fill(tabs, Object.entries(VERDICTS).map(tab));
    fill(meaning, MEANINGS[verdict]);
    const head = h("tr", h("th", "File"), h("th", "Dropped as"), h("th", "Why"));
    fill(
      list,
      h("table", h("thead", head), h("tbody", rows.slice(0, limit).map(tableRow))),
      rows.length > limit && button("Show more", () => show(verdict, 4 * limit), "quiet"),
    );
  }

  show(Object.keys(VERDICTS).find((verdict) => byVerdict.has(verdict)));
  async function dismiss() {
    await post("chips/report/dismiss");
    list.closest("dialog").close();
  }
  const forget = remarks.some(([id]) => id == null) && button("Forget files left out", dismiss, "small");
  await dialog("Intake report", [h(".line", tabs, meaning, forget), list], { wide: true });
}

const tableRow = ([id, role, name, , reason]) =>
  h(
    "tr",
    h("td", h(".line", id && h("img", { src: thumbnailUrl(id), alt: "", loading: "lazy" }), name)),
    h("td.muted", role === "support" ? "Labelled" : "To classify"),
    h("td", reason),
  );
