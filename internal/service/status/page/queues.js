// A card's table of queues.

function showQueues(box, t) {
  const workersKnown = t.queues.some((q) => q.processes !== null);
  const row = (q) => el("tr", {},
    el("th", { scope: "row" }, el("bdi", { title: q.name }, q.name), q.paused && el("small", {}, "paused"), q.unserved && el("small", {}, "not served")),
    el("td", { class: !q.paused && q.latency_seconds > q.threshold_seconds ? "bad" : "" }, duration(q.latency_seconds), q.latency_estimated && el("small", {}, "estimated")),
    t.queue_thresholds && el("td", {}, duration(q.threshold_seconds)),
    el("td", {}, number(q.jobs)),
    workersKnown && el("td", { class: !q.paused && q.processes === 0 && q.jobs > 0 ? "bad" : "" }, number(q.processes)));
  const head = el("tr", {}, ...["Queue", "Latency", t.queue_thresholds && "Threshold", "Jobs", workersKnown && "Processes"].map((name) => name && el("th", { scope: "col" }, name)));
  if (!t.queues.length) show(box, el("h3", {}, "Watched queues"), el("p", { class: "muted" }, "None has been seen."));
  else show(box, el("table", {}, el("thead", {}, head), el("tbody", {}, ...t.queues.map(row))),
    t.queue_count > t.queues.length && el("p", { class: "muted" }, `and ${number(t.queue_count - t.queues.length)} more, which the filter can find`));
}
