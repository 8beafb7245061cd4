// Curves, drawn by uPlot. The legend reads out the values under the pointer, or else the last ones.

const LINE_COLORS = ["#3b82f6", "#ea580c", "#16a34a", "#8b5cf6", "#dc2626", "#0891b2", "#a16207", "#db2777", "#64748b"];

function unpacked(text) {
  const numbers = new Float32Array(bytesOf(text));
  return Array.from(numbers, number => Number.isFinite(number) ? number : null);
}

function readable(number) {
  if (number == null) return "–";
  const size = Math.abs(number), notation = size && (size < 1e-4 || size >= 1e12) ? "scientific" : "standard";
  return number.toLocaleString("en", size >= 1e4 && size < 1e12 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4, notation });
}

function startPlot(section) {
  const script = section.querySelector("script"), box = element("div"), chart = JSON.parse(script.textContent);
  script.after(box);
  const steps = unpacked(chart.x), data = [steps], bands = [], companions = new Map();
  const series = [{ label: chart.step, value: (_, __, ___, at) => readable(steps[at ?? steps.length - 1]) }];
  const add = (values, options) => data.push(values) && series.push({ spanGaps: true, ...options }) - 1;

  chart.series.forEach((each, place) => {
    const y = unpacked(each.y), stroke = LINE_COLORS[place % LINE_COLORS.length];
    const ended = each.ended ? unpacked(each.ended) : [], first = ended.findIndex(count => count > 0);
    const value = (_, __, ___, at) => {
      at ??= steps.length - 1;
      return readable(y[at]) + (ended[at] ? ` (${ended[at]} ended)` : "");
    };
    const line = add(y.map((v, at) => first < 0 || at < first ? v : null), { label: each.name, stroke, width: 1.5, value });
    const quiet = { class: "companion", points: { show: false } }, others = [];
    if (first >= 0) others.push(add(y.map((v, at) => at >= first - 1 ? v : null), { ...quiet, stroke, width: 1.5, dash: [6, 5] }));
    if (each.low) {
      const edges = [each.high, each.low].map(edge => add(unpacked(edge), { ...quiet, stroke: "#0000" }));
      bands.push({ series: edges, fill: stroke + "26" });
      others.push(...edges);
    }
    companions.set(line, others);
  });

  const color = name => () => getComputedStyle(box).getPropertyValue(name);
  const look = { stroke: color("--soft"), grid: { stroke: color("--rule"), width: 1 }, ticks: { show: false }, labelFont: "13px system-ui", labelSize: 20 };
  const wholeSteps = [...Array(9).keys()].flatMap(power => [1, 2, 5].map(digit => digit * 10 ** power));
  const room = (_, labels) => 16 + 7 * Math.max(2, ...(labels ?? []).map(label => label.length));
  const size = () => ({ width: box.clientWidth, height: box.clientWidth < 400 ? 190 : 250 });
  const plot = new uPlot({
    ...size(), series, bands,
    scales: { x: { time: false } },
    axes: [{ ...look, label: chart.step, size: 28, incrs: wholeSteps }, { ...look, label: chart.label, size: room, values: (_, ticks) => ticks.map(readable) }],
    cursor: { y: false },
    hooks: { setSeries: [(self, line, { show }) => companions.get(line)?.forEach(other => self.setSeries(other, { show }))] },
  }, data, box);
  section.plot = plot;
  addEventListener("resize", () => plot.setSize(size()));
  dark.addEventListener("change", () => plot.redraw());
}
