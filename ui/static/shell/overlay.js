// What floats above the views: toasts and dialogs.

import { button, h } from "./dom.js";

export const tray = h(".tray");
export const overlay = h(".fsrs", tray);

export function dismissErrors() {
  for (const old of tray.querySelectorAll(".toast-card.error")) old.remove();
}

/** A short message. An "error" stays until it is dismissed, or new work starts. */
export function toast(message, kind = "info") {
  const close = h("button.btn.quiet.small", { "aria-label": "Dismiss" }, "✕");
  const role = kind === "error" ? "alert" : "status";
  const element = h(`.toast-card.${kind}`, { role }, h("span", message), close);
  close.onclick = () => element.remove();
  dismissErrors();
  for (const old of tray.querySelectorAll(".toast-card")) {
    if (old.firstChild.textContent === message) old.remove();
  }
  tray.append(element);
  if (kind !== "error") setTimeout(() => element.remove(), 5000);
}

/** A modal dialog. Resolves true if `action`, the label of its main button, was pressed. */
export function dialog(title, content, { action, danger = false, wide = false } = {}) {
  const actions = h(
    ".line.end",
    button(action ? "Cancel" : "Close", () => element.close()),
    action && h(`button.btn.${danger ? "danger" : "primary"}`, { value: "yes" }, action),
  );
  const form = h("form.stack", { method: "dialog" }, h("h2", title), content, actions);
  const element = h(wide ? "dialog.wide" : "dialog", { "aria-label": title }, form);
  overlay.append(element);
  element.showModal();
  return new Promise((resolve) => {
    element.onclose = () => {
      element.remove();
      resolve(element.returnValue === "yes");
    };
  });
}

/** Ask before something that can't be undone. */
export const confirmDialog = (title, consequence, action) =>
  dialog(title, h("p", consequence), { action, danger: true });

/** Ask for a line of text. Resolves null if the dialog is dismissed. */
export async function askText(title, label, { value = "", action = "Save", hint } = {}) {
  const input = h("input", { type: "text", value, required: true });
  const field = h("label.field", label, input, hint && h("span.muted.small", hint));
  const answer = dialog(title, field, { action });
  input.select();
  return (await answer) ? input.value : null;
}

/** Ask for the path of a file or folder on the machine that runs the app. */
export const askPath = (hint) =>
  askText("Open by path", "Path on the machine that runs the app", { action: "Open", hint });
