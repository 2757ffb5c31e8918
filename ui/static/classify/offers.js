// Ways out that the view offers when they would help: local weights, and int8.

import { post } from "../shell/api.js";
import { button, count, h } from "../shell/dom.js";
import { runJob } from "../shell/jobs.js";
import { askPath } from "../shell/overlay.js";

export const offers = (project, outcome, job) => [
  job?.offline && localWeights(job),
  outcome.offer_int8 && int8(project),
];

function localWeights(job) {
  async function choose() {
    const value = await askPath("The folder with the weights and their configuration, or a weights file.");
    if (!value) return;
    await post("classify/choose/backbone", { value });
    await runJob("classify/start");
  }
  const text = h(".grow", h("strong", "The network's weights are not on this machine"), h("p", job.message));
  return h(".notice.warning.line", text, button("Use local weights…", choose));
}

function int8({ queries }) {
  const text = `${count(queries, "chip")} is a long job for a CPU. int8 is quicker, and may change a few labels.`;
  const choose = () => post("classify/choose/precision", { value: "int8" });
  return h(".notice.line", h("span.grow", text), button("Use int8", choose, "small"));
}
