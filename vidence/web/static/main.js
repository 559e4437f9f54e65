// The address after # says what is shown: `q` is the query, `v` a video, and `t` a time in it.

import { route } from "./parts.js";
import { resultsView } from "./results.js";
import { shelfView } from "./shelf.js";
import { watchView } from "./watch.js";
import { inChinese, say, switchLanguage } from "./words.js";

const [main, query, language] = ["main", "query", "language"].map((id) => document.getElementById(id));
const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const stops = () => [...main.querySelectorAll(".stop")].filter((stop) => stop.offsetParent);
let view, shown;

function show() {
  const here = place(), wanted = here.v ? `video ${here.v}` : here.q?.trim() ? "results" : "shelf";
  if (wanted !== shown) {
    view?.close();
    document.title = "Vidence";
    view = here.v ? watchView(here.v) : wanted === "results" ? resultsView() : shelfView();
    main.replaceChildren(view.node);
    scrollTo(0, 0);
    if (shown && document.activeElement === document.body) main.focus({ preventScroll: true });
    shown = wanted;
  }
  if (query.value !== (here.q ?? "")) query.value = here.q ?? "";
  query.placeholder = query.ariaLabel = say(here.v ? "searchHere" : "search");
  view.update(here);
}

function typed(event) {
  if (event.isComposing) return; // pinyin that is not yet a word
  history.replaceState(null, "", route({ ...place(), q: query.value }));
  show();
}

query.addEventListener("input", typed);
query.addEventListener("compositionend", typed);
addEventListener("hashchange", show);

query.form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (query.value.trim()) stops()[0]?.click();
});

addEventListener("keydown", (event) => {
  if (event.isComposing || event.ctrlKey || event.metaKey || document.querySelector("dialog")) return;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key], position = stops().indexOf(event.target);
  if (event.key === "/" && event.target.tagName !== "INPUT") query.select(), query.focus();
  else if (step && (event.target === query || position >= 0)) (position + step < 0 ? query : stops()[position + step])?.focus();
  else return;
  event.preventDefault();
});

document.documentElement.lang = inChinese ? "zh-Hans" : "en";
Object.assign(language, { textContent: say("other"), lang: inChinese ? "en" : "zh-Hans", onclick: switchLanguage });
show();
