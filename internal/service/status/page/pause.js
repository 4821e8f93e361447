// Pausing and resuming a target.

cardBadges.push((t) => t.pause && t.state !== "paused" && { text: "paused", tone: "warning" });

cardButtons.push((t) => {
  if (t.pause) return { label: "Resume", press: () => askToChange(t, { verb: "Resume", route: "resume" }) };
  const lengths = { "15m": "15 min", "1h": "1 h", "8h": "8 h", "": "Until it is resumed" };
  return { label: "Pause", press: () => askToChange(t, { verb: "Pause", route: "pause", fields: [field("For how long", choice("ask-for", "for", lengths, "1h"))] }) };
});
