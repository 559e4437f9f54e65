// Moments found across the library.

import { clock, el, problem, quote, route, searcher, thumbnail, verdict } from "./parts.js";
import { say } from "./words.js";

export function resultsView() {
  const node = el("section.results");
  let asked = "";

  function result(moment) {
    const timed = moment.citation !== "[untimed]", here = route({ v: moment.video, t: moment.start_seconds, q: asked });
    const target = moment.link ? { href: moment.link, target: "_blank", rel: "noreferrer" } : { href: here };
    return el(
      "li", {},
      el("a.moment.stop", target, thumbnail(moment.video, moment.pictured_seconds, timed && clock(moment.start_seconds) + (moment.link ? " ↗" : "")), el("span.quotes", {}, moment.quotes.map(quote))),
      el("a.source", { href: here }, moment.title, moment.chapter && el("span", {}, ` › ${moment.chapter}`)),
    );
  }

  function show(reply, settled) {
    // Whoever has started down the list with the keyboard keeps their place.
    const place = [...node.querySelectorAll(".stop")].indexOf(document.activeElement);
    const note = reply.confidence === "strong" ? "" : el("p.note", {}, say("noPictures"));
    node.replaceChildren(verdict(reply), el("ol", {}, reply.moments.map(result)), note);
    node.ariaBusy = String(!settled);
    node.querySelectorAll(".stop")[place]?.focus();
  }

  const search = searcher(undefined, show, (error) => node.replaceChildren(problem(error)));
  return {
    node,
    update({ q }) {
      asked = q;
      node.ariaBusy = "true";
      search(q);
    },
    close: () => search(""),
  };
}
