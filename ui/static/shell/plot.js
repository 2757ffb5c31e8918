// Plotly, loaded from the server when first needed, in the page's colours.

import { h } from "./dom.js";

let loading;

export function loadPlotly() {
  loading ??= new Promise((resolve, reject) => {
    const onload = () => resolve(window.Plotly);
    document.head.append(h("script", { src: "/ui/plotly.js", onload, onerror: reject }));
  });
  return loading;
}

/** Plotly reads tags in labels: pass every user's name through this. */
export const plotText = (text) =>
  text.replace(/[&<>%]/g, (character) => `&#${character.charCodeAt(0)};`);

/** The present value of a colour token, such as "--muted". */
export const token = (name) => getComputedStyle(document.body).getPropertyValue(name).trim();

/** Draw or update a plot. `layout` is laid over the page's look, axes included. */
export async function plot(element, traces, layout = {}, config = {}) {
  const axis = { gridcolor: token("--line"), zeroline: false, automargin: true };
  return (await loadPlotly()).react(
    element,
    traces,
    {
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      font: { family: token("--font"), size: 12, color: token("--muted") },
      margin: { l: 8, r: 8, t: 8, b: 8 },
      ...layout,
      xaxis: { ...axis, ...layout.xaxis },
      yaxis: { ...axis, ...layout.yaxis },
    },
    { displayModeBar: false, responsive: true, ...config },
  );
}
