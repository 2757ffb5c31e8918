// Building elements. Strings always become text, never markup, so users' names stay text.

/** h("button.btn.primary", {onclick, "aria-label": "…", style: {"--colour": c}}, "Text", child) */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.classList.add(...classes);
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  fill(element, rest);
  for (const [name, value] of Object.entries(properties)) {
    if (value == null) continue;
    if (name === "style") {
      for (const [key, css] of Object.entries(value)) element.style.setProperty(key, css);
    } else if (name in element && name !== "list") element[name] = value;
    else element.setAttribute(name, value);
  }
  return element;
}

/** Replace an element's children. Arrays are flattened; null, undefined and false are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((c) => c != null && c !== false));
  return element;
}

export const number = (value) => value.toLocaleString("en");
export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;
export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;

export function duration(seconds) {
  if (seconds < 9.5) return `${seconds.toFixed(1)} s`;
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export const swatch = (colour) => h("span.swatch", { style: { "--colour": colour } });

export const button = (label, onclick, style = "") =>
  h(`button.btn${style && `.${style}`}`, { type: "button", onclick }, label);

/** What a view shows when it has nothing yet: why, and what to do next. */
export const emptyState = (title, advice, ...actions) =>
  h(".empty-state", h("h2", title), h("p", advice), h(".line", actions));
