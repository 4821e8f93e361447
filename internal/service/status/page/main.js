
// The page.

const api = `${location.origin}${location.pathname.replace(/\/$/, "")}/api/v1/targets`;
// With more targets than this, there is a filter and only the first few unhealthy ones are open.
const few = 4;
const cards = new Map();
let report;
let token = "";

async function call(path, options = {}) {
  const reply = await fetch(api + path, { cache: "no-store", signal: AbortSignal.timeout(30e3), ...options });
  const body = await reply.json().catch(() => null);
  if (reply.ok && body) return body;
  throw Object.assign(new Error(body?.error ?? `the reply was ${reply.status}, and not from Spillway`), { wrongToken: reply.headers.get("WWW-Authenticate") === "Bearer" });
}

async function refresh() {
  try {
    report = await call("");
  } catch (err) {
    const age = report ? ` What follows is from ${clock(Date.parse(report.at))}.` : "";
    show(byId("offline"), `Spillway does not answer (${err.message}).${age}`);
    showOverall("critical", "No answer");
    byId("offline").hidden = false;
    return;
  }
  byId("offline").hidden = true;
  showHeader();
  showBanners();
  showParts();
  await showTargets();
}

function showOverall(health, text) {
  byId("overall").className = `badge ${health}`;
  show(byId("overall"), text);
  document.title = health === "ok" ? "Spillway" : `${text} · Spillway`;
}

function showHeader() {
  const unhealthy = report.targets.filter((t) => t.health === "warning" || t.health === "critical");
  const healths = [...unhealthy, ...parts()].map((p) => p.health).concat(report.alerts.map((a) => a.severity));
  if (report.reload_error || report.abandoned.length) healths.push("warning");
  const worst = ["critical", "warning"].find((h) => healths.includes(h)) ?? "ok";
  const total = report.targets.length;
  if (unhealthy.length && total > 1) showOverall(worst, `${unhealthy.length} of ${total} targets need${unhealthy.length === 1 ? "s" : ""} attention`);
  else if (worst !== "ok") showOverall(worst, "Needs attention");
  else if (report.mode === "exporter") showOverall("idle", "Measuring only");
  else if (report.mode === "active" && report.targets.some((t) => t.health === "unknown")) showOverall("idle", "Lateness not known here");
  else if (report.mode === "active" && report.targets.some((t) => t.pool !== "log")) showOverall("ok", "All is well");
  else showOverall("idle", "Not scaling");
  show(byId("about"), [report.version, report.evaluator && `${report.evaluator} evaluator`, clock(Date.parse(report.at))].filter(Boolean).join(" · "));
}

// capped keeps a long list from pushing the targets off the screen.
function capped(nodes, limit, noun) {
  if (nodes.length <= limit) return nodes;
  return [...nodes.slice(0, limit), el("p", { class: "muted more" }, `and ${plural(nodes.length - limit, `more ${noun}`)}: see spillway status`)];
}

function showBanners() {
  const banner = (kind, ...children) => el("p", { class: `banner ${kind}` }, ...children);
  const runbook = (url) => url.startsWith("https://") && el("a", { href: url, rel: "noreferrer" }, "Runbook");
  show(byId("banners"),
    ...capped(report.notices.map((text) => banner("idle", text)), 4, "notice"),
    report.reload_error && banner("warning", el("strong", {}, "The reload failed, and the old configuration is in use. "), report.reload_error),
    ...capped(report.abandoned.map((a) => banner("warning", a.summary)), 3, "abandoned target"),
    ...capped(report.alerts.map((a) => banner(a.severity, el("strong", {}, a.name), ` ${a.description} `, runbook(a.runbook_url))), 3, "alert"));
}

function parts() {
  const bucket = (l) => `${plural(l.replicas, "replica")} · ${number(l.tokens)} tokens, refilled at ${number(l.refill_tokens_per_second)}/s · ${number(l.in_flight_requests)} in flight`;
  const all = [
    ...(report.heartbeat ? [{ ...report.heartbeat, name: "Alert pipeline", kind: "heartbeat" }] : []),
    ...report.limiters.map((l) => ({ ...l, kind: "limiter", detail: bucket(l) })),
    ...report.sources.map((s) => ({ ...s, kind: `${s.kind} source` })),
  ];
  return ["critical", "warning", "ok"].flatMap((health) => all.filter((p) => p.health === health));
}

