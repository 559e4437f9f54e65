// The library: adding videos, their jobs, their sizes, and removing them.

import { call, clock, el, problem, route, size, thumbnail } from "./parts.js";
import { say } from "./words.js";

const PAGE = 36, POLL_MILLISECONDS = 700;
const watched = new Set(); // jobs stay listed after they end, until the page is closed

export function shelfView() {
  const source = el("input", { required: true, placeholder: say("addHint"), "aria-label": say("addHint"), spellcheck: false });
  const form = el("form.adding", { onsubmit: attempt(add) }, source, el("button", {}, say("add")));
  const [trouble, totals, jobs, videos] = [el("div"), el("span"), el("ul.jobs", { "aria-live": "polite" }), el("ul.videos")];
  const more = el("button.quiet.more", { hidden: true, onclick: attempt(() => listVideos(cursor)) }, say("more"));
  const rows = new Map();
  let cursor = 0, timer, closed = false, lastSeen;

  function attempt(work) {
    return async (event) => {
      event?.preventDefault();
      try {
        await work();
      } catch (error) {
        trouble.replaceChildren(problem(error));
      }
    };
  }

  async function add() {
    // Windows' "Copy as path" adds the quotation marks.
    watched.add((await call("add", { video: source.value.trim().replace(/^(["'])(.*)\1$/, "$2") })).job);
    source.value = "";
    trouble.replaceChildren();
    await followJobs();
  }

  async function followJobs() {
    const active = (job) => ["queued", "running"].includes(job.status);
    const listed = (await call("jobs")).jobs.filter((job) => job.kind === "ingest" && (active(job) || watched.has(job.job)));
    const details = await Promise.all(listed.map(({ job }) => call("jobs", { job })));
    for (const job of details.reverse()) showJob(job, active(job));
    const seen = JSON.stringify(details.map((job) => [job.status, job.stage, job.videos?.length]));
    if (seen !== lastSeen) await listVideos(0);
    lastSeen = seen;
    clearTimeout(timer);
    if (!closed && details.some(active)) timer = setTimeout(attempt(followJobs), POLL_MILLISECONDS);
  }

  // A row is changed in place, so that its button keeps the focus.
  function showJob(job, active) {
    watched.add(job.job);
    if (!rows.has(job.job)) {
      const stop = el("button.quiet", { onclick: attempt(() => call("cancel", { job: job.job }).then(followJobs)) }, say("cancel"));
      rows.set(job.job, el("li", {}, el("span.name"), el("span.status"), el("progress"), stop, el("p.problem")));
      jobs.prepend(rows.get(job.job));
    }
    const [name, status, bar, stop, fault] = rows.get(job.job).children;
    name.textContent = job.videos?.length === 1 ? job.videos[0].title : job.sources.join(", ");
    status.textContent = say(active && job.stage ? job.stage : job.status);
    status.className = `status ${job.status}`;
    if (job.progress) bar.value = job.progress;
    bar.hidden = stop.hidden = !active;
    fault.textContent = (job.error ?? job.errors?.[0])?.message ?? "";
    fault.hidden = !fault.textContent;
  }

  async function listVideos(from) {
    const reply = await call("list", { limit: PAGE, cursor: from });
    if (!from) videos.replaceChildren();
    videos.append(...reply.videos.map(card), ...(reply.total_videos ? [] : [el("li.note", {}, say("empty"))]));
    totals.textContent = say("totals", reply.total_videos, size(reply.total_bytes));
    cursor = reply.next_cursor;
    more.hidden = !cursor;
  }

  function card(video) {
    const troubled = Object.entries(video.states ?? {}).filter(([, state]) => !["available", "absent"].includes(state));
    const length = video.duration_seconds ?? 0;
    return el(
      "li", {},
      el("a.stop", { href: route({ v: video.video }) }, thumbnail(video.video, Math.min(length / 10, 30), clock(length)), el("span.title", {}, video.title)),
      el("p", {}, el("span", {}, [size(video.bytes), ...troubled.map(([name, state]) => `${say(name)} ${say(state)}`)].join(" · ")),
        el("button.quiet", { onclick: () => confirmRemoval(video), "aria-label": `${say("remove")}: ${video.title}` }, say("remove"))),
    );
  }

  function confirmRemoval(video) {
    const remove = attempt(async () => {
      dialog.close();
      await call("clear", { video: video.video });
      await listVideos(0);
      source.focus();
    });
    const dialog = el(
      "dialog", { onclose: () => dialog.remove() },
      el("p", {}, say("confirm", video.title)),
      el("div", {}, el("button.quiet", { onclick: () => dialog.close() }, say("cancel")), el("button.danger", { onclick: remove }, say("remove"))),
    );
    document.body.append(dialog);
    dialog.showModal();
  }

  attempt(followJobs)();
  return {
    node: el("section.shelf", {}, el("h1", {}, say("library"), totals), form, trouble, jobs, videos, more),
    update() {},
    close() {
      closed = true;
      clearTimeout(timer);
    },
  };
}
