// Ways out that the view offers when they would help: other weights, and int8.

import { post } from "../shell/api.js";
import { button, count, h } from "../shell/dom.js";
import { NO_WEIGHTS, OFFLINE_OFFER, runJob } from "../shell/jobs.js";
import { askPath } from "../shell/overlay.js";

export const offers = (project, outcome, job) => [
  job?.offline && otherWeights(job),
  outcome.offer_int8 && int8(project),
];

function otherWeights(job) {
  async function classifyOn(backbone) {
    if (!backbone) return;
    await post("classify/choose/backbone", { value: backbone });
    await runJob("classify/start");
  }
  const where = "The folder with the weights and their configuration, or a weights file.";
  return h(
    ".notice.warning.stack",
    h("strong", NO_WEIGHTS),
    h("p", OFFLINE_OFFER),
    h(
      ".line",
      button("Use the offline network", () => classifyOn("offline"), "primary"),
      button("Use local weights…", async () => classifyOn(await askPath(where))),
    ),
    h("p.muted.small", job.message),
  );
}

function int8({ queries }) {
  const text = `${count(queries, "chip")} is a long job for a CPU. int8 is quicker, and may change a few labels.`;
  const choose = () => post("classify/choose/precision", { value: "int8" });
  return h(".notice.line", h("span.grow", text), button("Use int8", choose, "small"));
}
