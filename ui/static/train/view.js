// What stands beside the Train form: the base data set, the loss curves and the checkpoints.

import { download, get, post } from "../shell/api.js";
import { lossCurves } from "../shell/curves.js";
import { button, count, emptyState, fill, h } from "../shell/dom.js";
import { runJob } from "../shell/jobs.js";
import { askPath, confirmDialog } from "../shell/overlay.js";
import { showView, state, watch } from "../shell/state.js";
import { acceptDrops, uploadButton } from "../shell/upload.js";

const takeUpload = (upload) => runJob("train/data/upload", { upload });
const trainingJobs = () => state.jobs.filter((job) => job.kind === "train");

export function mount(element) {
  const data = acceptDrops(h(".card.line", { id: "base-zone" }), takeUpload);
  const [loss, trained] = [h(".card.stack.grow.training-loss"), h(".card.scroll.checkpoints")];
  const curves = lossCurves("train");
  fill(element, h(".stack.full-view", data, loss, trained));

  async function draw() {
    const overview = await get("train/overview");
    const started = trainingJobs().some((job) => job.has_curves);
    fill(data, dataCard(overview.data));
    fill(loss, started ? [h("h2", "Loss"), curves.element] : introduction());
    fill(trained, checkpointsHeader(), overview.checkpoints.map((each) => row(each, draw)));
  }
  const jobStates = () => trainingJobs().map((job) => [job.state, job.has_curves]);
  watch(element, draw, (project) => [project.revision, jobStates()]);
}

const introduction = () =>
  emptyState(
    "Most work needs no training",
    "Every method already runs on a few chips, under Classify. Train here if you have a large " +
      "labelled set of similar imagery. The loss curves will appear in this space.",
  );

function dataCard(data) {
  async function byPath() {
    const path = await askPath("A folder of class folders, a zip or a table. It is read in place.");
    if (path) await runJob("train/data/path", { path });
  }
  const about = data
    ? `${data.name}: ${count(data.chips, "chip")} in ${count(data.classes, "class", "classes")}`
    : "Drop a folder of class folders or a zip here, or give its path.";
  return [
    h(".grow", h("h2", "Base data set"), h("p.muted.clip", about)),
    uploadButton("Folder…", takeUpload, { folder: true }),
    uploadButton("Zip…", takeUpload),
    button("Path…", byPath),
  ];
}

const checkpointsHeader = () =>
  h(
    ".line",
    h("h2", "Checkpoints"),
    h("span.grow.muted.small", "Trained here, or by ", h("code", "fsrs train"), " on any machine."),
    uploadButton("Import…", (upload) => runJob("train/checkpoint/import", { upload }), { style: "small" }),
  );

function row({ method, name, title, bytes }, redraw) {
  async function use() {
    await post("classify/choose/method", { value: `${method}/${name}` });
    showView("classify");
  }
  async function remove() {
    const loss = "Models that were fitted with it keep working.";
    if (await confirmDialog(`Delete ${name}?`, loss, "Delete checkpoint")) {
      await post("train/checkpoint/delete", { method, name }).then(redraw);
    }
  }
  return h(
    ".line",
    h("strong.clip", name),
    h("span.grow.muted", `${title} · ${Math.max(0.1, bytes / 1e6).toFixed(1)} MB`),
    button("Download", () => download("train/checkpoint", { method, name }), "quiet.small"),
    button("Delete", remove, "quiet.small"),
    button("Use", use, "small"),
  );
}
