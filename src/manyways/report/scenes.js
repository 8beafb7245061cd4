"use strict";
// Draws a scene on a canvas, at a moment of its film or paths.

const dark = matchMedia("(prefers-color-scheme: dark)");
// Our own colors in the dark scheme. A scene with any other keeps the look that its maker gave it.
const DARK = {
  "#ffffff": "#172033", "#1f2937": "#e2e8f0", "#cbd5e1": "#475569", "#64748b": "#8291a8",
  "#2563eb": "#60a5fa", "#ea580c": "#fb923c", "#16a34a": "#22c55e", "#dc2626": "#f87171",
};
const images = new Map();
const allShapes = scene => [...scene.shapes, ...scene.frames.flatMap(([shapes]) => shapes)];
const bytesOf = text => Uint8Array.from(atob(text), letter => letter.charCodeAt(0)).buffer;

// Many numbers come packed, and a long film may come as a reel, with tracks and drifts in place of frames.
function unpackScene(scene) {
  const numbersOf = packed => Float32Array.from(new Int16Array(bytesOf(packed))).map(whole => whole * scene.unit);
  for (const shape of allShapes(scene)) if (typeof shape[1] === "string") shape[1] = numbersOf(shape[1]);
  if (!scene.reel) return;
  const captions = new Map(scene.reel.captions);
  for (const drift of scene.reel.drifts) drift[1] = new Float32Array(bytesOf(drift[1]));
  let caption;
  scene.frames = Array.from({ length: scene.reel.length }, (_, at) => [[], caption = captions.get(at) ?? caption]);
  for (const [kind, packed, color, width, sizes] of scene.reel.tracks) {
    const numbers = numbersOf(packed);
    let end = 0;
    new Uint16Array(bytesOf(sizes)).forEach((size, at) => scene.frames[at][0].push([kind, numbers.subarray(end, end += size), color, width]));
  }
}

// Circles that move in straight lines on a field that wraps around, as a shape at some time.
function drifted([kind, rows, color, width, side], time) {
  const numbers = [];
  for (let i = 0; i < rows.length; i += 7) {
    if (time < rows[i + 5] || time > rows[i + 6]) continue;
    const radius = rows[i + 2], copies = axis => {
      const place = (rows[i + axis] + rows[i + 3 + axis] * (time - rows[i + 5])) % side;
      return [place - side, place, place + side, place + 2 * side].filter(each => -radius < each && each < side + radius);
    };
    for (const x of copies(0)) for (const y of copies(1)) numbers.push(x, y, radius);
  }
  return [kind, numbers, color, width];
}

// Before a gallery starts, so that no frame is drawn without its picture.
function loadImages(scenes) {
  return Promise.all(scenes.flatMap(allShapes).filter(([kind]) => kind === "image").map(([, , , , png]) => new Promise(done => {
    const image = Object.assign(new Image(), { onload: done, onerror: done, src: `data:image/png;base64,${png}` });
    images.set(png, image);
  })));
}

// A path is drawn only as far as `moment`, with a disc at its head.
function drawShape(pen, [kind, numbers, color, width, text], moment, tint) {
  pen.strokeStyle = pen.fillStyle = tint(color);
  pen.lineWidth = width;
  pen.beginPath();
  if (kind === "text") {
    pen.font = `${width}px system-ui, sans-serif`;
    pen.fillText(text, ...numbers);
  } else if (kind === "image") {
    pen.drawImage(images.get(text), ...numbers);
  } else if (kind === "lines") {
    for (let i = 0; i < numbers.length; i += 4) {
      pen.moveTo(numbers[i], numbers[i + 1]);
      pen.lineTo(numbers[i + 2], numbers[i + 3]);
    }
    pen.stroke();
  } else if (kind === "path") {
    const end = Math.min(numbers.length, 2 * moment + 2);
    for (let i = 0; i < end; i += 2) pen.lineTo(numbers[i], numbers[i + 1]);
    pen.stroke();
    if (end < numbers.length) drawShape(pen, ["discs", [numbers[end - 2], numbers[end - 1], 3.2 * width], color], 0, tint);
  } else if (kind === "area") {
    for (let i = 0; i < numbers.length; i += 2) pen.lineTo(numbers[i], numbers[i + 1]);
    pen.fill();
  } else if (kind === "boxes") {
    for (let i = 0; i < numbers.length; i += 4) pen.fillRect(...numbers.slice(i, i + 4));
  } else {
    for (let i = 0; i < numbers.length; i += 3) {
      pen.beginPath();
      pen.arc(numbers[i], numbers[i + 1], numbers[i + 2], 0, 2 * Math.PI);
      if (kind === "discs") pen.fill(); else pen.stroke();
    }
  }
}

const pathEnd = ([kind, numbers]) => kind === "path" ? numbers.length / 2 - 1 : 0;

// The last moment of a film, or else of its longest path.
function lastMoment(scene) {
  return scene.frames.length ? scene.frames.length - 1 : scene.shapes.reduce((most, shape) => Math.max(most, pathEnd(shape)), 0);
}

// Returns the caption of the frame.
function drawScene(canvas, scene, moment) {
  scene.ours ??= scene.background === "#ffffff" && allShapes(scene).every(([kind, , color]) => kind !== "image" && String(color).slice(0, 7) in DARK);
  const tint = color => dark.matches && scene.ours ? DARK[color.slice(0, 7)] + color.slice(7) : color;
  const [left, top, right, bottom] = scene.bounds;
  canvas.width = Math.round(canvas.clientWidth * Math.max(devicePixelRatio, 1.5));
  const scale = canvas.width / (right - left), pen = canvas.getContext("2d");
  canvas.height = Math.round(scale * (bottom - top));
  pen.fillStyle = tint(scene.background);
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.setTransform(scale, 0, 0, scale, -left * scale, -top * scale);
  Object.assign(pen, { lineCap: "round", lineJoin: "round", textAlign: "center", textBaseline: "middle" });
  const last = scene.frames.length - 1, [shapes, caption] = scene.frames[Math.min(moment, last)] ?? [[], ""];
  for (const shape of scene.shapes) {
    // A path keeps pace with a film, which may have fewer frames than it has points. Its rest is faint.
    if (moment < last && pathEnd(shape)) drawShape(Object.assign(pen, { globalAlpha: 0.3 }), shape, Infinity, tint);
    pen.globalAlpha = 1;
    drawShape(pen, shape, last > 0 ? Math.round(pathEnd(shape) * moment / last) : last ? moment : Infinity, tint);
  }
  const { drifts = [], stride, end } = scene.reel ?? {};
  for (const shape of [...drifts.map(drift => drifted(drift, Math.min(moment * stride, end))), ...shapes]) drawShape(pen, shape, Infinity, tint);
  return caption;
}
