// The ways to add chips, and what is said afterwards.

import { button, count, number } from "../shell/dom.js";
import { runJob } from "../shell/jobs.js";
import { askPath, toast } from "../shell/overlay.js";
import { uploadButton } from "../shell/upload.js";

async function add(what) {
  const { taken = 0, doubtful = 0, skipped = 0 } = await runJob("chips/add", what);
  if (!doubtful && !skipped) return;
  const faults = [doubtful && `${number(doubtful)} doubtful`, skipped && `${number(skipped)} skipped`];
  const summary = faults.filter(Boolean).join(", ");
  toast(`${count(taken + doubtful, "chip")} taken; ${summary}. The intake report says why.`);
}

/** What to do with an upload that is meant for this role and, if given, this class. */
export const addUpload = (role, label) => (upload) => add({ role, label, upload });

export function addButtons(role, style = "") {
  async function byPath() {
    const path = await askPath("A folder, zip or table. Its chips are copied into the project.");
    if (path) await add({ role, path });
  }
  return [
    uploadButton("Folder…", addUpload(role), { folder: true, style }),
    uploadButton("Files…", addUpload(role), { style }),
    button("Path…", byPath, style),
  ];
}
