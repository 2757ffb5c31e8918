// Labels show at once and are stored in order. The model catches up behind, one refit for many.

import { post } from "../shell/api.js";
import { count } from "../shell/dom.js";
import { runJob } from "../shell/jobs.js";
import { state } from "../shell/state.js";
import {
  emit, fetchChips, hasFailed, isLabelled, latestOnly, proposalFor, select, selectedChips, session,
  setChips,
} from "./session.js";

let stored = Promise.resolve();
let edits = 0;
let unstored = 0;
let working = 0;
let chipsBefore;

export const isWorking = () => working > 0;
/** The ids of the runs that this page's labels brought about. */
export const ownRuns = new Set();

/** Fetch the chips, unless a newer label would be painted over. That label's own fetch follows. */
export async function reload() {
  if (unstored) return;
  const before = edits;
  const chips = await fetchChips();
  if (before === edits) setChips(chips);
}

const refit = latestOnly(async () => {
  if (state.project.run) ownRuns.add(await runJob("inspect/refit"));
  await reload();
});

/** What a run of labels did to the other chips. */
function effect() {
  const moved = [...session.chips.values()].filter((chip) => {
    const old = chipsBefore.get(chip.id);
    return old?.label && !isLabelled(old) && !isLabelled(chip) && old.label !== chip.label;
  });
  return state.project.run && !state.project.stale ? `${count(moved.length, "prediction")} changed` : "";
}

/** Make `change()` in its turn, then refit. Without one, only bring the results up to date. */
export async function edit(change = async () => {}) {
  if (!working) chipsBefore = session.chips;
  [edits, unstored, working] = [edits + 1, unstored + 1, working + 1];
  const request = stored.then(change).finally(() => unstored--);
  stored = request.catch(() => {});
  try {
    await request;
    await refit();
  } catch (error) {
    await reload();
    throw error;
  } finally {
    if (!--working) {
      emit("news", { effect: effect() });
      emit("settled");
    }
  }
}

/** Label the selection with `name` or, without one, accept what is proposed for each chip. */
export function labelSelection(name) {
  const chips = selectedChips().filter((chip) => !hasFailed(chip));
  const pairs = chips.map((chip) => [chip, name ?? proposalFor(chip)]).filter(([, label]) => label);
  const changes = pairs.filter(([chip, label]) => !isLabelled(chip) || label !== chip.label);
  for (const [chip, label] of changes) {
    Object.assign(chip, { label, confidence: null, state: isLabelled(chip) ? chip.state : "analyst" });
  }
  const labels = Object.fromEntries(changes.map(([chip, label]) => [chip.id, label]));
  const done = changes.length ? edit(() => post("inspect/label", { labels })) : null;
  if (changes.length) {
    const how = name ? `Labelled ${count(changes.length, "chip")} as ${name}` : null;
    emit("news", { action: how ?? `Accepted ${count(changes.length, "label")}` });
    emit("chips");
  }
  if (pairs.length) emit("labelled", pairs.map(([chip]) => chip.id));
  return done;
}

export function undo() {
  if (!state.project.undo_steps && !unstored) return null;
  const done = edit(async () => {
    const ids = await post("inspect/undo");
    emit("news", { action: `Took back ${count(ids.length, "label")}` });
    if (ids.length) select(ids);
  });
  emit("news", { action: "Undoing" });
  return done;
}
