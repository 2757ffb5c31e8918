// What the model sees: a live preview of the bands and the stretch.

import { get, post } from "../shell/api.js";
import { fill, h } from "../shell/dom.js";
import { runJob } from "../shell/jobs.js";
import { dialog } from "../shell/overlay.js";
import { state } from "../shell/state.js";

const LABELS = {
  bands: "Bands",
  black: "Black at",
  white: "White at",
  offset: "Offset",
  gamma: "Gamma",
  other_bands: "Other files' bands",
};

export async function editRendering() {
  const inputs = makeInputs(state.project.settings.rendering);
  const presets = await get("chips/rendering/presets");
  const options = presets.map(([title, bands]) => h("option", { value: bands.join(",") }, title));
  const preset = h("select", { "aria-label": "Preset" }, h("option", { value: "" }, "Automatic"), options, h("option", { hidden: true }, "Custom"));
  const [verdict, pictures] = [h("p.notice", "Reading the chips…"), h(".stack.preview-rows")];
  const typed = ([name, input]) => [name, input.value || (input.type === "text" ? "" : null)];
  const form = () => Object.fromEntries(Object.entries(inputs).map(typed));
  let [latest, pause] = [0];

  async function preview() {
    const turn = ++latest;
    const answer = await post("chips/rendering/preview", form()).catch((error) => ({ error }));
    if (turn !== latest) return;
    verdict.classList.toggle("error", Boolean(answer.error));
    fill(verdict, answer.error?.message ?? answer.text);
    if (answer.error) return;
    options.forEach((option, i) => (option.disabled = Math.max(...presets[i][1]) > answer.band_count));
    fill(pictures, sampleRows(answer.samples));
  }

  const matchPreset = () => {
    preset.value = inputs.bands.value.replaceAll(" ", "");
    if (preset.selectedIndex < 0) preset.value = "Custom";
  };
  inputs.bands.addEventListener("input", matchPreset);
  preset.oninput = () => (inputs.bands.value = preset.value);
  const fields = Object.entries(inputs).map(([name, input]) => h("label.field", LABELS[name], input));
  const controls = h(".rendering-fields", h(".field", "Preset", preset), fields);
  controls.oninput = () => {
    clearTimeout(pause);
    pause = setTimeout(preview, 250);
  };
  matchPreset();
  preview();
  const content = [controls, verdict, pictures];
  if (await dialog("What the model sees", content, { action: "Apply", wide: true })) {
    await runJob("chips/rendering/adopt", form());
  }
}

function makeInputs({ bands, stretch, offset, gamma, other_bands }) {
  const numeric = (value) => h("input", { type: "number", step: "any", placeholder: "auto", value });
  return {
    bands: h("input", { type: "text", placeholder: "auto, or 4,3,2", value: bands?.join(",") }),
    black: numeric(stretch?.[0]),
    white: numeric(stretch?.[1]),
    offset: numeric(offset),
    gamma: numeric(gamma),
    other_bands: h("input", {
      type: "text",
      placeholder: "auto",
      title: "The bands to show of files that have more or fewer than the labelled chips",
      value: other_bands?.join(","),
    }),
  };
}

function sampleRows(samples) {
  const tile = ({ name, picture, note }) =>
    h(
      ".tile",
      { title: note ? `${name}: ${note}` : name },
      picture ? h("img", { src: picture, alt: name }) : h(".no-picture", note),
    );
  return [...Map.groupBy(samples, ({ role }) => role)].map(([role, row]) => [
    h("h3", role === "support" ? "Labelled chips" : "Chips to classify"),
    h(".preview-row", row.map(tile)),
  ]);
}
