// Charts. They show the journal's points and, in the last hour's, the latest samples.

const chartHeight = 132;
const hour = 3600e3;
// Samples are finer than the journal's points, and take their place for this long.
const sampledTime = 300e3;
// A line is broken where no sample was taken for this long.
const longestGap = 150e3;

// showSamples fetches a card's samples, and draws them.
async function showSamples(card) {
  if (card.fetching || period() !== "1h") return;
  card.fetching = true;
  // If this fails, the chart keeps what it has, and the next refresh says why.
  card.samples = await read(targetPath(card.target, "samples")).then((body) => body.samples, () => card.samples);
  card.fetching = false;
  drawCharts(card);
}

// A stretch is the numbers from one time to another. The next joins it if that begins by reach.
const sampleStretch = (s) => ({ ...s, from: Date.parse(s.at), to: Date.parse(s.at), reach: Date.parse(s.at) + longestGap });

function journalStretches(reply) {
  return (reply?.targets[0].points ?? []).map((p) => {
    const end = Date.parse(p.at) + reply.step_seconds * 1000;
    // The step that is under way is taken to go on until the next request has been answered.
    const underWay = end >= Date.parse(reply.to);
    return { ...p, from: Date.parse(p.at), to: Math.min(end, Date.parse(reply.to)), reach: underWay ? end + historyIntervals[period()] + grace : end };
  });
}

function drawCharts({ target: t, samples, history, part }) {
  const kept = journalStretches(history.reply);
  const now = Math.max(Date.parse(report.at), kept.at(-1)?.to ?? 0);
  const sampledSince = history.reply ? Math.min(now, Date.parse(history.reply.to)) - sampledTime : now - hour;
  const sampled = period() === "1h" ? samples.map(sampleStretch).filter((s) => s.from >= sampledSince) : [];
  if (!history.reply && !sampled.length) {
    // What has not been fetched must not look unobserved.
    for (const chart of [".latency", ".workers"]) show(part(`${chart} .plot`), el("p", { class: "empty" }, history.error ? "The history cannot be read" : "Loading…"));
    show(part(".legend"));
    return;
  }
  const handover = sampled[0]?.from ?? Infinity;
  // The step in which the samples begin is left out, since its highest value may be one of theirs.
  const before = kept.filter((s) => s.to <= handover);
  const bridged = before.length < kept.length && kept[before.length].from <= Math.min(handover, before.at(-1)?.reach);
  if (bridged) before.push({ ...before.pop(), reach: handover });
  const stretches = [...before, ...sampled];
  // The last hour's charts begin with their first point, so that a new target's are not empty.
  const opening = history.reply ? Date.parse(history.reply.from) : now - hour;
  const time = { now, start: period() === "1h" ? Math.min(Math.max(stretches[0]?.from ?? now, opening), now - 30e3) : opening };
  const present = sampleStretch({ at: new Date(now).toISOString(), workers: t.workers_stale ? null : t.workers, needed_workers: t.needed_workers });

  // Latencies that have different thresholds cannot share an axis, but their ratios can.
  const latency = t.queue_thresholds ? { label: "Latency of the worst queue over its threshold", field: "latency_ratio", format: percent, marks: [{ name: "threshold", value: 1 }] } : {
    label: "Latency", field: "latency_seconds", format: duration,
    marks: [{ name: t.limiter ? "target" : "threshold", value: t.latency_threshold_seconds }, { name: "restored", value: t.restored_threshold_seconds || null }],
  };
  // A limiter's samples do not say whether it was late.
  const late = (t.limiter ? kept : stretches)
    .map((s, i, all) => (all[i + 1]?.from <= s.reach ? { ...s, to: all[i + 1].from } : s))
    .filter((s) => (s.late_seconds === undefined ? s.latency_ratio > 1 : s.late_seconds > 0));
  const need = unbroken([...kept, present], "needed_workers");
  drawChart(part(".latency .plot"), unbroken(stretches, latency.field), time, { ...latency, late, dot: sampled.length > 0 });
  drawChart(part(".workers .plot"), unbroken([...stretches, present], "workers"), time, {
    label: "Workers", format: number, steps: true, need, dot: true,
    marks: [{ name: "maximum", value: t.max_workers }, { name: t.policy === "step" ? "baseline" : "minimum", value: t.min_workers || null }],
  });

  const key = (kind, text) => el("span", { class: `key ${kind}` }, text);
  show(part(".legend"), late.length > 0 && key("late", "late"), need.length > 0 && key("need", "workers needed"), part(".plot .unobserved") && key("unobserved", "unobserved"),
    kept.length > 0 && period() !== "1h" && el("span", {}, `the highest of each ${duration(history.reply.step_seconds)}`));
}

