// Keeps the Classify form and the project's settings the same. Requests can overtake each other,
// so each one here waits for the last: a run always uses what the form showed.

import { get, post } from "../shell/api.js";
import { runJob } from "../shell/jobs.js";
import { refresh } from "../shell/state.js";

/** `refusals` counts the edits that the server turned down, after which the form must be reset. */
export const form = { refusals: 0 };
let lastEdit = Promise.resolve();

export function save(name, value) {
  if (value == null) return; // An emptied field keeps its setting.
  const saving = lastEdit.then(() => post(`classify/choose/${name}`, { value }));
  lastEdit = saving.catch((error) => {
    form.refusals++;
    refresh();
    Promise.reject(error); // Unhandled, it becomes a toast.
  });
}

/** Gradio reports an edit up to two frames late, and so after a click that closely follows it. */
async function editsSaved() {
  for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
  await lastEdit;
}

export async function classify() {
  const { refusals } = form;
  await editsSaved();
  if (refusals === form.refusals) await runJob("classify/start");
}

/** Gradio's updates for the fields. Values that are right are left alone, so typing goes on. */
export async function catchUp(shown) {
  await editsSaved();
  const edit = lastEdit;
  const stored = await get("classify/form");
  if (edit !== lastEdit) return catchUp(shown);
  const update = ({ value, ...options }, i) => (value === shown[i] ? options : { value, ...options });
  return stored.map((field, i) => ({ __type__: "update", ...update(field, i) }));
}
