import { download } from "../shell/api.js";
import { button, emptyState, fill } from "../shell/dom.js";
import { showView, watch } from "../shell/state.js";

export function mount(element) {
  watch(element, (project) => {
    const next = button("Go to Classify", () => showView("classify"), "primary");
    if (!project.run) return fill(element, emptyState("Nothing to export yet", "Classify first.", next));
    fill(element, button("Download CSV", () => download("export/csv")));
  });
}
