// Curves, drawn by uPlot. The legend reads out the values under the pointer.

const COLORS = ["#2563eb", "#ea580c", "#16a34a", "#7c3aed", "#dc2626", "#0891b2", "#a16207", "#db2777", "#64748b"];

function unpacked(text) {
  const numbers = new Float32Array(Uint8Array.from(atob(text), letter => letter.charCodeAt(0)).buffer);
  return Array.from(numbers, number => Number.isFinite(number) ? number : null);
}

const readable = number => number == null ? "–" : number.toLocaleString("en", Math.abs(number) < 1e4 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 });

function startPlot(box) {
  const { step, x, series } = JSON.parse(box.querySelector("script").textContent);
  const data = [unpacked(x), ...series.map(each => unpacked(each.y))];
  const size = () => ({ width: box.clientWidth, height: 260 });
  const value = (_, number) => readable(number);
  const plot = new uPlot({
    ...size(),
    scales: { x: { time: false } },
    axes: [{ label: step }, { label: series.length == 1 ? series[0].name : undefined, size: 64 }],
    series: [{ label: step, value }, ...series.map((each, i) => ({ label: each.name, stroke: COLORS[i % COLORS.length], width: 1.5, spanGaps: true, value }))],
  }, data, box);
  addEventListener("resize", () => plot.setSize(size()));
}

document.querySelectorAll(".chart").forEach(startPlot);
