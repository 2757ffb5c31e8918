// Dropping and choosing files and folders, and sending them with their relative names.

import { get, post, send, url } from "./api.js";
import { count, h } from "./dom.js";
import { progressCard } from "./jobs.js";

const limits = await get("uploads/limits");
const OPENED_AT_ONCE = 50;
const BATCH_FILES = 100;
const BATCH_BYTES = 32 * 2 ** 20;

/** Have `element` take drops. `onUpload(id)` gets the id that the server's `uploaded` takes. */
export function acceptDrops(element, onUpload) {
  const mark = (over) => (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    event.stopPropagation();
    element.classList.toggle("drag-over", over);
  };
  for (const type of ["dragenter", "dragover"]) element.addEventListener(type, mark(true));
  element.addEventListener("dragleave", mark(false));
  element.addEventListener("drop", mark(false));
  element.addEventListener("drop", async ({ dataTransfer }) => {
    const entries = [...dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
    if (entries.length) await onUpload(await upload((signal) => walk(entries, signal)));
  });
  return element;
}

/** A button that opens the browser's picker for files, or for one folder, and uploads the choice. */
export function uploadButton(label, onUpload, { folder = false, style = "", accept } = {}) {
  const input = h("input", { type: "file", multiple: true, webkitdirectory: folder, accept });
  input.onchange = async () => {
    const files = [...input.files].map((file) => [file.webkitRelativePath || file.name, file]);
    input.value = "";
    if (files.length) await onUpload(await upload(() => files));
  };
  return h(`label.btn.file-button${style && `.${style}`}`, label, input);
}

async function walk(entries, signal, found = []) {
  const isFile = (entry) => entry.isFile;
  const open = (entry) => new Promise((resolve, reject) => entry.file(resolve, reject));
  // A file that the browser may not read goes up empty, so that the report names it.
  const named = async (entry) => [entry.fullPath.slice(1), await open(entry).catch(() => new Blob())];
  // A reader may hand over thousands at once, and opening them all together freezes the page.
  const files = entries.filter(isFile);
  for (let start = 0; start < files.length && found.length <= limits.files; start += OPENED_AT_ONCE) {
    signal.throwIfAborted();
    found.push(...(await Promise.all(files.slice(start, start + OPENED_AT_ONCE).map(named))));
  }
  for (const reader of entries.filter((e) => !isFile(e)).map((e) => e.createReader())) {
    while (found.length <= limits.files) {
      signal.throwIfAborted();
      const page = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
      if (!page.length) break;
      await walk(page, signal, found);
    }
  }
  return found;
}

async function upload(listFiles) {
  const id = crypto.getRandomValues(new BigUint64Array(1))[0].toString(16);
  const stop = new AbortController();
  const card = progressCard("Uploading", () => stop.abort());
  try {
    card.update({ task: "Listing files" });
    const files = await listFiles(stop.signal);
    checkCount(files);
    let done = 0;
    for (const batch of batches(files)) {
      card.update({ task: "Files", done, total: files.length > 1 ? files.length : 0 });
      const body = new FormData();
      body.append("names", JSON.stringify(batch.map(([name]) => name)));
      for (const [, file] of batch) body.append("files", file, "file");
      await send(url(`uploads/${id}`), { method: "POST", body, signal: stop.signal });
      done += batch.length;
    }
    return id;
  } catch (error) {
    post(`uploads/${id}/discard`).catch(() => {});
    throw error;
  } finally {
    card.remove();
  }
}

function checkCount(files) {
  if (!files.length) throw new Error("There are no files in what you dropped.");
  if (files.length > limits.files) {
    throw new Error(`A drop may hold ${count(limits.files, "file")} at most. Drop them in parts.`);
  }
}

/** Sizes are read batch by batch: the page stands still while the browser looks each one up. */
function* batches(files) {
  let [batch, bytes] = [[], 0];
  for (const entry of files) {
    const [name, { size }] = entry;
    if (size > limits.bytes) throw new Error(`${name} is over ${limits.bytes / 2 ** 30} GB. Give its path instead.`);
    if (batch.length === BATCH_FILES || (batch.length && bytes + size > BATCH_BYTES)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(entry);
    bytes += size;
  }
  yield batch;
}
