"use strict";
const PAGE = 12;
const BACKSTAGE = ["system", "developer", "tool", "function"];
const [search, show, count, cards, previous, next, browser] =
  ["search", "show", "count", "cards", "previous", "next", "browser"].map((id) => document.getElementById(id));
const rows = [];
let matches = [], first = 0, loading = true;

// Text only ever enters the page through textContent.
function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text, dir: "auto" });
}

function describe(value) {
  if (value === null || typeof value !== "object") return String(value);
  if (Array.isArray(value)) return value.map(describe).join(" ");
  return Object.entries(value).map(([key, item]) => `${key}: ${describe(item)}`).join("\n");
}

function card({ id, turns, seed, verdict }) {
  const { topic, background, speakers, ...rest } = seed;
  const article = element("article", "");
  article.append(element("h3", "", topic ? describe(topic) : id));
  const about = [background, describe(rest), topic && id].filter(Boolean).map(describe).join("\n");
  if (about) article.append(element("p", "about", about));
  if (verdict) {
    const line = element("p", "verdict", `Rejected by ${verdict.filter}: ${verdict.reason}`);
    if (verdict.duplicate_of !== undefined) {
      const link = element("button", "", "find both");
      link.onclick = () => select("all", String(verdict.duplicate_of));
      line.append(link);
    }
    article.append(line);
    if (verdict.reply) article.append(element("p", "bubble backstage", describe(verdict.reply)));
  }
  const voices = [...new Set(turns.map(([speaker]) => speaker))].filter((speaker) => !BACKSTAGE.includes(speaker));
  const sunk = Array.isArray(verdict?.turns) ? verdict.turns : [];
  turns.forEach(([speaker, text], position) => {
    const kind = BACKSTAGE.includes(speaker) ? "backstage" : `voice${voices.indexOf(speaker) % 3}`;
    const bubble = element("div", `bubble ${kind}${sunk.includes(position) ? " sank" : ""}`);
    bubble.append(element("span", "speaker", speaker), element("p", "", text));
    article.append(bubble);
  });
  return article;
}

function matching(candidates) {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean), wanted = show.value;
  return candidates.filter(({ verdict, haystack }) =>
    (wanted === "all" || wanted === (verdict ? "rejected" : "accepted") || (verdict && wanted === `filter:${verdict.filter}`))
    && words.every((word) => haystack.includes(word)));
}

function drawCount() {
  const last = Math.min(first + PAGE, matches.length);
  const range = matches.length ? `${first + 1}–${last} of ${matches.length.toLocaleString("en")}` : "No match";
  count.textContent = range + (loading ? ", loading…" : "");
  previous.disabled = first === 0;
  next.disabled = last === matches.length;
}

function draw(start) {
  first = start;
  cards.replaceChildren(...matches.slice(first, first + PAGE).map(card));
  drawCount();
}

function refilter() {
  matches = matching(rows);
  draw(0);
}

function select(which, words) {
  [show.value, search.value] = [which, words];
  refilter();
  browser.scrollIntoView();
}

search.oninput = show.onchange = refilter;
previous.onclick = () => { draw(first - PAGE); browser.scrollIntoView(); };
next.onclick = () => { draw(first + PAGE); browser.scrollIntoView(); };
for (const button of document.querySelectorAll("[data-show]")) button.onclick = () => select(button.dataset.show, "");
for (const dot of document.querySelectorAll("[data-row]")) {
  dot.onclick = () => {
    matches = rows.slice(+dot.dataset.row, +dot.dataset.row + 1);
    draw(0);
    browser.scrollIntoView();
  };
}

async function unpack(block) {
  const binary = atob(block.textContent), bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  block.remove();
  const packed = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  return packed.map(([id, turns, seed, verdict]) => {
    const haystack = [id, turns.join("\n"), describe(seed), verdict?.reason ?? ""].join("\n").toLowerCase();
    return { id, turns, seed, verdict, haystack };
  });
}

(async () => {
  for (const block of document.querySelectorAll('script[type="application/gzip"]')) {
    const fresh = await unpack(block), wasShort = matches.length < first + PAGE;
    rows.push(...fresh);
    matches.push(...matching(fresh));
    if (wasShort) draw(first); else drawCount();
  }
  loading = false;
  drawCount();
})();
