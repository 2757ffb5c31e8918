// What stands beside the Classify form: the run, class descriptions and the comparison.

import { get } from "../shell/api.js";
import { lossCurves } from "../shell/curves.js";
import { fill, h } from "../shell/dom.js";
import { isActive, onPoll, state, watch } from "../shell/state.js";
import { comparisonCard } from "./comparison.js";
import { form } from "./form.js";
import { offers } from "./offers.js";
import { runCard } from "./run.js";

const lastJob = () => state.jobs.findLast((job) => job.kind === "classify");
const lastAttempt = () => state.jobs.findLast((job) => ["classify", "compare"].includes(job.kind));

export function mount(element, trigger) {
  const [notices, run, comparison] = [h(".stack.offers"), h(".card.stack.run-card"), h(".card.stack")];
  const curves = lossCurves("classify");
  const tuning = h(".card.stack", h("h2", "Fine-tuning loss"), curves.element);
  fill(element, h(".stack.full-view.scroll.classify-cards", notices, run, tuning, comparison));

  async function draw(project) {
    const outcome = await get("classify/outcome");
    fill(notices, offers(project, outcome, lastAttempt()));
    fill(run, runCard(project, outcome, lastJob()));
    fill(comparison, comparisonCard(project, outcome));
  }
  watch(element, draw, (project) => [project.revision, lastAttempt()?.id, lastAttempt()?.state]);
  keepFormCurrent(element, () => trigger("change"));
  onPoll(() => {
    const job = lastJob();
    tuning.hidden = !job?.has_curves;
    tuning.style.order = job && isActive(job) ? -1 : 1;
  });
}

/** Settings also change by an offer, in another tab, and when training adds a checkpoint. */
function keepFormCurrent(element, reload) {
  const trained = () => state.jobs.filter((job) => job.kind === "train" && job.state === "done");
  watch(element, reload, ({ settings }) => [settings, trained().length, form.refusals]);
}
