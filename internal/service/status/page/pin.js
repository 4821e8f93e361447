// Pinning and unpinning a target.

cardBadges.push((t) => t.pin && t.state !== "pinned" && { text: "pinned", tone: "idle" });

cardButtons.push((t) => {
  if (t.pin) return { label: "Unpin", press: () => askToChange(t, { verb: "Unpin", route: "unpin" }) };
  if (t.pause || t.workers === null) return null;
  const lengths = { "30m": "30 min", "2h": "2 h", "8h": "8 h", "1d": "1 day", "": "Until it is unpinned" };
  const fields = () => [
    field("Workers", el("input", { id: "ask-workers", name: "workers", type: "number", min: 0, value: t.workers, required: "" })),
    field("For how long", choice("ask-for", "for", lengths, "2h")),
  ];
  return { label: "Pin", press: () => askToChange(t, { verb: "Pin", route: "pin", fields: fields() }) };
});
