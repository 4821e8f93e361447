// The list of cards, and its filter.

// With more targets than this, there is a filter and only the first few unhealthy ones are open.
const few = 4;
const cards = new Map();

const filterText = () => (byId("search").hidden ? "" : byId("filter").value.trim().toLowerCase());

function showTargets() {
  const names = new Set(report.targets.map((t) => t.name));
  for (const [name, card] of cards) {
    if (!names.has(name)) {
      card.node.remove();
      cards.delete(name);
    }
  }
  report.targets.forEach((t, i) => {
    if (!cards.has(t.name)) cards.set(t.name, newCard(t.name, names.size <= few || (i < 2 && t.health !== "ok")));
    cards.get(t.name).target = t;
    showSummary(cards.get(t.name));
  });
  arrange(byId("targets"), report.targets.map((t) => cards.get(t.name).node));
  byId("search").hidden = names.size <= few;
  byId("targets").classList.toggle("many", names.size > few);
  applyFilter();
}

function applyFilter() {
  const terms = filterText().split(/\s+/);
  let shown = 0;
  for (const card of cards.values()) {
    const t = card.target;
    const badges = entriesFor(cardBadges, t).map((b) => b.text);
    const text = [t.name, t.state, words(t.state), ...badges, t.health, t.source, t.limiter, t.pool, ...t.queues.map((q) => q.name)].join(" ").toLowerCase();
    // A card that someone is using stays, even once its state no longer matches.
    card.node.hidden = !terms.every((term) => text.includes(term)) && !card.node.contains(document.activeElement);
    if (!card.node.hidden) shown++;
    showBody(card);
  }
  show(byId("shown"), shown === cards.size ? plural(shown, "target") : `${shown} of ${cards.size}`);
  updateUsageTable();
}
