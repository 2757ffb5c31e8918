// Projection: every chip as a point. Hover shows it, a click inspects it, a lasso selects.

import { button, fill, h } from "../shell/dom.js";
import { runJob, Stopped } from "../shell/jobs.js";
import { loadPlotly, plot, plotText, token } from "../shell/plot.js";
import { colourOf, thumbnailUrl } from "../shell/state.js";
import { classNames, classTag } from "./classes.js";
import { groupList, segmented } from "./controls.js";
import { lasso } from "./lasso.js";
import { likelihood } from "./scores.js";
import { choose, emit, isLabelled, latestOnly, on, select, session } from "./session.js";

// SVG is crisper and needs no graphics card, but past this many points only WebGL is fluid.
const MOST_SVG_POINTS = 2500;
// The points lie between 0 and 1, and their names need room around them.
const RANGE = [-0.09, 1.09];
const CONFIDENCE_SCALE = ["#fde725", "#5ec962", "#21918c", "#3b528b"];

export function projectionPane() {
  let [points, prototypes, layoutCount, highlight, dimmed] = [[], [], 0, "all", false];
  const layouts = segmented({ tsne: "t-SNE", pca: "PCA" }, () => enter());
  const colours = segmented({ class: "Class", confidence: "Confidence" }, () => draw());
  const tools = segmented({ lasso: "Lasso", pan: "Pan" }, () => draw());
  const again = button("Lay out again", () => enter(), "small.quiet");
  const groups = groupList((key) => ((highlight = key), draw()));
  const [canvas, tip, key] = [h(".canvas"), h(".tip", { hidden: true }), h(".line.key.muted.small")];
  const loop = lasso(canvas, { isOn: () => tools.value === "lasso", onloop: takeLoop, onclick: takePoint });
  const area = h(".grow.plot-area", { ondblclick: showAll }, h(".waiting"), canvas, loop, tip);
  const controls = h(".line", layouts, colours, h(".grow"), again, tools);
  const element = h(".beside.projection", groups, h(".stack.grow", controls, area, key));
  const inHighlight = (chip) => highlight === "all" || highlight === `class ${chip.label}`;

  const enter = latestOnly(async () => {
    area.setAttribute("aria-busy", true);
    try {
      [[points, prototypes]] = await Promise.all([layOut(), loadPlotly()]);
      layoutCount++;
      if (element.isConnected) await resume();
    } finally {
      area.setAttribute("aria-busy", false);
    }
  });

  /** Cancelling t-SNE gives PCA, which is quick. */
  function layOut() {
    return runJob("inspect/projection", { layout: layouts.value }).catch((error) => {
      if (!(error instanceof Stopped) || layouts.value === "pca") throw error;
      layouts.set("pca");
      return layOut();
    });
  }

  function resume() {
    Object.assign(session, { list: points.map(([id]) => id), proposals: new Map() });
    return draw();
  }

  /** Places stay as they are after a label, and only the colours change. */
  const draw = latestOnly(async () => {
    if (!element.isConnected || !points.length) return;
    const placed = points.flatMap(([id, x, y]) => (session.chips.has(id) ? { ...session.chips.get(id), x, y } : []));
    const byClass = Map.groupBy(placed, (chip) => chip.label);
    const classes = classNames().map((label) => ({ key: `class ${label}`, label, size: byClass.get(label)?.length ?? 0 }));
    groups.set([{ key: "all", title: "All chips", size: placed.length }, ...classes], highlight);
    fill(key, legend(colours.value));
    const fresh = !canvas.on;
    dimmed = session.selected.size > 1;
    const lit = (chip) => (dimmed ? session.selected.has(chip.id) : inHighlight(chip));
    const layout = {
      ...frame(layoutCount),
      annotations: names(prototypes, highlight),
      shapes: ring(points),
    };
    await plot(canvas, traces(placed, prototypes, colours.value, lit), layout, { scrollZoom: true, doubleClick: false });
    area.dataset.tool = tools.value;
    if (!fresh) return;
    showOnHover(canvas, tip);
    canvas.on("plotly_click", ({ event }) => takePoint(event));
  });

  function takePoint(event) {
    if (!tip.hidden) choose(tip.chip, { ctrlKey: event.ctrlKey || event.metaKey || event.shiftKey });
    emit("keys");
  }

  /** With a class picked out, only its chips are taken, so that it can be pulled from a tangle. */
  function takeLoop(holds, { shiftKey, ctrlKey, metaKey }) {
    const [[left, right], [bottom, top]] = [canvas.layout.xaxis.range, canvas.layout.yaxis.range];
    const [across, down] = [canvas.clientWidth / (right - left), canvas.clientHeight / (top - bottom)];
    const inside = points.filter(([, x, y]) => holds((x - left) * across, (top - y) * down));
    const ids = inside.map(([id]) => id).filter((id) => session.chips.has(id) && inHighlight(session.chips.get(id)));
    select(shiftKey || ctrlKey || metaKey ? [...session.selected, ...ids] : ids);
    emit("keys");
  }

  function showAll() {
    layoutCount++;
    draw();
  }

  /** Going from one chip to another only moves the ring, however many points there are. */
  function follow() {
    if (session.selected.size > 1 || dimmed || !canvas.on) return draw();
    if (element.isConnected) window.Plotly.relayout(canvas, { shapes: ring(points) });
  }

  on("selection", follow);
  new MutationObserver(draw).observe(document.body, { attributeFilter: ["class"] });
  return { title: "Projection", element, enter, resume, update: draw, afterLabel: () => session.selected.size > 1 && select([]) };
}

