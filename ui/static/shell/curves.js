// Live loss curves, one for each term, of the latest job of a kind.

import { get } from "./api.js";
import { h } from "./dom.js";
import { plot, plotText, token } from "./plot.js";
import { state, watch } from "./state.js";

const COLOURS = ["#0f9b9d", "#e69f00", "#56b4e9", "#cc79a7", "#d55e00", "#7a6fe0", "#8a8f98"];

export function lossCurves(kind) {
  const element = h(".loss-curves");
  const latest = () => state.jobs.findLast((job) => job.kind === kind && job.has_curves);

  async function draw() {
    if (!latest()) return;
    const { curves } = await get(`jobs/${latest().id}`);
    const traces = Object.entries(curves).map(([term, points], place) => ({
      name: plotText(term.replace(/\bclasses$/, "classification")),
      x: points.map(([step]) => step),
      y: points.map(([, loss]) => loss),
      mode: points.length > 1 ? "lines" : "markers",
      line: { width: 2, dash: place < COLOURS.length ? "solid" : "dot" },
    }));
    await plot(element, traces, {
      colorway: COLOURS,
      showlegend: true,
      legend: { orientation: "h", y: 1, yanchor: "bottom" },
      xaxis: { title: { text: "Image views" }, rangemode: "tozero" },
      yaxis: { rangemode: "tozero" },
      uirevision: latest()?.id,
    });
  }

  watch(element, draw, () => [latest()?.id, latest()?.done, token("--line")]);
  return { element };
}
