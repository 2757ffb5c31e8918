// Work on the server, and the cards that show its progress.

import { get, post } from "./api.js";
import { button, duration, h, number } from "./dom.js";
import { dialog, dismissErrors, toast, tray } from "./overlay.js";
import { isActive, isOffline, onPoll, state } from "./state.js";

export const NO_WEIGHTS = "The network's weights can't be downloaded";
export const OFFLINE_OFFER = "The small network that comes with the app needs no download, but is less accurate.";

/** Thrown for work that was cancelled, or whose failure has been shown. It makes no toast. */
export class Stopped extends Error {}

/** Post to a route that returns `start_job(...)`, and resolve with what the work returns. */
export async function runJob(path, body, parameters) {
  const { job: id } = await post(path, body, parameters);
  await new Promise((resolve) => {
    const stop = onPoll(() => {
      if (state.jobs.some((job) => job.id === id && isActive(job))) return;
      stop();
      resolve();
    });
  });
  const job = await get(`jobs/${id}`);
  if (job.state === "done") return job.result;
  if (job.offline && /^(map|inspect)\//.test(path) && (await goOffline())) return runJob(path, body, parameters);
  throw new Stopped(job.message);
}

/** Offer the bundled network for work that lacked weights. Resolves true if it was taken. */
async function goOffline() {
  if (isOffline()) return false;
  dismissErrors();
  const advice = [h("p", OFFLINE_OFFER), h("p.muted.small", "Weights brought from another machine go under Classify, in Expert settings.")];
  const agreed = await dialog(NO_WEIGHTS, advice, { action: "Use the offline network" });
  if (agreed) await post("classify/choose/backbone", { value: "offline" });
  return agreed;
}

/** A card with a bar and Cancel, for any wait. Without a `total` the bar just moves. */
export function progressCard(title, cancel) {
  const [bar, detail] = [h("progress", { "aria-label": title }), h("span.muted.small")];
  const stop = button("Cancel", cancel, "small");
  const element = h(".job-card", h(".line.spread", h("strong.clip", title), stop), bar, detail);
  function update({ task, done, total, seconds_left, cancelling }) {
    if (total) bar.value = done / total;
    else bar.removeAttribute("value");
    const parts = [
      task,
      total > 1 && `${number(done)} of ${number(total)}`,
      seconds_left >= 2 && `${duration(Math.round(seconds_left)).replace(".0 ", " ")} left`,
    ];
    detail.textContent = cancelling ? "Stopping…" : parts.filter(Boolean).join(" · ");
    stop.disabled = Boolean(cancelling);
  }
  dismissErrors();
  tray.append(element);
  return { update, remove: () => element.remove() };
}

/** Keep a card up for each of the project's jobs, whichever page started it. */
export function showJobs() {
  const cards = new Map();
  const ended = new Set(state.jobs.filter((job) => !isActive(job)).map((job) => job.id));
  onPoll(() => {
    const active = new Set(state.jobs.filter(isActive).map((job) => job.id));
    for (const [id, card] of cards) if (!active.has(id) && cards.delete(id)) card.remove();
    for (const job of state.jobs.filter(({ id }) => !ended.has(id))) {
      if (isActive(job)) {
        const cancel = () => post(`jobs/${job.id}/cancel`);
        if (!cards.has(job.id)) cards.set(job.id, progressCard(job.title, cancel));
        const idle = job.state === "waiting" ? "Waiting for another job" : "Starting";
        cards.get(job.id).update({ ...job, task: job.task || idle });
        continue;
      }
      ended.add(job.id);
      // The Classify view has a notice of its own for missing weights.
      const isShown = job.offline && document.querySelector("#classify-view")?.checkVisibility();
      if (job.state === "failed" && !isShown) toast(job.message, "error");
      if (job.state === "cancelled") toast(`Cancelled: ${job.title}`);
    }
  });
}
