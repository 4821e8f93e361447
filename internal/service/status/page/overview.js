// What stands above the targets: the verdict, the banners, and the health of the sources and limiters.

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
  const about = [report.version !== "unknown" && report.version, report.evaluator && `${report.evaluator} evaluator`, clock(Date.parse(report.at))];
  show(byId("about"), el("span", {}, `${about.filter(Boolean).join(" · ")} · `), age(report.at));
}

// capped keeps a long list from pushing the targets off the screen.
function capped(nodes, limit, noun) {
  if (nodes.length <= limit) return nodes;
  return [...nodes.slice(0, limit), el("p", { class: "muted more" }, `and ${plural(nodes.length - limit, `more ${noun}`)}: see spillway status`)];
}

function showBanners() {
  const banner = (kind, ...children) => el("p", { class: `banner ${kind}` }, ...children);
  // Unless a base is set, a link names localhost, and the page knows better where Spillway is.
  const runbook = (url) => /^https?:\/\//.test(url) &&
    el("a", { href: url.replace(/^http:\/\/localhost:\d+(?=\/docs\/)/, () => root), rel: "noreferrer" }, "Runbook");
  show(byId("banners"),
    ...[...lateFailures].map((text) => banner("critical", text)),
    ...capped(report.notices.map((text) => banner("idle", text)), 4, "notice"),
    report.reload_error && banner("warning", el("strong", {}, "The reload failed, and the old configuration is in use. "), report.reload_error),
    ...capped(report.abandoned.map((a) => banner("warning", a.summary)), 3, "abandoned target"),
    ...capped(report.alerts.map((a) => banner(a.severity, el("strong", {}, a.name), ` ${a.description} `, runbook(a.runbook_url))), 3, "alert"));
}

function parts() {
  const bucket = (l) => `${plural(l.replicas, "replica")} · ${number(l.tokens)} tokens, refilled at ${number(l.refill_tokens_per_second)}/s · ${number(l.in_flight_requests)} in flight`;
  const all = [
    ...(report.heartbeat ? [{ ...report.heartbeat, name: "Alert pipeline", kind: "heartbeat" }] : []),
    ...report.limiters.map((l) => ({ ...l, kind: "limiter", detail: bucket(l), at: report.measured_at })),
    ...report.budgets.map((b) => ({ ...b, kind: "budget", at: report.at })),
    ...report.sources.map((s) => ({ ...s, kind: `${s.kind} source`, at: s.measured_at })),
  ];
  return ["critical", "warning", "ok"].flatMap((health) => all.filter((p) => p.health === health));
}

function showParts() {
  show(byId("parts"), ...capped(parts().map((p) => el("div", { class: `part ${p.health}` },
    el("h2", {}, el("span", { class: "dot", role: "img", "aria-label": p.health }), p.name, el("small", {}, p.kind), age(p.at)),
    el("p", {}, p.summary),
    p.detail && el("p", { class: "muted" }, p.detail))), 9, "part"));
}
