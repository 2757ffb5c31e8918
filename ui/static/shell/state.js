// The page's copy of the project's overview and jobs, kept current by polling.

import { get, url } from "./api.js";

/**
 * `project` is fsrs_core.project.overview.Overview, and `problem` says why it can't be refreshed.
 * `drawing` counts the views that are still catching up with it.
 */
export const state = { project: null, jobs: [], problem: "", drawing: 0 };

const listeners = new Set();
let asked = 0;
let answered = 0;
let timer;

export const isActive = (job) => job.state === "waiting" || job.state === "running";

export async function refresh() {
  const turn = ++asked;
  const answer = await get("status").then(
    (status) => ({ ...status, problem: "" }),
    (error) => ({ problem: error.message }),
  );
  if (turn < answered) return;
  answered = turn;
  Object.assign(state, answer);
  clearTimeout(timer);
  timer = setTimeout(refresh, state.jobs.some(isActive) ? 200 : 1500);
  if (state.project) for (const listener of listeners) queueMicrotask(listener);
}

/** Call `listener()` now and after every poll. Returns the function that stops it. */
export function onPoll(listener) {
  listeners.add(listener);
  if (state.project) queueMicrotask(listener);
  return () => listeners.delete(listener);
}

/**
 * Call `draw(project)` whenever `element` is on show and `key(project)` has changed.
 * A slow `draw` is never entered twice at once.
 */
export function watch(element, draw, key = (project) => project.revision) {
  let drawn;
  let drawing = false;
  async function check() {
    if (drawing || !state.project || !element.checkVisibility()) return;
    const wanted = JSON.stringify([key(state.project)]);
    if (wanted === drawn) return;
    [drawn, drawing] = [wanted, true];
    state.drawing++;
    try {
      await draw(state.project);
    } finally {
      drawing = false;
      state.drawing--;
      check();
    }
  }
  onPoll(check);
  new IntersectionObserver(check).observe(element);
}

export const isOffline = () => state.project.settings.backbone === "offline";

export const ABOUT_UNFAMILIAR =
  "Unfamiliar chips are unlike your labelled ones, but may be labelled rightly. About 1 chip in 10 gets the mark.";

/** Why no chip is marked as unfamiliar, while a class has only one labelled chip. */
export function unfamiliarIsOff() {
  const { run, classes } = state.project;
  const lone = classes.find(({ name, chips }) => chips === 1 && run?.classes.includes(name));
  return lone && `No chip is marked unfamiliar until “${lone.name}” has a second labelled chip.`;
}

export const colourOf = (name) =>
  state.project.classes.find((each) => each.name === name)?.colour ?? "#8a8f98";

export const thumbnailUrl = (id, size = 160) =>
  url(`chips/${id}/thumbnail`, { size, rendering: state.project.rendering });

export function showView(name) {
  document.querySelector(`#views [role=tab][data-tab-id="${name}"]`)?.click();
}

await refresh();
