// A chip under its heat map. One opacity holds for every such picture on the page.

import { get } from "../shell/api.js";
import { h, swatch } from "../shell/dom.js";

export const options = await get("inspect/options");

const sliders = new Set();
let opacity = options.opacity;

function setOpacity(value) {
  opacity = value;
  document.body.style.setProperty("--heat-opacity", value);
  for (const slider of sliders) slider.value = value;
}
setOpacity(opacity);

export function opacitySlider() {
  const range = { type: "range", min: 0, max: 1, step: 0.05, value: opacity };
  const slider = h("input.heat-opacity", { ...range, title: "Opacity", "aria-label": "Opacity" });
  slider.oninput = () => setOpacity(slider.value);
  sliders.add(slider);
  return slider;
}

export const heatLegend = () => h(".heat-legend.muted.small", "weak", h("i"), "strong evidence");

/**
 * `heat` is a promise of the layer's address; leave it out for the chip alone.
 * The figure's `setHeat(address)` and `setCaption({title, detail, colour})` change it in place.
 */
export function camFigure(picture, caption, heat) {
  const layer = h("img.heat", { alt: "Heat map", hidden: true, draggable: false });
  const frame = h(".frame", h("img", { src: picture, alt: "The chip", draggable: false }), layer);
  const words = h("figcaption");
  const figure = h("figure.cam", { "aria-busy": Boolean(heat) }, frame, words);
  figure.setCaption = ({ title, detail, colour } = {}) => {
    words.hidden = !title;
    words.title = title ?? "";
    const parts = [colour && swatch(colour), h("strong.clip", title), h("span.muted", detail)];
    words.replaceChildren(...parts.filter(Boolean));
  };
  figure.setHeat = (address) => {
    if (address) layer.src = address;
    layer.hidden = !address;
    figure.setAttribute("aria-busy", false);
  };
  figure.setCaption(caption);
  heat?.then(figure.setHeat, (error) => {
    figure.setHeat(null);
    frame.append(h(".excuse", error.message));
  });
  return figure;
}
