// One video: its player, timeline, slides, transcript, outline and hits.

import { call, clock, el, problem, quote, searcher, stillAddress, thumbnail, verdict } from "./parts.js";
import { say } from "./words.js";

const STEP_SECONDS = 5, HANDS_OFF_MILLISECONDS = 4000;

export function watchView(video) {
  const node = el("section.watch");
  const ready = call("watch", { video }).then(
    (data) => build(node, data),
    (error) => node.append(problem(error)),
  );
  return { node, update: (place) => ready.then((view) => view?.update(place)), close: () => ready.then((view) => view?.close()) };
}

function build(node, { context, cues, origins, slides, heard, scanned, playable }) {
  const { video, duration_seconds: duration } = context, followers = [];
  const share = (seconds) => `${(100 * seconds) / (duration || 1)}%`;
  let now = 0, opened, asked = "";

  function moveTo(seconds) {
    now = Math.max(0, Math.min(seconds, duration));
    for (const follow of followers) follow(now);
  }

  function seek(seconds) {
    moveTo(seconds);
    player.seek(now);
  }

  // The entries of a list, each a button for its time. The current one is marked and kept in view.
  function following(tag, entries, draw) {
    const buttons = entries.map((entry) => el("button", { tabIndex: -1, onclick: () => seek(entry.start) }, draw(entry)));
    const list = el(tag, { onwheel: () => (touched = Date.now()), ontouchmove: () => (touched = Date.now()) }, buttons);
    let current = buttons[0], touched = 0;
    if (current) current.tabIndex = 0;
    list.onkeydown = (event) => {
      const step = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
      if (!step) return;
      event.preventDefault();
      touched = Date.now();
      buttons[buttons.indexOf(event.target) + step]?.focus();
    };
    list.follow = (seconds, force) => {
      const button = buttons[entries.findLastIndex((entry) => entry.start <= seconds + 0.05)];
      if (!button || (button.ariaCurrent && !force)) return;
      Object.assign(current, { ariaCurrent: null, tabIndex: -1 });
      current = Object.assign(button, { ariaCurrent: "true", tabIndex: 0 });
      if (Date.now() - touched > HANDS_OFF_MILLISECONDS) {
        list.scrollTo(button.offsetLeft - (list.clientWidth - button.offsetWidth) / 2, button.offsetTop - list.clientHeight / 3);
      }
    };
    return list;
  }

  const player = playerFor(context, playable, moveTo);
  const line = (start, ...words) => [el("span.at", {}, clock(start)), el("span", {}, ...words)];
  const sections = [...(context.chapters ?? []), ...(context.outline ?? [])];
  const lists = {
    transcript: following("div.lines", cues.map(([start, , text, speaker]) => ({ start, text, speaker })), (cue) => line(cue.start, cue.speaker && el("b", {}, `${cue.speaker}: `), cue.text)),
    outline: following("div.lines", sections.map((part) => ({ start: part.start_seconds, text: part.title ?? part.key_terms.join(" · ") })), (part) => line(part.start, part.text)),
    hits: el("div.lines"),
  };
  if (!cues.length) lists.transcript.append(el("p.note", {}, say("noSpeech")));
  const strip = following("div.strip", slides.map((slide) => ({ ...slide, start: slide.start_seconds })), (slide) => [
    thumbnail(video, slide.frame_seconds, clock(slide.start)), el("span.title", {}, slide.title),
  ]);

  const tabs = Object.keys(lists).map((name) => el("button", { name, onclick: () => showTab(name) }, say(name)));
  function showTab(shown) {
    for (const tab of tabs) {
      tab.ariaPressed = String(tab.name === shown);
      lists[tab.name].hidden = tab.name !== shown;
    }
    lists[shown].follow?.(now, true);
  }

  const stretch = (tag, [start, end]) => {
    const bar = el(tag);
    Object.assign(bar.style, { left: share(start), width: share(Math.min(end, duration) - start) });
    return bar;
  };
  const [hitRow, playhead] = [el("div.row.hits"), el("div.playhead")];
  const track = el(
    "div.track",
    {
      role: "slider", tabIndex: 0, "aria-label": say("timeline"), "aria-valuemin": 0, "aria-valuemax": Math.round(duration),
      onclick: (event) => seek((duration * (event.clientX - track.getBoundingClientRect().left)) / track.clientWidth),
      onkeydown(event) {
        const target = { ArrowLeft: now - STEP_SECONDS, ArrowRight: now + STEP_SECONDS, Home: 0, End: duration }[event.key];
        if (target === undefined) return;
        event.preventDefault();
        seek(target);
      },
    },
    hitRow, el("div.row.speech", {}, heard.map((span) => stretch("i", span))), el("div.row.screen", {}, scanned.map((span) => stretch("i", span))), playhead,
  );
  followers.push(lists.transcript.follow, lists.outline.follow, strip.follow, (seconds) => {
    playhead.style.left = share(seconds);
    Object.assign(track, { ariaValueNow: Math.round(seconds), ariaValueText: clock(seconds) });
  });

  function showHits(reply) {
    // Meaning finds something everywhere, so past the best two, a hit must hold a word that was asked for.
    const counts = (moment, rank) => moment.citation !== "[untimed]" && (rank < 2 || moment.quotes[0].runs.some(([, hit]) => hit));
    const moments = reply.moments.filter(counts).sort((a, b) => a.start_seconds - b.start_seconds);
    hitRow.replaceChildren(...moments.map((moment) => stretch("i", [moment.start_seconds, moment.end_seconds])));
    const buttons = moments.map((moment) => el("button.stop", { onclick: () => seek(moment.start_seconds) }, line(moment.start_seconds, quote(moment.quotes[0]))));
    lists.hits.replaceChildren(verdict(reply), ...buttons);
    tabs[2].textContent = `${say("hits")} ${moments.length}`;
  }

  const search = searcher(video, showHits, (error) => lists.hits.replaceChildren(problem(error)));
  const troubles = Object.entries(context.capabilities).filter(([, { state }]) => !["available", "absent", "not_requested"].includes(state));
  document.title = `${context.title} · Vidence`;
  node.append(
    el("div.stage", {},
      player.node,
      el("div.timeline", {}, el("div.legend", {}, ["hits", "speech", "screen"].map((name) => el("span", {}, say(name)))), track),
      el("h1", {}, context.title),
      el("p.facts", {}, [context.uploader, context.date, clock(duration), ...origins.map((origin) => `${say("transcript")}: ${say(origin)}`)].filter(Boolean).join(" · ")),
      troubles.map(([name, { state, reason }]) => el("p.note", {}, `${say(name)} ${say(state)}. ${reason}`)),
      slides.length && [el("h2", {}, say("slides")), strip]),
    el("aside", {}, el("div.tabs", {}, tabs), Object.values(lists)),
  );
  showTab("transcript");

  return {
    update({ t, q = "" }) {
      const first = opened === undefined;
      if (t && t !== opened) seek(Number(t) || 0);
      else if (first) moveTo(0);
      opened = t ?? "";
      if (q !== asked) search((asked = q));
      tabs[2].hidden = !q;
      if (!q) hitRow.replaceChildren();
      if (!first) showTab(q ? "hits" : "transcript");
    },
    close() {
      search("");
      player.close();
    },
  };
}

