// What the parts of the Map view share.

import { number } from "../shell/dom.js";
import { isActive, state } from "../shell/state.js";
import { Viewer } from "./viewer.js";

/**
 * `data` is the server's fsrs_core.project.map_summary; `step` is the one that is open.
 * `only` is the index of the legend entry that is shown alone.
 * The view adds `redraw()`, for the panel and the canvas, and `reload()`, which asks the server first.
 */
export const session = { data: {}, step: null, opacity: 0.45, look: "classes", only: null };

export const viewer = new Viewer(() => session.step);

export const mappingJob = () => state.jobs.find((job) => job.kind === "map" && isActive(job));

/** What must be labelled before there can be a model, if anything. */
export function labelsWanted() {
  const { classes } = state.project;
  const empty = classes.find(({ chips }) => !chips);
  return classes.length < 2 ? "Label two classes first" : empty && `Label ${empty.name} first`;
}

/** Change what is on show, and show it. */
export function change(target, changes) {
  Object.assign(target, changes);
  session.redraw();
}

export const rounded = (value) => number(value >= 1000 ? Math.round(value) : Number(value.toPrecision(3)));
export const distance = (metres) => (metres < 1000 ? `${rounded(metres)} m` : `${rounded(metres / 1000)} km`);

/** The side of a square with the ground of a window, where the scene tells. */
export function groundOf([width, height]) {
  const pixel = session.data.scene.pixel_size;
  return pixel && Math.sqrt(width * pixel[0] * height * pixel[1]);
}

export const pixelsOf = ([width, height]) => (width === height ? `${width} px` : `${width} × ${height} px`);
