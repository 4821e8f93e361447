// Numbers, durations and times as text.

const number = (n) => (n === null ? "–" : n.toLocaleString("en", { maximumFractionDigits: n < 10 ? 1 : 0 }));
const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const percent = (ratio) => (ratio === null ? number(null) : `${number(Math.round(ratio * 100))}%`);
// amount has two decimals, or two figures of what would otherwise look like nothing.
const amount = (n) => n.toLocaleString("en", n > 0 && n < 0.1 ? { maximumSignificantDigits: 2 } : { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const words = (name) => name.replaceAll("_", " ");

// duration writes what human.Seconds does, which made the durations in the sentences.
function duration(seconds) {
  if (seconds === null) return "–";
  if (seconds > 0 && seconds < 0.9995) return `${Math.max(1, Math.round(seconds * 1000))} ms`;
  if (seconds < 59.95) return `${Math.round(seconds * 10) / 10} s`;
  const s = Math.round(seconds);
  const two = (size, unit, restSize, restUnit) => {
    const rest = Math.floor((s % size) / restSize);
    return `${Math.floor(s / size)} ${unit}${rest ? ` ${rest} ${restUnit}` : ""}`;
  };
  if (s < 3600) return two(60, "min", 1, "s");
  return s < 86400 ? two(3600, "h", 60, "min") : two(86400, "d", 3600, "h");
}

// clock is a time of day, with its date unless that is the date of now.
function clock(ms, now = ms) {
  const at = new Date(ms);
  const time = at.toLocaleTimeString([], { hourCycle: "h23" });
  return at.toDateString() === new Date(now).toDateString() ? time : `${at.toLocaleDateString([], { month: "short", day: "numeric" })} ${time}`;
}
