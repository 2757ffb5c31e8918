// Review: the chips most worth labelling, each beside examples of its likeliest classes.

import { get, post } from "../shell/api.js";
import { button, emptyState, fill, h } from "../shell/dom.js";
import { runJob } from "../shell/jobs.js";
import { colourOf, state, thumbnailUrl } from "../shell/state.js";
import { camFigure } from "./cam.js";
import { classKey, classTag } from "./classes.js";
import { segmented } from "./controls.js";
import { PICTURE_SIDE } from "./inspector.js";
import { isWorking, labelSelection } from "./labelling.js";
import { likelihood } from "./scores.js";
import { focused, isLabelled, latestOnly, on, select, session, walk } from "./session.js";
import { chipGrid } from "./tiles.js";

const [CANDIDATES, EXAMPLES] = [3, 4];
const HINTS = {
  queue: "Doubtful, and unlike each other: these teach the model most.",
  suspects: "The other labelled chips put these in another class.",
};
const NOTHING = {
  queue: ["Nothing is left to review", "Every chip that could be classified has your label."],
  suspects: ["No label looks wrong", "Each labelled chip fits its class, as far as the others can tell."],
};

export function reviewPane() {
  const lists = { queue: [], suspects: [] };
  let drawn = null;
  const modes = segmented({ queue: "", suspects: "" }, () => resume());
  const [hint, stage] = [h("span.muted.small.grow.clip"), h(".grow.question")];
  const strip = chipGrid({ strip: true });
  const more = button("New batch", () => nextBatch(), "small");
  const element = h(".stack.review", h(".line", modes, hint, more), stage, strip.element);
  const open = (id) => session.chips.has(id) && !isLabelled(session.chips.get(id));

  const nextBatch = latestOnly(async () => {
    lists.queue = await runJob("inspect/review");
    if (!element.isConnected) return;
    select(lists.queue.slice(0, 1));
    resume();
  });

  const findSuspects = latestOnly(async () => {
    lists.suspects = (await get("inspect/suspects")).map(([id]) => id);
    if (element.isConnected) modes.value === "suspects" ? resume() : drawHeader();
  });

  function drawHeader() {
    const tally = (title, size, style) => [title, size > 0 && h(`span.badge${style}`, `${size}`)];
    modes.set(modes.value, {
      queue: tally("Worth labelling", lists.queue.filter(open).length, ""),
      suspects: tally("Doubtful labels", lists.suspects.length, ".warning"),
    });
    hint.textContent = HINTS[modes.value];
    more.hidden = modes.value !== "queue";
  }

  const drawQuestion = latestOnly(async () => {
    const chip = focused();
    if (!element.isConnected) return;
    if (!lists[modes.value].length || !chip) {
      const waiting = ["Choose a chip", "Pick one from the row below."];
      drawn = null;
      fill(stage, emptyState(...(lists[modes.value].length ? waiting : NOTHING[modes.value])));
      return;
    }
    const { scores } = await get(`inspect/chips/${chip.id}/scores`);
    const shares = new Map(scores);
    const own = isLabelled(chip) ? [chip.label] : [];
    const labels = [...new Set([...own, ...shares.keys()])].slice(0, CANDIDATES);
    const picture = thumbnailUrl(chip.id, PICTURE_SIDE);
    if (drawn !== picture) fill(stage, camFigure(picture), h(".candidates"));
    drawn = picture;
    // A slow answer must not leave the last chip's buttons to label the next one.
    const choose = (label) => () => session.focus === chip.id && labelSelection(label);
    fill(stage.lastChild, labels.map((label) => candidate(chip, label, shares.get(label), choose(label))));
  });

  function resume() {
    const ids = lists[modes.value];
    drawHeader();
    strip.element.hidden = !ids.length;
    strip.show(ids);
    walk(ids);
  }

  function afterLabel(ids) {
    if (modes.value === "suspects") {
      post("inspect/keep", { ids }).then(findSuspects);
      return;
    }
    const place = lists.queue.indexOf(session.focus);
    const next = [...lists.queue.slice(place + 1), ...lists.queue].find(open);
    if (next != null) select([next]);
  }

  async function enter() {
    [lists.queue, lists.suspects] = [[], []];
    strip.element.hidden = true;
    drawHeader();
    fill(stage, h(".waiting"));
    drawn = null;
    await nextBatch();
    await findSuspects();
  }

  /** Once a batch is done and learnt from, the next is chosen in the light of it. */
  function settled() {
    if (!element.isConnected || isWorking() || !state.project.run) return;
    if (lists.queue.length && !lists.queue.some(open)) nextBatch();
    findSuspects();
  }

  on("selection", drawQuestion);
  on("settled", settled);
  const update = () => (drawHeader(), lists[modes.value].length && drawQuestion());
  return { title: "Review", element, enter, resume: () => (resume(), settled()), update, afterLabel };
}

function candidate(chip, label, share, onclick) {
  const examples = [];
  for (const other of session.chips.values()) {
    if (other !== chip && isLabelled(other) && other.label === label) examples.push(other);
  }
  examples.sort((a, b) => (b.state === "support") - (a.state === "support"));
  const picture = ({ id, name }) => h("img", { src: thumbnailUrl(id), alt: name });
  const given = isLabelled(chip) && chip.label === label;
  return h(
    "button.candidate",
    { onclick, title: `Label as ${label}`, "aria-pressed": given, style: { "--colour": colourOf(label) } },
    h(".line", classKey(label), classTag(label), given && h("span.badge", "its label"), share != null && h("span.muted", likelihood(share))),
    h(".examples", examples.slice(0, EXAMPLES).map(picture)),
  );
}
