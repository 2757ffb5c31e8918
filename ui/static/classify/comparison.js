// Every method's cross-validated accuracy on the analyst's own chips.

import { post } from "../shell/api.js";
import { button, count, duration, h } from "../shell/dom.js";
import { runJob } from "../shell/jobs.js";

export function comparisonCard({ settings, support }, { comparison }) {
  const { finetune } = settings;
  const start = button("Compare methods", () => runJob("classify/compare", { finetune }));
  start.disabled = !support;
  const advice = finetune
    ? "With fine-tuning on, each method is tuned anew for each fold, which takes long on a CPU."
    : "Scores each method on your labelled chips, each chip by a model that never saw it.";
  const about = comparison
    ? `${comparison.finetune ? "Fine-tuned" : "Frozen"}, cross-validated on ` +
      `${count(comparison.scores[0].chips, "labelled chip")}. Where the 95% intervals overlap, the order may be chance.`
    : advice;
  return [
    h(".line", h(".grow", h("h2", "Which method suits these chips?"), h("p.muted.small", about)), start),
    comparison?.stale && h("p.notice.warning", "Labels or settings have changed since this comparison."),
    comparison && scoreTable(comparison.scores, settings),
    comparison?.note && h("p.muted.small", comparison.note),
  ];
}

function scoreTable(scores, settings) {
  const floor = 10 * Math.floor(Math.min(90, ...scores.map((score) => score.low)) / 10);
  const place = (value) => `${(100 * (value - floor)) / (100 - floor)}%`;
  const row = ({ method, title, accuracy, low, high, seconds }) =>
    h(
      "tr",
      h("td", h("strong", title)),
      h("td.numeric", `${accuracy.toFixed(1)}%`),
      h("td.numeric.muted", `${low.toFixed(0)} to ${high.toFixed(0)}`),
      h("td", h(".score-interval", { style: { "--low": place(low), "--mid": place(accuracy), "--high": place(high) } })),
      h("td.numeric.muted", duration(seconds)),
      h(
        "td.numeric",
        method === settings.method && !settings.checkpoint
          ? h("span.badge", "Chosen")
          : button("Choose", () => post("classify/choose/method", { value: method }), "quiet.small"),
      ),
    );
  const head = h(
    "tr",
    h("th", "Method"),
    h("th.numeric", "Accuracy"),
    h("th.numeric", "Interval"),
    h("th", h(".line.spread", h("span", `${floor}%`), h("span", "100%"))),
    h("th.numeric", "Time"),
    h("th"),
  );
  return h("table.method-scores", h("thead", head), h("tbody", scores.map(row)));
}
