// Starts the page, and keeps it up to date.

// The report on show: see "The status" in docs/api.md.
let report;
// Refreshes are numbered, so that a slow reply cannot replace a newer one.
let [lastBegun, lastEnded] = [0, 0];

const refreshInterval = () => (cards.size > 200 ? 4000 : 2000);

async function refresh() {
  const [mine, asked] = [++lastBegun, bothClocks()];
  // A report lists only each target's worst queues, and those that are asked for.
  const query = filterText() && `?queues=${encodeURIComponent(filterText())}`;
  const [reply, error] = await read(`/targets${query}`).then((body) => [body, null], (err) => [null, err]);
  if (mine < lastEnded) return;
  lastEnded = mine;
  if (error?.wrongToken && !refreshError?.wrongToken) askForReadToken();
  refreshError = error;
  if (reply) {
    [report, reportAsked] = [reply, asked];
    showHeader();
    showBanners();
    showParts();
    showTargets();
  }
  showFreshness();
}

let typingPause;
byId("filter").addEventListener("input", () => {
  applyFilter();
  clearTimeout(typingPause);
  typingPause = setTimeout(refresh, 200);
});
byId("period").addEventListener("change", () => report && applyFilter());
byId("report").addEventListener("toggle", updateUsageTable);
byId("log-in").addEventListener("click", askForReadToken);
addEventListener("resize", () => [...cards.values()].filter((card) => card.node.open).forEach(drawCharts));
document.addEventListener("visibilitychange", showFreshness);
setInterval(showFreshness, 1000);

// A tab in the background asks for nothing, and so causes no reads.
for (;;) {
  await Promise.all([refresh(), new Promise((wake) => setTimeout(wake, refreshInterval()))]);
  if (document.hidden) await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
}
