// Whether what the page shows is live, and how old each reading is.

// A refresh may be this late before the page counts as stale. Spillway itself waits up to 2 s for a source.
const grace = 3000;
// A reading of this age stands out, even on a live page.
const oldReading = 60e3;

// When the report on show was asked for, by two clocks: one can be set back, and the other stops while a laptop sleeps.
let reportAsked;
// Why the last refresh failed, or null.
let refreshError = null;

const bothClocks = () => ({ wall: Date.now(), steady: performance.now() });
const reportAge = () => Math.max(Date.now() - reportAsked.wall, performance.now() - reportAsked.steady);
// serverNow is the time by Spillway's clock, which may differ from the browser's.
const serverNow = () => Date.parse(report.at) + reportAge();
const isStale = () => refreshError !== null || (report !== undefined && reportAge() > refreshInterval() + grace);

// age returns a node that shows how long ago a time was, and goes on counting.
function age(at, prefix = "") {
  return at && updateAge(el("time", { class: "age", datetime: at, "data-prefix": prefix }));
}

function updateAge(node) {
  const elapsed = Math.max(0, serverNow() - Date.parse(node.dateTime));
  node.classList.toggle("old", elapsed > oldReading);
  show(node, `${node.dataset.prefix}${duration(Math.floor(elapsed / 1000))} ago`);
  return node;
}

// showFreshness runs on a timer of its own, since a Spillway that is frozen gives no error.
function showFreshness() {
  const stale = isStale();
  document.body.classList.toggle("stale", stale);
  byId("offline").hidden = !stale;
  byId("log-in").hidden = !refreshError?.wrongToken;
  for (const node of document.querySelectorAll(stale ? ".age" : ".age:not(summary *)")) updateAge(node);
  if (!stale) return;

  let [badge, reason] = ["Not live", "Spillway has not answered."];
  if (refreshError?.wrongToken) [badge, reason] = ["Token needed", "Spillway no longer accepts this page’s read token."];
  else if (refreshError) [badge, reason] = ["No answer", `Spillway does not answer (${refreshError.message}).`];
  showOverall("critical", badge);
  show(byId("offline").querySelector("strong"), reason);
  show(byId("offline").querySelector("span"), report && `Nothing here is live: it is from ${clock(Date.parse(report.at), serverNow())}, `, report && age(report.at), report && ".");
}
