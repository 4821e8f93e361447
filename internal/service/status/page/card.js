// A target's card.

// Other files add to these lists. Each entry is a function of the target, which returns nothing to show nothing.
// A badge is {text, tone}, beside the state. The filter finds its text.
const cardBadges = [(t) => t.late && t.state !== "late" && { text: "late", tone: "warning" }];
// A line is text or a node, above the charts.
const cardLines = [];
// A button is {label, press}, in the footer. pause.js is an example.
const cardButtons = [];

const entriesFor = (list, t) => list.map((entry) => entry(t)).filter(Boolean);

function newCard(name, open) {
  const node = byId("card").content.firstElementChild.cloneNode(true);
  const card = { node, samples: [], history: newFeed(), buttons: [], part: (selector) => node.querySelector(selector) };
  node.dataset.target = name;
  node.open = open;
  show(card.part("h2"), name);
  node.addEventListener("toggle", () => showBody(card));
  card.part(".buttons").addEventListener("click", (event) => card.buttons.find((b) => b.label === event.target.textContent)?.press());
  return card;
}

function showSummary(card) {
  const t = card.target;
  const tone = t.health === "unknown" || (t.health === "ok" && t.state !== "steady") ? "idle" : t.health;
  card.node.className = `card ${tone}`;
  show(card.part(".badges"), el("span", { class: "badge" }, words(t.state)), ...entriesFor(cardBadges, t).map((b) => el("span", { class: `badge ${b.tone}` }, b.text)));
  // The age shows only on a stale page.
  show(card.part(".sentence"), t.summary, age(report.at, "\u2002as of "));
}

// showBody fills a card, and fetches its history, only while it can be seen.
function showBody(card) {
  if (!card.node.open || card.node.hidden) return;
  const t = card.target;
  const scales = report.mode !== "exporter";
  card.part(".latency").hidden = !t.source || !report.sources.length;
  card.part(".workers").hidden = card.part(".events").hidden = !scales;
  card.part(".queues").hidden = card.part(".latency").hidden || t.limiter !== "";

  show(card.part(".lines"), ...entriesFor(cardLines, t).map((line) => el("p", {}, line)));
  showCaptions(card);
  showQueues(card.part(".queues"), t);
  show(card.part(".facts"), [`${t.policy} policy`, t.limiter && `limiter ${t.limiter}`, t.source && `source ${t.source}`, t.pool === "log" ? "decisions are only logged" : t.pool].filter(Boolean).join(" · "));
  card.buttons = scales ? entriesFor(cardButtons, t) : [];
  show(card.part(".buttons"), ...card.buttons.map((b) => el("button", { type: "button" }, b.label)));
  updateHistory(card);
  showSamples(card);
}

function showCaptions({ target: t, part }) {
  const caption = (name, figure, when, aside) => [el("span", {}, name), el("b", {}, figure), when, aside && el("span", { class: "aside" }, aside)];
  const [name, figure] = t.queue_thresholds ? ["Worst queue, of its threshold", percent(t.latency_ratio)] : [t.limiter ? "p90 latency" : "Latency", duration(t.latency_seconds)];
  show(part(".latency figcaption"), ...caption(t.latency_estimated ? `${name} (estimated)` : name, figure, age(t.measured_at), t.jobs !== null && `${plural(t.jobs, "job")} waiting`));

  const confirmed = age(t.workers_at, t.workers_stale ? `at ${clock(Date.parse(t.workers_at), serverNow())}, ` : "");
  part(".workers").classList.toggle("last-known", t.workers_stale);
  show(part(".workers figcaption"), ...caption(t.workers_stale ? "Workers, last known" : "Workers", number(t.workers), confirmed,
    t.slots !== null && `${number(t.busy_slots)} of ${plural(t.slots, "slot")} busy`));
}
