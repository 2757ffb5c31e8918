// Calls to the server, each for the project in this tab's address. A refusal throws an Error
// with a plain message; one that nobody catches is shown as a toast.

import { h } from "./dom.js";

export const projectId = new URLSearchParams(location.search).get("project");

export const url = (path, parameters = {}) =>
  `/api/${path}?${new URLSearchParams({ project: projectId, ...parameters })}`;

export async function send(address, options) {
  const response = await fetch(address, options).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw new Error("The server can't be reached. Your work is saved: start the app again.");
  });
  if (response.ok) return response;
  const { error, detail } = await response.json().catch(() => ({}));
  const invalid = detail?.[0]?.msg && `Can't use ${detail[0].loc.at(-1)}: ${detail[0].msg}.`;
  throw new Error(error ?? invalid ?? `The server answered ${response.status}.`);
}

export const get = async (path, parameters) => (await send(url(path, parameters))).json();

/** Send `body` as JSON. By the time it resolves, `watch`ers have been told of any change. */
export async function post(path, body = {}, parameters = {}) {
  const request = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  try {
    return await (await send(url(path, parameters), request)).json();
  } finally {
    await (await import("./state.js")).refresh();
  }
}

/** Save what a GET route sends, under the name that it gives. */
export async function download(path, parameters) {
  const stop = new AbortController();
  const card = (await import("./jobs.js")).progressCard("Preparing the file", () => stop.abort());
  try {
    const response = await send(url(path, parameters), { signal: stop.signal });
    const [, encoded, plain] = /filename(?:\*=utf-8''(.+)|="(.+)")/i.exec(
      response.headers.get("content-disposition"),
    );
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: plain ?? decodeURIComponent(encoded) }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } finally {
    card.remove();
  }
}