// A file plays here. Otherwise its stored frames stand in, with a link to the video's site.
function playerFor({ video, url }, playable, moveTo) {
  const node = el("div.player"), poster = el("img", { alt: "", onerror: () => (poster.hidden = true), onload: () => (poster.hidden = false) });
  const link = el("a.button", { target: "_blank", rel: "noreferrer" });
  let wanted = 0, media;

  function showStill(seconds) {
    poster.src = stillAddress(video, seconds + 1, 1280);
    link.href = `${url}${/^(youtube|bilibili):/.test(video) ? "&" : "#"}t=${Math.floor(seconds)}`;
    link.textContent = `${say("openAt", clock(seconds))} ↗`;
  }

  function useStills(note) {
    media = undefined;
    node.replaceChildren(poster, url ? link : el("p", {}, say(note)));
    showStill(wanted);
  }

  if (playable) {
    media = el("video", { controls: true, playsInline: true, src: `media?${new URLSearchParams({ video })}`, onerror: () => useStills("unplayable") });
    media.ontimeupdate = (event) => moveTo(event.target.currentTime);
    node.append(media);
  } else useStills("noFile");

  return {
    node,
    seek(seconds) {
      wanted = seconds;
      if (!media) return showStill(seconds);
      media.currentTime = seconds;
      media.play().catch(() => {}); // a browser may insist on a click first
    },
    close: () => media?.pause(),
  };
}