function showParts() {
  show(byId("parts"), ...capped(parts().map((p) => el("div", { class: `part ${p.health}` },
    el("h2", {}, el("span", { class: "dot", role: "img", "aria-label": p.health }), p.name, el("small", {}, p.kind)),
    el("p", {}, p.summary),
    p.detail && el("p", { class: "muted" }, p.detail))), 9, "part"));
}

function newCard(name, open) {
  const node = byId("card").content.firstElementChild.cloneNode(true);
  const card = { node, samples: [], part: (selector) => node.querySelector(selector) };
  node.dataset.target = name;
  node.open = open;
  show(card.part("h2"), name);
  node.addEventListener("toggle", () => showBody(card));
  card.part("button").addEventListener("click", () => ask(card.target));
  cards.set(name, card);
  return card;
}

function showTargets() {
  const list = byId("targets");
  const names = new Set(report.targets.map((t) => t.name));
  for (const [name, card] of cards) {
    if (!names.has(name)) {
      card.node.remove();
      cards.delete(name);
    }
  }
  report.targets.forEach((t, i) => {
    const card = cards.get(t.name) ?? newCard(t.name, names.size <= few || (i < 2 && t.health !== "ok"));
    const tone = t.health === "unknown" || (t.health === "ok" && t.state !== "steady") ? "idle" : t.health;
    card.target = t;
    card.node.className = `card ${tone}`;
    show(card.part(".badge"), words(t.state));
    show(card.part(".sentence"), t.summary);
    if (list.children[i] !== card.node) list.insertBefore(card.node, list.children[i] ?? null);
  });
  byId("search").hidden = names.size <= few;
  list.classList.toggle("many", names.size > few);
  return applyFilter();
}

function applyFilter() {
  const terms = byId("search").hidden ? [] : byId("filter").value.toLowerCase().split(/\s+/);
  let shown = 0;
  for (const { node, target: t } of cards.values()) {
    const text = [t.name, t.state, words(t.state), t.health, t.source, t.limiter, t.pool, ...t.queues.map((q) => q.name)].join(" ").toLowerCase();
    node.hidden = !terms.every((term) => text.includes(term));
    if (!node.hidden) shown++;
  }
  show(byId("shown"), shown === cards.size ? plural(shown, "target") : `${shown} of ${cards.size}`);
  return Promise.all([...cards.values()].map(showBody));
}

// showBody fills a card, and fetches its samples, only while it can be seen.
async function showBody(card) {
  if (!card.node.open || card.node.hidden) return;
  const t = card.target;
  const caption = (name, figure, aside) => [el("span", {}, name), el("b", {}, figure), aside && el("span", {}, aside)];
  const [name, figure] = t.queue_thresholds ? ["Worst queue, of its threshold", percent(t.latency_ratio)] : [t.limiter ? "p90 latency" : "Latency", duration(t.latency_seconds)];
  show(card.part(".latency figcaption"), ...caption(name, figure, t.jobs !== null && `${plural(t.jobs, "job")} waiting`));
  show(card.part(".workers figcaption"), ...caption("Workers", number(t.workers), t.slots !== null && `${number(t.busy_slots)} of ${plural(t.slots, "slot")} busy`));
  card.part(".latency").hidden = !t.source || !report.sources.length;
  card.part(".workers").hidden = card.part(".events").hidden = card.part("button").hidden = report.mode === "exporter";
  card.part(".queues").hidden = card.part(".latency").hidden || t.limiter !== "";
  showQueues(card.part(".queues"), t);
  showEvents(card.part(".events"), t);
  show(card.part(".facts"), [`${t.policy} policy`, t.limiter && `limiter ${t.limiter}`, t.source && `source ${t.source}`, t.pool === "log" ? "decisions are only logged" : t.pool].filter(Boolean).join(" · "));
  show(card.part("button"), t.state === "paused" ? "Resume" : "Pause");

  // If this fails, the chart keeps what it has, and the next refresh says why.
  card.samples = await call(`/${encodeURIComponent(t.name)}/samples`).then((body) => body.samples, () => card.samples);
  drawCharts(card);
}

function percent(ratio) {
  return ratio === null ? number(null) : `${number(Math.round(ratio * 100))}%`;
}

