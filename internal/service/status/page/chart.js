// Charts.

const chartHeight = 132;
const longestWindow = 3600e3;
// A line is broken where nothing was measured for this long.
const longestGap = 150e3;

// drawChart plots one field of the samples, with a dashed line for each mark.
function drawChart(box, samples, now, { field, marks, format, steps, label }) {
  const width = box.clientWidth;
  const points = samples.map((s) => ({ at: Date.parse(s.at), value: s[field] })).filter((p) => now - p.at <= longestWindow);
  if (!points.some((p) => p.value !== null)) {
    show(box, el("p", { class: "empty" }, "Nothing measured yet"));
    return;
  }
  marks = marks.filter((mark) => mark.value !== null);
  const start = Math.min(points[0].at, now - 30e3);
  const peak = Math.max(...points.map((p) => p.value), ...marks.map((mark) => mark.value)) || 1;
  // Labels stand beside the plot where there is room, and else over its oldest part.
  const left = width > 400 ? 100 : 0;
  const [top, bottom, right] = [left ? 10 : 18, chartHeight - 20, width - 5];
  const x = (at) => (left + ((Math.min(at, now) - start) / (now - start)) * (right - left)).toFixed(1);
  const y = (value) => (bottom - (value / peak) * (bottom - top)).toFixed(1);

  const shapes = [];
  for (const run of unbroken(points)) {
    const last = run.at(-1);
    const line = `M${x(run[0].at)} ${y(run[0].value)}` + run.map((p) => (steps ? `H${x(p.at)}V${y(p.value)}` : `L${x(p.at)} ${y(p.value)}`)).join("");
    shapes.push(svg("path", { class: "area", d: `${line}V${bottom}H${x(run[0].at)}Z` }), svg("path", { class: "line", d: line }));
    if (last === points.at(-1)) shapes.push(svg("circle", { cx: x(last.at), cy: y(last.value), r: 3.5 }));
  }

  // The first of two labels that would overlap wins.
  const taken = [];
  for (const mark of [...marks, { value: peak, name: "peak", plain: true }]) {
    const at = Number(y(mark.value));
    if (taken.some((other) => Math.abs(other - at) < 13)) continue;
    taken.push(at);
    shapes.unshift(svg("path", { class: mark.plain ? "axis" : `mark ${mark.name}`, d: `M${left} ${at}H${width}` }));
    shapes.push(svg("text", { x: 0, y: left ? at + 4 : at - 5 }, `${mark.name} ${format(mark.value)}`));
  }
  show(box, svg("svg", { viewBox: `0 0 ${width} ${chartHeight}`, role: "img", "aria-label": `${label} since ${clock(start)}` },
    svg("path", { class: "axis", d: `M${left} ${bottom}H${width}` }),
    ...shapes,
    svg("text", { x: left, y: chartHeight - 4 }, clock(start)),
    svg("text", { x: width, y: chartHeight - 4, "text-anchor": "end" }, clock(now))));
}

// showCharts fetches a card's samples, and draws them.
async function showCharts(card) {
  if (card.fetching) return;
  card.fetching = true;
  // If this fails, the chart keeps what it has, and the next refresh says why.
  card.samples = await read(targetPath(card.target, "samples")).then((body) => body.samples, () => card.samples);
  card.fetching = false;
  drawCharts(card);
}

function drawCharts({ target: t, samples, part }) {
  const now = Date.parse(report.at);
  // Latencies that have different thresholds cannot share an axis, but their ratios can.
  const ratio = { label: "Latency of the worst queue over its threshold", field: "latency_ratio", format: percent, marks: [{ name: "threshold", value: 1 }] };
  drawChart(part(".latency .plot"), samples, now, t.queue_thresholds ? ratio : {
    label: "Latency", field: "latency_seconds", format: duration,
    marks: [{ name: t.limiter ? "target" : "threshold", value: t.latency_threshold_seconds }, { name: "restored", value: t.restored_threshold_seconds || null }],
  });
  drawChart(part(".workers .plot"), [...samples, { at: report.at, workers: t.workers_stale ? null : t.workers }], now, {
    label: "Workers", field: "workers", format: number, steps: true,
    marks: [{ name: "maximum", value: t.max_workers }, { name: t.policy === "step" ? "baseline" : "minimum", value: t.min_workers || null }],
  });
}

// unbroken splits points into runs that have no hole: unknown is not zero.
function unbroken(points) {
  const runs = [];
  points.forEach((p, i) => {
    const before = points[i - 1];
    if (p.value === null) return;
    if (!before || before.value === null || p.at - before.at > longestGap) runs.push([]);
    runs.at(-1).push(p);
  });
  return runs;
}
