// What the views share. Text only ever enters the page as text nodes.

import { say } from "./words.js";

export function el(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (key.startsWith("aria-") || key === "role") node.setAttribute(key, value);
    else node[key] = value;
  }
  node.append(...children.flat(2).filter(Boolean));
  return node;
}

export async function call(name, body = {}) {
  // Without a policy of its own, the request would carry no Origin for the server to check.
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, referrerPolicy: "same-origin" };
  const reply = await fetch(`api/${name}`, { ...request, body: JSON.stringify(body) })
    .then((response) => response.json())
    .catch(() => ({ error: { message: say("offline") } }));
  if (reply.error && !reply.job) throw new Error(reply.error.message);
  return reply;
}

export function clock(seconds) {
  const whole = Math.floor(seconds), two = (number) => String(number).padStart(2, "0");
  const rest = `${two(Math.floor(whole / 60) % 60)}:${two(whole % 60)}`;
  return whole >= 3600 ? `${Math.floor(whole / 3600)}:${rest}` : rest;
}

export function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${(bytes / 1000 ** power).toFixed(power > 1 ? 1 : 0)} ${["B", "kB", "MB", "GB"][power]}`;
}

export function route(values) {
  return `#${new URLSearchParams(Object.entries(values).filter(([, value]) => value !== undefined && value !== ""))}`;
}

export function stillAddress(video, seconds, side = 480) {
  return `still?${new URLSearchParams({ video, seconds, size: side })}`;
}

export function thumbnail(video, seconds, label) {
  const image = el("img", { alt: "", loading: "lazy", src: stillAddress(video, seconds), onerror: () => image.remove() });
  return el("span.thumbnail", {}, image, label && el("span.time", {}, label));
}

export function quote({ kind, origin, runs, speaker }) {
  const words = runs.map(([text, hit]) => (hit ? el("mark", {}, text) : text));
  return el(
    "span.quote", {},
    el(`span.kind.${kind}`, {}, say(kind)),
    el("span.words", {}, speaker && el("b", {}, `${speaker}: `), words, " ", el("span.origin", {}, say(origin))),
  );
}

export function verdict({ confidence, searched }) {
  const lacks = [...new Set((searched.missing ?? []).map((lack) => lack.capability))].map((name) => {
    const videos = searched.missing.filter((lack) => lack.capability === name).reduce((sum, lack) => sum + lack.videos, 0);
    return say("lack", say(name), videos);
  });
  const details = [say("searched", searched.videos), lacks.length && say("missing", lacks.join(", "))].filter(Boolean);
  return el(`p.verdict.${confidence}`, { role: "status" }, el("b", {}, say(confidence)), el("span", {}, details.join(" · ")));
}

export function problem(error) {
  return el("p.problem", { role: "alert" }, error.message);
}

// Keywords answer at once. Meaning takes longer, so it is asked for when the typing pauses.
export function searcher(video, show, fail) {
  let latest = 0;
  return async (query) => {
    const turn = ++latest, pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));
    try {
      for (const [method, milliseconds] of query.trim() ? [["keyword", 40], ["auto", 300]] : []) {
        await pause(milliseconds);
        const reply = turn === latest && (await call("search", { query, video, method }));
        if (turn !== latest) return;
        if (reply.moments.length || method === "auto") show(reply, method === "auto");
      }
    } catch (error) {
      if (turn === latest) fail(error);
    }
  };
}