function drawCharts({ target: t, samples, part }) {
  const now = Date.parse(report.at);
  // Latencies that have different thresholds cannot share an axis, but their ratios can.
  const ratio = { label: "Latency of the worst queue over its threshold", field: "latency_ratio", format: percent, marks: [{ name: "threshold", value: 1 }] };
  drawChart(part(".latency .plot"), samples, now, t.queue_thresholds ? ratio : {
    label: "Latency", field: "latency_seconds", format: duration,
    marks: [{ name: t.limiter ? "target" : "threshold", value: t.latency_threshold_seconds }, { name: "restored", value: t.restored_threshold_seconds || null }],
  });
  drawChart(part(".workers .plot"), [...samples, { at: report.at, workers: t.workers }], now, {
    label: "Workers", field: "workers", format: number, steps: true,
    marks: [{ name: "maximum", value: t.max_workers }, { name: t.policy === "step" ? "baseline" : "minimum", value: t.min_workers || null }],
  });
}

function showQueues(box, t) {
  const workersKnown = t.queues.some((q) => q.processes !== null);
  const row = (q) => el("tr", {},
    el("th", { scope: "row" }, el("bdi", { title: q.name }, q.name), q.paused && el("small", {}, "paused"), q.unserved && el("small", {}, "not served")),
    el("td", { class: !q.paused && q.latency_seconds > q.threshold_seconds ? "bad" : "" }, duration(q.latency_seconds)),
    t.queue_thresholds && el("td", {}, duration(q.threshold_seconds)),
    el("td", {}, number(q.jobs)),
    workersKnown && el("td", { class: !q.paused && q.processes === 0 && q.jobs > 0 ? "bad" : "" }, number(q.processes)));
  const head = el("tr", {}, ...["Queue", "Latency", t.queue_thresholds && "Threshold", "Jobs", workersKnown && "Processes"].map((name) => name && el("th", { scope: "col" }, name)));
  if (!t.queues.length) show(box, el("h3", {}, "Watched queues"), el("p", { class: "muted" }, "None has been seen."));
  else show(box, el("table", {}, el("thead", {}, head), el("tbody", {}, ...t.queues.map(row))),
    t.queue_count > t.queues.length && el("p", { class: "muted" }, `and ${number(t.queue_count - t.queues.length)} more, none nearer its threshold`));
}

function showEvents(box, t) {
  const what = (e) => ({ scale_up: "▲", scale_down: "▼" }[e.kind] ?? words(e.kind)) + (e.from === e.to ? "" : ` ${e.from} → ${e.to}`);
  const item = (e) => el("li", { class: e.kind }, el("time", { datetime: e.at }, clock(Date.parse(e.at), Date.parse(report.at))), el("span", {}, el("b", {}, what(e)), ` ${e.reason}`));
  show(box, el("h3", {}, "Recent decisions"), t.events.length ? el("ol", { tabindex: 0 }, ...t.events.map(item)) : el("p", { class: "muted" }, "None yet."));
}

// ask opens the dialog that pauses or resumes a target.
function ask(t) {
  const [verb, action] = t.state === "paused" ? ["Resume", "resume"] : ["Pause", "pause"];
  show(byId("ask-title"), `${verb} ${t.name}`);
  show(byId("ask-submit"), verb);
  byId("ask-expiry").hidden = action !== "pause";
  byId("ask-error").hidden = true;
  byId("ask-token").value = token;
  byId("ask-form").onsubmit = async (event) => {
    event.preventDefault();
    const typed = byId("ask-token").value.trim();
    const query = action === "pause" ? `?for=${byId("ask-for").value}` : "";
    byId("ask-submit").disabled = true;
    try {
      // A header holds bytes, so the token goes as UTF-8.
      const bytes = String.fromCharCode(...new TextEncoder().encode(typed));
      await call(`/${encodeURIComponent(t.name)}/${action}${query}`, { method: "POST", headers: { Authorization: `Bearer ${bytes}`, "X-Requested-With": "status page" } });
      token = typed;
      byId("ask").close();
      refresh();
    } catch (err) {
      show(byId("ask-error"), err.wrongToken ? "That token is wrong." : `Could not ${action}: ${err.message}.`);
      byId("ask-error").hidden = false;
    }
    byId("ask-submit").disabled = false;
  };
  byId("ask").showModal();
}

byId("ask-cancel").addEventListener("click", () => byId("ask").close());
byId("ask").addEventListener("close", () => (byId("ask-token").value = ""));
byId("filter").addEventListener("input", applyFilter);
addEventListener("resize", () => [...cards.values()].filter((card) => card.node.open).forEach(drawCharts));

// A tab in the background asks for nothing, and so causes no reads.
for (;;) {
  await refresh();
  await new Promise((wake) => setTimeout(wake, cards.size > 50 ? 5000 : 2000));
  if (document.hidden) await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
}
