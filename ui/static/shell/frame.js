// The page around the views: its header, its overlay, and the view that the address names.

import { post } from "./api.js";
import { fill, h } from "./dom.js";
import { showJobs, Stopped } from "./jobs.js";
import { askText, overlay, toast } from "./overlay.js";
import { onPoll, showView, state } from "./state.js";

export function mount(element) {
  const name = h("button.project-name.clip", { title: "Rename this project", onclick: rename });
  const problem = h(".notice.error.problem", { role: "alert", hidden: true });
  const logo = h("img", { src: "/ui/shell/logo.svg", alt: "" });
  fill(element, h(".brand", logo, h("h1", "FSRS Workbench")), name, problem);
  document.body.append(overlay);
  onPoll(() => {
    name.textContent = state.project.name;
    document.title = `${state.project.name} · FSRS Workbench`;
    problem.textContent = state.problem;
    problem.hidden = !state.problem;
  });
  showJobs();
  // Importing torch holds up the server, so the first view is drawn before it starts.
  setTimeout(() => post("warm-up"), 1000);
  if (/^#[a-z]+$/.test(location.hash)) showView(location.hash.slice(1));
  addEventListener("unhandledrejection", (event) => {
    event.preventDefault();
    const quiet = event.reason instanceof Stopped || event.reason?.name === "AbortError";
    if (quiet) return;
    console.error(event.reason);
    toast(event.reason?.message ?? String(event.reason), "error");
  });
  // Left alone, a browser leaves the app to show a file that misses its drop zone.
  for (const type of ["dragover", "drop"]) addEventListener(type, (e) => e.preventDefault());
}

async function rename() {
  const name = await askText("Rename project", "Name", { value: state.project.name });
  if (name) await post("projects/rename", { name });
}
