"use strict";

const FRAME_MS = 45, PAGE_MS = 500, REST_FRAMES = 25;
const images = new Map();

// Before a gallery starts, so that no frame is drawn without its picture.
function loadImages(scenes) {
  const shapes = scenes.flatMap(scene => [...scene.shapes, ...scene.frames.flatMap(([shapes]) => shapes)]);
  return Promise.all(shapes.filter(([kind]) => kind === "image").map(([, , , , png]) => new Promise(done => {
    images.set(png, Object.assign(new Image(), { onload: done, onerror: done, src: `data:image/png;base64,${png}` }));
  })));
}

// Draws one shape. A path is drawn only as far as `moment`, with a disc at its head.
function drawShape(pen, [kind, numbers, color, width, text], moment) {
  pen.strokeStyle = pen.fillStyle = color;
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
    if (end < numbers.length) drawShape(pen, ["discs", [numbers[end - 2], numbers[end - 1], 3.2 * width], color]);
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

function drawScene(canvas, scene, moment) {
  const [left, top, right, bottom] = scene.bounds;
  canvas.width = Math.round(canvas.clientWidth * Math.max(devicePixelRatio, 1.5));
  const scale = canvas.width / (right - left), pen = canvas.getContext("2d");
  canvas.height = Math.round(scale * (bottom - top));
  pen.fillStyle = scene.background;
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.setTransform(scale, 0, 0, scale, -left * scale, -top * scale);
  Object.assign(pen, { lineCap: "round", lineJoin: "round", textAlign: "center", textBaseline: "middle" });
  const frame = moment === Infinity ? scene.frames.length >> 2 : Math.min(moment, scene.frames.length - 1);
  const [shapes, caption] = scene.frames[frame] ?? [[], ""];
  for (const shape of scene.shapes) drawShape(pen, shape, moment);
  for (const shape of shapes) drawShape(pen, shape, Infinity);
  canvas.nextSibling.textContent = [scene.caption, caption].filter(Boolean).join(" · ");
}

function duration(scene) {
  return Math.max(scene.frames.length, ...scene.shapes.map(([kind, numbers]) => kind === "path" ? numbers.length / 2 : 0));
}

// The slider steps through pages, or through time on a single page. Play moves whichever moves.
async function startGallery(section) {
  const pages = JSON.parse(section.querySelector("script").textContent);
  await loadImages(pages.flatMap(([, scenes]) => scenes));
  const [button, slider, label, box] = ["button", "input", "output", ".scenes"].map(name => section.querySelector(name));
  const paged = pages.length > 1, most = Math.max(...pages.map(([, scenes]) => scenes.length));
  let page = pages.length - 1, moment = Infinity, timer = null;
  const scenes = () => pages[page][1];
  const length = () => Math.max(0, ...scenes().map(duration));

  function draw() {
    box.querySelectorAll("canvas").forEach((canvas, i) => drawScene(canvas, scenes()[i], moment));
    slider.value = paged ? page : Math.min(moment, length());
    label.textContent = pages[page][0];
  }

  function turnTo(number) {
    page = number;
    box.replaceChildren(...scenes().map(() => {
      const figure = document.createElement("figure");
      figure.append(document.createElement("canvas"), document.createElement("figcaption"));
      figure.onclick = () => { figure.classList.toggle("large"); draw(); };
      return figure;
    }));
    draw();
  }

  function tick() {
    if (!length()) return turnTo((page + 1) % pages.length);
    moment = moment < length() + REST_FRAMES ? moment + 1 : 0;
    draw();
  }

  button.onclick = () => {
    timer = timer ? clearInterval(timer) : setInterval(tick, length() ? FRAME_MS : PAGE_MS);
    button.textContent = timer ? "Pause" : "Play";
  };
  slider.oninput = () => {
    if (paged) return turnTo(slider.valueAsNumber);
    moment = slider.valueAsNumber;
    draw();
  };
  slider.max = paged ? page : length();
  button.parentElement.hidden = !paged && !length();
  box.style.setProperty("--size", most > 16 ? "175px" : most > 6 ? "260px" : most > 2 ? "280px" : "420px");
  addEventListener("resize", draw);
  turnTo(page);
}

document.querySelectorAll(".gallery").forEach(startGallery);
