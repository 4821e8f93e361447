// A list of events.

function showEvents(box, title, events) {
  show(box, el("h3", {}, title), events.length ? el("ol", { tabindex: 0 }, ...events.map(eventItem)) : el("p", { class: "muted" }, "None."));
}

function eventItem(e) {
  const kind = { scale_up: "▲", scale_down: "▼" }[e.kind] ?? words(e.kind);
  const counts = e.from === e.to ? "" : ` ${e.from} → ${e.to}`;
  // A reason such as "paused for 1 h" begins with its kind.
  const reason = `${e.reason} `.startsWith(`${kind} `) ? e.reason.slice(kind.length) : ` ${e.reason}`;
  return el("li", { class: e.kind },
    el("time", { datetime: e.at }, clock(Date.parse(e.at), Date.parse(report.at))),
    el("span", {}, el("b", {}, kind + counts), reason));
}
