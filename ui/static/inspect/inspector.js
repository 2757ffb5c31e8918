// The side panel: the chip in focus with its CAM, scores and neighbours; or a whole selection.

import { get } from "../shell/api.js";
import { button, count, emptyState, fill, h, number } from "../shell/dom.js";
import { colourOf, state, thumbnailUrl } from "../shell/state.js";
import { camFigure, opacitySlider, options } from "./cam.js";
import { pickClass } from "./classes.js";
import { menu } from "./controls.js";
import { labelSelection } from "./labelling.js";
import { scoreRow } from "./scores.js";
import {
  emit, explainedClass, hasFailed, isLabelled, latestOnly, on, proposalFor, select,
  selectedChips, session,
} from "./session.js";
import { STATES } from "./tiles.js";

export const PICTURE_SIDE = 512;
const [SCORES_SHOWN, SAMPLES_SHOWN] = [5, 15];

export async function labelByName() {
  if (!session.selected.size) return;
  const name = await pickClass(`Label ${count(session.selected.size, "chip")} as`);
  if (name) await labelSelection(name);
}

export function inspector() {
  const [body, actions] = [h(".stack.grow.scroll.details"), h(".line.actions")];
  const chipView = chipDetails();

  function draw() {
    const chips = selectedChips();
    const content = chips.length > 1 ? summary(chips) : chips.length ? chipView.show(chips[0]) : nothing();
    if (content !== body.firstChild) fill(body, content);
    drawActions(actions, chips.filter((chip) => !hasFailed(chip)));
  }

  for (const event of ["chips", "selection", "cam"]) on(event, draw);
  return h("aside.card.stack.inspector", { "aria-label": "Chip" }, body, actions);
}

function nothing() {
  const advice = state.project.run
    ? "Choose a chip to see its scores, and where the model sees its class."
    : "Choose a chip to label it. Shift or Ctrl chooses several.";
  return emptyState("No chip chosen", advice);
}

function drawActions(element, chips) {
  const proposed = new Set(chips.map(proposalFor).filter(Boolean));
  const verb = chips.every(isLabelled) ? "Keep" : "Accept";
  const what = chips.length > 1 ? `all ${number(chips.length)}` : [...proposed][0];
  const accept = [h("span.clip", `${verb} ${what}`), h("kbd", "↵")];
  const main = proposed.size ? "" : "primary.grow";
  element.hidden = !chips.length;
  fill(
    element,
    proposed.size > 0 && button(accept, () => labelSelection(), "primary.grow.accept"),
    button(["Label as…", h("kbd", "L")], labelByName, main),
  );
}

const moreLike = () => button(["Find more like this", h("kbd", "M")], () => emit("like"), "small.quiet.more-like");

function summary(chips) {
  const groups = [...Map.groupBy(chips, proposalFor)].filter(([label]) => label);
  groups.sort((a, b) => b[1].length - a[1].length);
  const narrow = (members) => () => select(members.map((chip) => chip.id));
  const row = ([label, members]) =>
    scoreRow(label, members.length / chips.length, {
      text: number(members.length),
      onlabel: () => labelSelection(label),
      onclick: narrow(members),
      title: "Select only these",
    });
  const every = Math.ceil(chips.length / SAMPLES_SHOWN);
  const samples = chips.filter((_, index) => index % every === 0);
  return h(
    ".stack",
    h(".line.spread", h("h2", `${count(chips.length, "chip")} selected`), button("Clear", () => select([]), "quiet.small")),
    h(".thumbnails", samples.map((chip) => thumbnail(chip))),
    h(".scores", groups.map(row)),
    moreLike(),
  );
}

function thumbnail(chip, caption) {
  const picture = h("img", { src: thumbnailUrl(chip.id), alt: chip.name });
  const style = { "--colour": chip.label ? colourOf(chip.label) : "transparent" };
  const title = [chip.label, chip.name].filter(Boolean).join("\n");
  const onclick = () => select([chip.id]);
  return h("button.thumbnail", { style, title, onclick }, picture, caption && h("span.clip", caption));
}

