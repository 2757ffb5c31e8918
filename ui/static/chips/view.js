import { emptyState, fill } from "../shell/dom.js";

export function mount(element) {
  fill(element, emptyState("No chips yet", "Drop a folder of class folders."));
}