function frame(revision) {
  const axis = () => ({ visible: false, automargin: false, range: [...RANGE] });
  return {
    uirevision: revision,
    xaxis: axis(),
    yaxis: axis(),
    margin: { l: 0, r: 0, t: 0, b: 0 },
    dragmode: "pan",
    showlegend: false,
    hovermode: "closest",
    selectionrevision: Math.random(),
  };
}

function traces(placed, prototypes, colouring, lit) {
  const type = placed.length > MOST_SVG_POINTS ? "scattergl" : "scatter";
  const size = Math.max(3.5, Math.min(8, 170 / Math.sqrt(placed.length)));
  const line = { color: token("--text"), width: 1.2 };
  // Numbers on a scale: Plotly would parse a colour's name afresh for every point.
  const order = new Map(classNames().map((name, index) => [name, index]));
  const palette = [...order.keys()].map(colourOf).concat("#8a8f98");
  const scale = (colours) => colours.map((colour, index) => [index / (colours.length - 1), colour]);
  const paint = (chips) =>
    colouring === "class"
      ? { color: chips.map((chip) => order.get(chip.label) ?? order.size), colorscale: scale(palette), cmin: 0, cmax: order.size }
      : { color: chips.map((chip) => chip.confidence ?? 1), colorscale: scale(CONFIDENCE_SCALE), cmin: 0, cmax: 1 };
  const trace = (chips, marker) => ({
    type,
    mode: "markers",
    x: chips.map((chip) => chip.x),
    y: chips.map((chip) => chip.y),
    customdata: chips.map((chip) => chip.id),
    selectedpoints: chips.every(lit) ? null : chips.flatMap((chip, index) => (lit(chip) ? index : [])),
    unselected: { marker: { opacity: 0.13 } },
    marker: { ...paint(chips), ...marker },
    hoverinfo: "none",
  });
  const centres = prototypes.map(([label, x, y]) => ({ label, x, y }));
  return [
    trace(placed.filter((chip) => !isLabelled(chip)), { size, opacity: 0.85 }),
    trace(placed.filter(isLabelled), { size: 7, symbol: "diamond", line }),
    { ...trace(centres, { size: 14, symbol: "star", line }), hoverinfo: "skip" },
  ];
}

function names(prototypes, highlight) {
  const wanted = prototypes.filter(([label, , , line]) => (highlight === "all" ? line : highlight === `class ${label}`));
  const font = { color: token("--text"), size: 11.5, weight: 600, shadow: `0 0 3px ${token("--surface")}, 0 0 2px ${token("--surface")}` };
  const short = (label) => plotText(label.length > 24 ? `${[...label].slice(0, 23).join("")}…` : label);
  return wanted.map(([label, x, y, line]) => ({ x, y, text: short(label), yshift: 15 * (line || 1), showarrow: false, font }));
}

function ring(points) {
  const [, x, y] = points.find(([id]) => id === session.focus) ?? [];
  if (x == null || session.selected.size > 1) return [];
  const place = { xsizemode: "pixel", ysizemode: "pixel", xanchor: x, yanchor: y };
  const line = { color: token("--accent"), width: 3 };
  return [{ type: "circle", ...place, x0: -10, x1: 10, y0: -10, y1: 10, line }];
}

function legend(colouring) {
  const style = { background: `linear-gradient(90deg, ${CONFIDENCE_SCALE})` };
  return [
    h("span", "● classified"),
    h("span", "◆ labelled"),
    h("span.grow", "★ prototype"),
    colouring === "class" ? h("span", "Scroll to zoom, double-click to see all") : h(".heat-legend", "0%", h("i", { style }), "100%"),
  ];
}

function showOnHover(canvas, tip) {
  canvas.on("plotly_unhover", () => (tip.hidden = true));
  canvas.onpointerleave = ({ buttons }) => buttons || (tip.hidden = true);
  canvas.on("plotly_hover", (event) => {
    const chip = session.chips.get(event.points[0].customdata);
    if (!chip) return;
    const confidence = chip.confidence != null && h("span.muted", likelihood(chip.confidence));
    fill(tip, h("img", { src: thumbnailUrl(chip.id), alt: chip.name }), h(".line.small", classTag(chip.label), confidence));
    Object.assign(tip, { hidden: false, chip: chip.id });
    const box = canvas.getBoundingClientRect();
    const [x, y] = [event.event.clientX - box.left, event.event.clientY - box.top];
    const beside = (at, size, room) => `${at + size + 16 > room ? at - size - 16 : at + 16}px`;
    tip.style.left = beside(x, tip.offsetWidth, box.width);
    tip.style.top = beside(y, tip.offsetHeight, box.height);
  });
}