// unbroken returns one field of the stretches, in runs that have no hole: unknown is not zero.
// A run that ends with the last stretch is given its reach.
function unbroken(stretches, field) {
  const runs = [];
  stretches.forEach((s, i) => {
    const before = stretches[i - 1];
    if (s[field] === null) return;
    if (!before || before[field] === null || s.from > before.reach) runs.push([]);
    runs.at(-1).push({ at: s.from, value: s[field] });
    if (s.to > s.from) runs.at(-1).push({ at: s.to, value: s[field] });
    if (i === stretches.length - 1) runs.at(-1).reach = s.reach;
  });
  return runs;
}

// drawChart plots runs of points, with a dashed line for each mark. A dot marks the present value.
function drawChart(box, runs, { start, now }, { marks, format, steps, label, dot, late = [], need = [] }) {
  if (!runs.length) {
    show(box, el("p", { class: "empty" }, "Nothing was observed in this period"));
    return;
  }
  const width = box.clientWidth;
  marks = marks.filter((mark) => mark.value !== null);
  const peak = Math.max(...[...runs.flat(), ...marks].map((p) => p.value)) || 1;
  // Labels stand beside the plot where there is room, and else over its oldest part.
  const left = width > 400 ? 100 : 0;
  const [top, bottom, right] = [left ? 10 : 18, chartHeight - 20, width - 5];
  const tenths = (n) => Math.round(n * 10) / 10;
  const x = (at) => tenths(left + (Math.max(Math.min(at, now) - start, 0) / (now - start)) * (right - left));
  // A need beyond the chart is drawn just above its top.
  const y = (value) => tenths(Math.max(bottom - (value / peak) * (bottom - top), top - 5));
  const path = (run) => `M${x(run[0].at)} ${y(run[0].value)}` + run.map((p) => (steps ? `H${x(p.at)}V${y(p.value)}` : `L${x(p.at)} ${y(p.value)}`)).join("");
  const band = (from, to, y1, y2) => `M${x(from)} ${y1}H${Math.max(x(to), x(from) + 1)}V${y2}H${x(from)}Z`;

  const current = runs.at(-1).reach >= now;
  const holes = [...runs, ...(current ? [] : [[{ at: now }]])].map((run, i) => [i ? runs[i - 1].at(-1).at : start, run[0].at]).filter(([from, to]) => to > from);
  const shapes = [
    holes.length > 0 && svg("path", { class: "unobserved", d: holes.map(([from, to]) => band(from, to, top, bottom)).join("") }),
    need.length > 0 && svg("path", { class: "need", d: need.map(path).join("") }),
    ...runs.flatMap((run) => [svg("path", { class: "area", d: `${path(run)}V${bottom}H${x(run[0].at)}Z` }), svg("path", { class: "line", d: path(run) })]),
    late.length > 0 && svg("path", { class: "late", d: late.map((s) => band(s.from, s.to, bottom + 2, bottom + 5)).join("") }),
    dot && current && svg("circle", { cx: x(runs.at(-1).at(-1).at), cy: y(runs.at(-1).at(-1).value), r: 3.5 }),
  ];

  // The first of two labels that would overlap wins.
  const taken = [];
  for (const mark of [...marks, { value: peak, name: "peak", plain: true }]) {
    const at = y(mark.value);
    if (taken.some((other) => Math.abs(other - at) < 13)) continue;
    taken.push(at);
    shapes.unshift(svg("path", { class: mark.plain ? "axis" : `mark ${mark.name}`, d: `M${left} ${at}H${width}` }));
    shapes.push(svg("text", { x: 0, y: left ? at + 4 : at - 5 }, `${mark.name} ${format(mark.value)}`));
  }
  const middle = (start + now) / 2;
  show(box, svg("svg", { viewBox: `0 0 ${width} ${chartHeight}`, role: "img", "aria-label": `${label} since ${clock(start, now)}` },
    svg("path", { class: "axis", d: `M${left} ${bottom}H${width}` }),
    ...shapes,
    svg("text", { x: left, y: chartHeight - 2 }, clock(start, now)),
    left > 0 && svg("text", { x: x(middle), y: chartHeight - 2, "text-anchor": "middle" }, clock(middle, now)),
    svg("text", { x: width, y: chartHeight - 2, "text-anchor": "end" }, clock(now))));
}
