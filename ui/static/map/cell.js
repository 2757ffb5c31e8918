// One cell of the map: what the model saw, why it chose as it did, and a way to correct it.

import { camFigure } from "../inspect/cam.js";
import { classKey, classTag, pickClass } from "../inspect/classes.js";
import { likelihood } from "../inspect/scores.js";
import { get, post } from "../shell/api.js";
import { button, fill, h, swatch } from "../shell/dom.js";
import { runJob } from "../shell/jobs.js";
import { colourOf } from "../shell/state.js";
import { cellAt } from "./cells.js";
import { session, viewer } from "./session.js";
import { frame } from "./shapes.js";

const [SCORES_SHOWN, CARD_REACH_PX] = [4, 310];

export function cellCard() {
  const element = h("aside.card.stack.cell-card", { hidden: true, "aria-label": "Cell" });
  let [point, answer, explained, asked] = [];

  function open(at) {
    [point, answer, explained] = [cellAt(at) && at, null, null];
    // On the side where it won't cover the cell.
    element.classList.toggle("left", viewer.toScreen(at.x, at.y)[0] > viewer.width - CARD_REACH_PX);
    session.redraw();
  }

  function close() {
    point = null;
    session.redraw();
  }

  async function ask() {
    const question = JSON.stringify([point, explained, session.data.map.id]);
    if (question === asked) return;
    asked = question;
    const answered = await get("map/cell", { ...point, ...(explained && { label: explained }) });
    if (question !== asked) return;
    answer = answered;
    session.redraw();
  }

  async function relabel(path, body) {
    await post(path, body);
    explained = null;
    await runJob("map/update");
  }

  const correct = (label) => point && label && relabel("map/correct", { ...point, label });

  function score([label, share], rank) {
    const style = { "--share": share, "--colour": colourOf(label) };
    const pressed = explained ? label === explained : rank === 0;
    const onclick = () => ((explained = label), ask());
    const title = `Show where the model sees ${label}`;
    return h(
      ".line",
      h("button.legend-row.grow", { style, title, onclick, "aria-pressed": pressed }, classTag(label), h("span.grow"), likelihood(share)),
      h("button.give", { title: `Correct to ${label}`, "aria-label": `Correct to ${label}`, onclick: () => correct(label) }, classKey(label)),
    );
  }

  function details() {
    const mark = session.data.marks.find(({ window }) => window.join() === answer.window.join());
    const takeBack = button("Remove", () => relabel("map/take-back", { chip: mark.id }), "small.quiet");
    return [
      h(".pair", camFigure(answer.picture), camFigure(answer.picture, undefined, Promise.resolve(answer.heat))),
      h(".legend", answer.scores.slice(0, SCORES_SHOWN).map(score)),
      mark && h(".line.small", h("span.muted", "Your label"), classTag(mark.label), h("span.grow"), takeBack),
      button("Correct to…", async () => correct(await pickClass("This cell is"))),
    ];
  }

  function update() {
    const cell = point && cellAt(point);
    element.hidden = !point || !session.data.map;
    if (!cell) return;
    const dismiss = h("button.btn.quiet.small", { "aria-label": "Close", onclick: close }, "✕");
    const heading = h(".line", swatch(cell.entry.colour), h("h2.clip.grow", cell.entry.name), dismiss);
    fill(element, heading, answer ? details() : h(".pair.waiting", h("div"), h("div")));
    ask();
  }

  function draw(context) {
    const cell = point && cellAt(point);
    if (cell && answer) frame(context, answer.window, "#fff", { width: 1.5, dashed: true });
    if (cell) frame(context, cell.extent, "#fff", { width: 2.5 });
  }

  return { element, open, close, correct, update, draw };
}
