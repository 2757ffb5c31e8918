// The Projects view: a card for each project.

import { download, get, post, projectId, url } from "../shell/api.js";
import { button, count, fill, h } from "../shell/dom.js";
import { runJob } from "../shell/jobs.js";
import { askText, confirmDialog } from "../shell/overlay.js";
import { watch } from "../shell/state.js";
import { acceptDrops, uploadButton } from "../shell/upload.js";

export function mount(element) {
  const cards = h(".grow.scroll.project-cards");
  const about = "Everything is saved as you work. Each browser tab can hold a different project.";
  const bar = h(
    ".line",
    h(".grow", h("h2", "Projects"), h("p.muted", about)),
    uploadButton("Import…", importProject, { accept: ".fsrsproject" }),
    button("New project", create, "primary"),
  );
  fill(element, acceptDrops(h(".stack.full-view", bar, cards), importProject));
  const draw = async () => fill(cards, (await get("projects/list")).map((each) => card(each, draw)));
  // Other tabs change other projects, so the list is read again now and then.
  watch(element, draw, ({ revision }) => [revision, Math.floor(Date.now() / 30_000)]);
}

function address(id) {
  const parameters = new URLSearchParams(location.search);
  parameters.set("project", id);
  return `/?${parameters}`;
}

async function create() {
  const name = await askText("New project", "Name", { action: "Create" });
  if (name) location.assign(address((await post("projects/new", { name })).id));
}

async function importProject(upload) {
  const [id] = await runJob("projects/import", { upload });
  location.assign(address(id));
}

function card({ id, name, modified, classes, support, queries, cover, problem }, redraw) {
  const project = { project: id };
  async function rename() {
    const newName = await askText("Rename project", "Name", { value: name });
    if (newName) await post("projects/rename", { name: newName }, project).then(redraw);
  }
  async function remove() {
    const loss = "Its chips, labels, model and results will be gone for good. Your own files stay.";
    if (!(await confirmDialog(`Delete ${name}?`, loss, "Delete project"))) return;
    await post("projects/delete", {}, project);
    if (id === projectId) location.reload();
    else await redraw();
  }
  const picture = (chip) =>
    h("img", { src: url(`chips/${chip}/thumbnail`, { ...project, modified }), alt: "", loading: "lazy" });
  const when = new Date(1000 * modified).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const link = h(
    "a.stack",
    { href: problem ? null : address(id) },
    h(".project-cover", cover.map(picture)),
    h(".line", h("h2.clip", { title: name }, name), id === projectId && h("span.badge", "Open")),
  );
  const facts = `${count(classes, "class", "classes")} · ${count(support + queries, "chip")} · ${when}`;
  return h(
    ".card.project-card",
    { "aria-current": id === projectId },
    link,
    problem ? h("p.notice.error.small", problem) : h("p.muted.small", facts),
    h(
      ".line",
      !problem && button("Rename", rename, "quiet.small"),
      !problem && button("Export", () => download("projects/export", project), "quiet.small"),
      button("Delete", remove, "quiet.small"),
    ),
  );
}