/** One chip. Its parts stay in place and fill in as the server answers. */
function chipDetails() {
  const [heading, pictures, remark] = [h(".line.heading"), h(".pair"), h(".remark")];
  const [scoresTitle, scores, nearest] = [h("h3"), h(".scores"), h(".thumbnails")];
  const kinds = menu("Kind of CAM", options.kinds, (kind) => ((session.kind = kind), emit("cam")));
  const controls = h(".line", kinds, opacitySlider());
  const nearestTitle = h(".line.spread.nearest", h("h3", "Nearest labelled chips"), moreLike());
  const fromModel = h(".stack.from-model", controls, scoresTitle, scores, nearestTitle, nearest);
  const alone = moreLike();
  const element = h(".stack", heading, pictures, remark, fromModel, alone);
  let [shownPicture, shownKey, figure] = [];
  session.kind = options.kind;

  const loadScores = latestOnly(async (chip) => {
    const answer = await get(`inspect/chips/${chip.id}/scores`);
    if (chip.id !== session.focus) return;
    scoresTitle.textContent = answer.held_out ? "Scores, from a fit without this chip" : "Scores";
    const explained = explainedClass(chip);
    const row = ([label, share]) =>
      scoreRow(label, share, {
        onlabel: () => labelSelection(label),
        pressed: label === explained,
        title: `Show where the model sees ${label}`,
        onclick: () => ((session.explained = label), emit("cam")),
      });
    const shown = answer.scores.filter(([label], rank) => rank < SCORES_SHOWN || label === explained);
    if (shown.length > SCORES_SHOWN) shown.splice(SCORES_SHOWN - 1, 1);
    const none = h("p.muted.small", "None yet: the model has nothing to compare this chip with.");
    fill(scores, shown.length ? shown.map(row) : none);
  });

  const loadCam = latestOnly(async (chip, target, label) => {
    const current = () => target === figure && chip.id === session.focus;
    try {
      const { heat } = await get(`inspect/chips/${chip.id}/cam`, { label, kind: session.kind });
      target.setHeat(heat);
      target.setCaption({ title: label, colour: colourOf(label) });
      if (!current()) return;
      const context = await get(`inspect/chips/${chip.id}/context`);
      const known = context.nearest.map(([id]) => session.chips.get(id)).filter(Boolean);
      if (current()) fill(nearest, known.map((each) => thumbnail(each, each.label)));
    } catch (error) {
      target.setHeat(null);
      if (current()) fill(remark, h(".notice.error.small", error.message));
    }
  });

  function show(chip) {
    const label = hasFailed(chip) ? null : explainedClass(chip);
    const picture = thumbnailUrl(chip.id, PICTURE_SIDE);
    fill(heading, h("h2.clip.grow", { title: chip.name }, h("bdi", chip.name)), badges(chip));
    fromModel.hidden = !label;
    alone.hidden = Boolean(label) || hasFailed(chip);
    kinds.value = session.kind;
    if (shownPicture !== `${picture} ${Boolean(label)}`) {
      shownPicture = `${picture} ${Boolean(label)}`;
      figure = camFigure(picture);
      figure.ondblclick = () => emit("open", "explain");
      fill(pictures, camFigure(picture), label && figure);
      fill(nearest);
      shownKey = null;
    }
    const key = JSON.stringify([label, session.kind, state.project.run?.id, chip.note]);
    if (key === shownKey) return element;
    shownKey = key;
    fill(remark, chip.note && h(".notice.warning.small", chip.note));
    if (label) {
      figure.setAttribute("aria-busy", true);
      loadScores(chip);
      loadCam(chip, figure, label);
    }
    return element;
  }

  return { show };
}

function badges(chip) {
  const doubtful = chip.state === "unfamiliar" || hasFailed(chip);
  const hint = chip.state === "unfamiliar" ? "It resembles none of the classes." : null;
  const wrong = chip.truth && chip.label && chip.truth !== chip.label;
  return [
    STATES[chip.state] && h(`span.badge${doubtful ? ".warning" : ""}`, { title: hint }, STATES[chip.state]),
    wrong && h("span.badge.error.clip", { title: `It came labelled as ${chip.truth}` }, `Known: ${chip.truth}`),
  ];
}
