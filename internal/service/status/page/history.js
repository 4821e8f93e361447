// What the journal says of the chosen period: for each open card, and as a table of all targets.

// How often each period's history is fetched again.
const historyIntervals = { "1h": 10e3, "24h": 30e3, "7d": 60e3, "30d": 60e3 };
const maxEventsShown = 200;

const period = () => byId("period").value;
const periodName = () => byId("period").selectedOptions[0].text;

// A feed holds the last reply for one view, and why the last request failed.
const newFeed = () => ({ period: null, reply: null, error: null, cause: null, askedAt: 0, requests: 0, waiting: false });
const tableFeed = newFeed();

// updateFeed asks again when that is due, or when cause differs from last time, and then calls redraw.
async function updateFeed(feed, query, cause, redraw) {
  const due = cause !== feed.cause || performance.now() - feed.askedAt >= (feed.error ? 4000 : historyIntervals[period()]);
  if (feed.period !== period()) Object.assign(feed, { period: period(), reply: null, error: null });
  else if (feed.waiting || !due) return;
  const mine = ++feed.requests;
  Object.assign(feed, { cause, askedAt: performance.now(), waiting: true });
  const outcome = await read(`/report?${new URLSearchParams({ since: period(), ...query })}`).then((reply) => ({ reply, error: null }), (error) => ({ error }));
  if (mine !== feed.requests) return; // The period has changed since.
  Object.assign(feed, outcome, { waiting: false });
  redraw();
}

// feedStatus says how old a feed's numbers are, or why there are no new ones.
const feedStatus = ({ reply, error }) => [
  !reply && !error && el("span", {}, "Loading…"),
  error && el("span", { class: "bad" }, `No new history: ${error.message}.`),
  reply && age(reply.to, "as of "),
];

// usageFigures gives the text of each figure by its name, or null where it is not known.
function usageFigures(u) {
  const known = (value, format) => (value === null ? null : format(value));
  return {
    "Worker-hours": known(u.worker_hours, amount),
    Cost: known(u.cost, amount),
    Peak: known(u.peak_workers, number),
    "Saving against the peak": known(u.saving_ratio, (ratio) => (u.saving === null ? percent(ratio) : `${amount(u.saving)} (${percent(ratio)})`)),
    Late: known(u.late_seconds, duration),
    "At the maximum": known(u.at_maximum_seconds, duration),
    // An exporter never knows a count.
    Unobserved: duration(Math.round(report.mode === "exporter" ? u.unmeasured_seconds : u.unobserved_seconds)),
  };
}

function updateHistory(card) {
  const t = card.target;
  // Any of these may mean a new event.
  const cause = [t.events[0]?.at, t.state, report.alerts.length].join();
  updateFeed(card.history, { target: t.name, points: true, events: maxEventsShown }, cause, () => showHistory(card));
  showHistory(card);
}

function showHistory(card) {
  const { target: t, history, part } = card;
  const past = history.reply?.targets[0];
  const figures = past ? Object.entries(usageFigures(past)).filter(([, text]) => text !== null) : [];
  show(part(".usage"),
    el("h3", {}, el("span", {}, periodName()), ...feedStatus(history)),
    el("dl", {}, ...figures.map(([name, text]) => el("div", {}, el("dt", {}, name), el("dd", {}, text)))));

  // The scaler's own last events stand in while the journal cannot be read.
  if (!past || history.error) showEvents(part(".events"), "Recent decisions", t.events);
  else showEvents(part(".events"), past.event_count > past.events.length ? `The last ${number(past.events.length)} of ${number(past.event_count)} events` : "Events", past.events);
  drawCharts(card);
}

function updateUsageTable() {
  byId("report").hidden = report.targets.length < 2;
  if (!byId("report").open || byId("report").hidden) return;
  updateFeed(tableFeed, { events: 0 }, null, showUsageTable);
  showUsageTable();
}

function showUsageTable() {
  const targets = tableFeed.reply?.targets.filter((u) => cards.get(u.name)?.node.hidden === false) ?? [];
  targets.sort((a, b) => b.cost - a.cost || b.worker_hours - a.worker_hours);
  const row = (u) => el("tr", {},
    el("th", { scope: "row" }, u.name, u.dry_run && el("small", {}, "only logged")),
    ...[...Object.values(usageFigures(u)), number(u.event_count)].map((text) => el("td", {}, text ?? number(null))));
  show(byId("report").querySelector(".body"),
    el("h3", {}, el("span", {}, periodName()), ...feedStatus(tableFeed)),
    targets.length > 0 && el("div", { class: "scrolls", tabindex: 0 }, el("table", {},
      el("thead", {}, el("tr", {}, ...["Target", ...Object.keys(usageFigures(targets[0])), "Events"].map((name) => el("th", { scope: "col" }, name)))),
      el("tbody", {}, ...targets.map(row)))));
}
