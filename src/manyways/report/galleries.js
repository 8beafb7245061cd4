// Scenes side by side with a slider, and one of them enlarged in the dialog.

const FRAME_MS = 45, PAGE_MS = 600, FIRST_SHOWN = innerWidth < 600 ? 6 : 12;
const dialog = document.querySelector("dialog");
const sceneOfFile = new Map();

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A notebook's frame has no address from which a file could be found.
const framed = location.protocol === "about:";
const fileLink = name => element("a", framed ? {} : { href: name }, name.replace(/.*\/|\.json$/g, ""));

const aspect = ({ bounds: [left, top, right, bottom] }) => (right - left) / (bottom - top);
// Whether it is a still with words too small to read unless it is drawn wide.
const isWordy = ({ bounds, shapes, frames }) => !frames.length && shapes.some(([kind, , , height]) => kind === "text" && 45 * height < bounds[2] - bounds[0]);
// The width at which a scene fills a share of the window's height.
const fitting = (scene, share) => `${100 * share * aspect(scene)}vh`;

// A figure, whose `draw(moment)` shows its scene.
function figureOf(scene, enlarges) {
  const canvas = element("canvas"), words = element("span"), ended = element("span", { className: "ended", hidden: true }, "ended");
  const picture = enlarges ? enlarging(canvas, scene.caption, () => enlarge(scene)) : canvas;
  const caption = element("figcaption", {}, scene.mark ? element("mark", {}, scene.mark) : "", words, ...scene.files.flatMap(name => [fileLink(name), " "]));
  const figure = element("figure", { className: scene.mark ? "marked" : "" }, picture, ended, caption);
  figure.classList.toggle("wordy", isWordy(scene));
  figure.draw = moment => {
    words.textContent = [scene.caption, drawScene(canvas, scene, moment)].filter(Boolean).join(" · ");
    ended.hidden = scene.frames.length < 2 || moment < lastMoment(scene);
  };
  return figure;
}

// A button and a slider from 0 to `last`. Playing stops at the end, and from there starts anew.
function controlsFor(name, last, start, milliseconds, show) {
  const slider = element("input", { type: "range", min: 0, max: last, value: start, ariaLabel: name });
  const button = element("button", {}, "Play"), label = element("output");
  const controls = element("div", { className: "controls", hidden: !last }, button, slider, label);
  let timer = null;
  controls.draw = () => { label.textContent = show(slider.valueAsNumber); };
  controls.pause = () => {
    timer = clearInterval(timer);
    button.textContent = "Play";
  };
  controls.play = () => {
    if (slider.valueAsNumber === last) slider.value = 0;
    button.textContent = "Pause";
    timer = setInterval(() => {
      if (++slider.valueAsNumber >= last) controls.pause();
      controls.draw();
    }, milliseconds);
    controls.draw();
  };
  button.onclick = () => timer ? controls.pause() : controls.play();
  slider.oninput = controls.draw;
  return controls;
}

// Films open at their start. Paths alone open whole, which is their end.
function timeControls(name, scenes, figures, label) {
  const last = Math.max(0, ...scenes.map(lastMoment)), films = scenes.some(scene => scene.frames.length);
  return controlsFor(name, last, films ? 0 : last, FRAME_MS, moment => {
    for (const figure of figures) if (!figure.hidden) figure.draw(moment);
    return [label, moment === last ? "the end" : `${Math.floor(100 * moment / last)}%`].filter(Boolean).join(" · ");
  });
}

function showInDialog(fit, ...parts) {
  dialog.replaceChildren(element("button", { className: "close", onclick: () => dialog.close() }, "Close"), ...parts);
  dialog.style.setProperty("--fit", fit);
  dialog.onclick = event => { if (event.target === dialog) dialog.close(); }; // a returned false would cancel a link's click
  dialog.showModal();
}

const enlarging = (picture, name, onclick) => element("button", { className: "enlarge", ariaLabel: `Enlarge ${name || "the picture"}`, onclick }, picture);

function enlarge(scene, playing = false) {
  const figure = figureOf(scene, false), controls = timeControls("Time", [scene], [figure]);
  showInDialog(fitting(scene, 0.76), controls, figure);
  dialog.onclose = controls.pause;
  if (playing && lastMoment(scene)) controls.play(); else controls.draw();
}

// A study's figure, which is an image.
function startFigure(image) {
  const open = () => showInDialog("130vh", element("figure", { className: "plot" }, image.cloneNode()));
  image.replaceWith(enlarging(image.cloneNode(), image.alt, open));
}

// The slider steps through pages, or through time on a single page.
async function startGallery(section) {
  const data = section.querySelector("script"), pages = JSON.parse(data.textContent);
  const all = pages.flatMap(([, scenes]) => scenes), name = section.querySelector("h2").textContent;
  all.forEach(unpackScene);
  for (const scene of all.filter(each => each.files.length)) {
    // A table's row shows the first scene of its file that plays, or else the first.
    const known = sceneOfFile.get(scene.files[0]);
    if (!known || !lastMoment(known) && lastMoment(scene)) sceneOfFile.set(scene.files[0], scene);
  }
  await loadImages(all);
  const most = Math.max(...pages.map(([, scenes]) => scenes.length));
  const box = element("div", { className: most === 1 ? "scenes one" : "scenes" });
  const wide = all.every(scene => aspect(scene) > 2 && isWordy(scene));
  box.classList.toggle("wide", wide);
  box.style.setProperty("--size", most <= 2 ? "420px" : most <= 6 || wide ? "300px" : most <= 16 ? "260px" : "175px");
  if (most === 1) box.style.setProperty("--fit", fitting(all[0], 0.7));
  let controls;
  if (pages.length > 1) {
    let shown = null;
    controls = controlsFor(name, pages.length - 1, pages.length - 1, PAGE_MS, page => {
      if (page !== shown) box.replaceChildren(...pages[shown = page][1].map(scene => figureOf(scene, true)));
      for (const figure of box.children) figure.draw(Infinity);
      return pages[page][0];
    });
  } else {
    const figures = all.map(scene => figureOf(scene, true));
    box.append(...figures);
    controls = timeControls(name, all, figures, pages[0][0]);
    if (most > FIRST_SHOWN) {
      const more = element("button", { className: "more" });
      const fold = folded => {
        for (const figure of figures.slice(FIRST_SHOWN)) figure.hidden = folded;
        more.textContent = folded ? `Show all ${most}` : "Show fewer";
        more.onclick = () => { fold(!folded); controls.draw(); };
      };
      fold(true);
      data.after(more);
    }
  }
  data.after(controls, box);
  addEventListener("resize", controls.draw);
  dark.addEventListener("change", controls.draw);
  controls.draw();
}
