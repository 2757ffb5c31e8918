// Explain: the chip in focus, large, in whichever comparison is asked for.

import { get } from "../shell/api.js";
import { emptyState, fill, h } from "../shell/dom.js";
import { colourOf, state, thumbnailUrl } from "../shell/state.js";
import { camFigure, heatLegend, options } from "./cam.js";
import { classNames } from "./classes.js";
import { menu, segmented } from "./controls.js";
import { PICTURE_SIDE } from "./inspector.js";
import { likelihood } from "./scores.js";
import { emit, explainedClass, focused, hasFailed, latestOnly, on, session, walk } from "./session.js";
import { chipGrid } from "./tiles.js";

const HINTS = {
  rivals: "Where the model sees its two likeliest classes. An unlikely one is dimmer.",
  kinds: "Eigen-CAM shows what stands out, whatever the class. The others follow the class's score.",
  branches: "The same score, traced through each of the method's branches alone.",
  tuning: "The same class, before and after fine-tuning.",
  layers: "Alike colours are alike to the network. Beside them, the channels that vary most.",
};

export function explainPane() {
  let [layer, drawn] = ["", null];
  const modes = segmented({ rivals: "" }, () => draw());
  const [choices, stage, hint] = [h(".line"), h(".grow.stage"), h("span.muted.small.clip")];
  const [legend, strip] = [heatLegend(), chipGrid({ strip: true })];
  const element = h(".stack.explain", h(".line.spread", modes, choices), stage, h(".line.spread", hint, legend), strip.element);

  const draw = latestOnly(async () => {
    const chip = focused();
    const label = chip && !hasFailed(chip) && explainedClass(chip);
    const key = () => JSON.stringify([chip?.id, label, modes.value, layer, session.kind, state.project.run?.id]);
    if (!element.isConnected || drawn === key()) return;
    for (const part of [modes, choices, hint, legend]) part.hidden = !label;
    if (!label) {
      drawn = null;
      fill(stage, emptyState("No chip to explain", "Choose a classified chip under Results."));
      return;
    }
    stage.setAttribute("aria-busy", true);
    const context = await get(`inspect/chips/${chip.id}/context`);
    offer(context, label);
    const wanted = key();
    fill(stage, await COMPARISONS[modes.value](chip, label, context, layer));
    stage.setAttribute("aria-busy", false);
    drawn = wanted;
  });

  function offer({ branches, finetuned, layers }, label) {
    const offered = {
      rivals: "Top two",
      kinds: "Every CAM",
      ...(branches.length && { branches: "Branches" }),
      ...(finetuned && { tuning: "Fine-tuning" }),
      layers: "Feature maps",
    };
    modes.set(modes.value in offered ? modes.value : "rivals", offered);
    hint.textContent = HINTS[modes.value];
    legend.hidden = modes.value === "layers";
    strip.element.hidden = modes.value === "kinds";
    if (!layers[layer - 1]) layer = String(Math.ceil(layers.length * 0.6));
    if (modes.value === "layers") {
      const numbers = Object.fromEntries(layers.map((_, index) => [index + 1, `${index + 1}`]));
      const [channels, rows, columns] = layers[layer - 1];
      const depth = segmented(numbers, (value) => ((layer = value), draw())).set(layer);
      fill(choices, h("span.muted.small", `${channels} × ${rows} × ${columns} · Layer`), depth);
      return;
    }
    const known = classNames().filter((name) => state.project.run.classes.includes(name));
    const names = Object.fromEntries(known.map((name) => [name, name]));
    const classes = menu("Class", names, (name) => ((session.explained = name), emit("cam")));
    classes.value = label;
    fill(choices, h("span.muted.small", "Class"), classes);
  }

  for (const event of ["selection", "cam"]) on(event, draw);
  function enter() {
    // It may be the first pane to open, with no list from another to go through.
    if (!session.list.length) walk([...session.chips.values()].filter((chip) => chip.state !== "support").map(({ id }) => id));
    strip.show(session.list);
    return draw();
  }
  return { title: "Explain", element, enter, resume: enter, update: draw, columns: strip.columns };
}

/** A figure for each [title, request], in the given number of columns. */
async function figures(chip, columns, wanted, before = []) {
  const picture = thumbnailUrl(chip.id, PICTURE_SIDE);
  const made = wanted.map(async ([title, request]) => {
    const { heat, probability } = await get(`inspect/chips/${chip.id}/cam`, { kind: session.kind, ...request });
    const detail = columns === 2 && !request.branch ? likelihood(probability) : null;
    const figure = camFigure(picture, { title, detail, colour: columns === 2 && colourOf(request.label) });
    figure.setHeat(heat);
    return figure;
  });
  const all = [...before, ...(await Promise.all(made))];
  return h(".figures", { style: { "--columns": columns, "--rows": Math.ceil(all.length / columns) } }, all);
}

const COMPARISONS = {
  async rivals(chip, label) {
    const { scores } = await get(`inspect/chips/${chip.id}/scores`);
    const ranked = [...scores.map(([name]) => name), ...state.project.run.classes];
    const pair = [...new Set([label, ...ranked])].slice(0, 2);
    pair.sort((a, b) => ranked.indexOf(a) - ranked.indexOf(b));
    return figures(chip, 2, pair.map((name) => [name, { label: name }]));
  },

  kinds(chip, label) {
    const original = camFigure(thumbnailUrl(chip.id, PICTURE_SIDE), { title: "The chip" });
    const wanted = Object.entries(options.kinds).map(([kind, title]) => [title, { label, kind }]);
    return figures(chip, 3, wanted, [original]);
  },

  branches: (chip, label, { branches }) =>
    figures(chip, 2, branches.map((branch) => [`${label}: ${branch} branch`, { label, branch }])),

  tuning: (chip, label) =>
    figures(chip, 2, [
      [`${label}, frozen`, { label, frozen: true }],
      [`${label}, fine-tuned`, { label }],
    ]),

  async layers(chip, _label, _context, layer) {
    const { components, channels } = await get(`inspect/chips/${chip.id}/layers/${layer}`);
    function overChip(picture, title) {
      const figure = camFigure(picture, { title });
      figure.firstChild.append(h("img.relief", { src: thumbnailUrl(chip.id, PICTURE_SIDE), alt: "" }));
      return figure;
    }
    const grid = channels.map(([number, picture]) => overChip(picture, `Channel ${number}`));
    return h(".feature-maps", overChip(components, "First three principal components"), h(".channels", grid));
  },
};
