// Runs inside gr.HTML, which provides element, props and server. See canvas.py.
const SIDE = 1024;
const DRAG = 8; // screen pixels from which a click is a stroke
const { key, palette, paper, tool: firstTool, width } = JSON.parse(JSON.stringify(props.setup));
const find = (selector) => element.querySelector(selector);
const canvas = find("canvas");
const pen = canvas.getContext("2d", { willReadFrequently: true });
const widthControl = find("input");
let [colour, tool] = [palette[0][1], firstTool];
let stroke;
let shown; // the addresses of the strokes and of the photo
let asks = []; // selections that await the server, oldest first
let clicks = []; // those that were answered

const erasing = () => tool === "eraser" || tool === "remove";
const picture = (url) =>
  new Promise((resolve) => Object.assign(new Image(), { onload() { resolve(this); }, onerror: () => resolve(null), src: url }));

function mark() {
  for (const button of element.querySelectorAll("[data-tool], [data-colour]")) {
    button.setAttribute("aria-pressed", button.dataset.tool === tool || button.dataset.colour === colour);
  }
}

function swatch([name, value]) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: name });
  button.dataset.colour = value;
  button.style.setProperty("--colour", CSS.supports("color", value) ? value : "black");
  return button;
}

async function load() {
  const now = [visit.strokes(key), paper ? null : visit.values.photo.url];
  if (visit.same(now, shown)) return;
  const sameBackdrop = shown?.[1] === now[1];
  shown = now;
  const [strokes, backdrop] = await Promise.all(now.map((url) => url && picture(url)));
  if (now !== shown) return;
  const scale = backdrop && SIDE / Math.max(backdrop.width, backdrop.height);
  const over = backdrop && [backdrop.width, backdrop.height].map((side) => Math.max(1, Math.round(side * scale)));
  [canvas.width, canvas.height] = over || (strokes ? [strokes.width, strokes.height] : (paper?.[0] ?? [SIDE, SIDE / 2]));
  if (strokes) pen.drawImage(strokes, 0, 0, canvas.width, canvas.height);
  find(".sheet").style.backgroundImage = backdrop ? `url("${backdrop.src}")` : "none";
  find(".sheet").style.setProperty("--ratio", canvas.width / canvas.height);
  if (sameBackdrop) return;
  clicks = [];
  forget();
  say();
}

function send() {
  const drawing = (visit.strokes(key) && visit.values[key].drawing) || Date.now();
  shown = [canvas.toDataURL("image/png"), shown[1]];
  visit.set({ [key]: { strokes: shown[0], on: paper ? null : visit.values.photo.id, drawing } });
}

function undo() {
  if (asks.length) forget(-1);
  else visit.undo(key);
}

function place(event) {
  const box = canvas.getBoundingClientRect();
  return [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
}

function extend(event) {
  const point = place(event).map((share, axis) => share * (axis ? canvas.height : canvas.width));
  pen.globalCompositeOperation = erasing() ? "destination-out" : "source-over";
  pen.fillStyle = pen.strokeStyle = colour;
  if (tool === "box") {
    const [x, y] = (stroke.start ??= point).map(Math.round);
    pen.putImageData((stroke.under ??= pen.getImageData(0, 0, canvas.width, canvas.height)), 0, 0);
    pen.fillRect(x, y, Math.round(point[0] - x), Math.round(point[1] - y));
    return;
  }
  // The size is in five-hundredths of the long side, so a stroke looks the same on any screen.
  const width = (Math.max(widthControl.value, erasing() ? 15 : 1) * Math.max(canvas.width, canvas.height)) / 500;
  Object.assign(pen, { lineWidth: width, lineCap: "round" });
  pen.beginPath();
  pen.moveTo(...(stroke.last ?? [point[0] - 0.01, point[1]]));
  pen.lineTo(...(stroke.last = point));
  pen.stroke();
}

function say(notice) {
  visit.say(find(".notice"), notice);
}

// A selection is a `point` or a `name`, and a `colour`, which is null to remove.
function ask(selection) {
  if (selection.point) {
    selection.dot = find(".sheet").appendChild(Object.assign(document.createElement("span"), { className: "dot" }));
    Object.assign(selection.dot.style, { left: `${100 * selection.point[0]}%`, top: `${100 * selection.point[1]}%` });
  }
  if (asks.push(selection) === 1) answer(selection);
}

function forget(from = 0) {
  for (const { dot } of asks.splice(from)) dot?.remove();
}

// Whether an earlier click still shows, and so was not undone or painted over.
function stands({ point: [x, y], colour }) {
  const [red, green, blue, opacity] = pen.getImageData(x * canvas.width, y * canvas.height, 1, 1).data;
  return colour === (opacity < 128 ? null : `#${((1 << 24) | (red << 16) | (green << 8) | blue).toString(16).slice(1)}`);
}

async function answer(selection) {
  const { point, name, colour } = selection;
  const elsewhere = (click) => point && Math.hypot(click.point[0] - point[0], click.point[1] - point[1]) > 0.02;
  const avoid = clicks.filter((click) => click.colour !== colour && elsewhere(click) && stands(click)).map((click) => click.point);
  const [photo, strokes] = [visit.values.photo, visit.strokes(key)];
  let reply;
  do {
    const question = { photo, strokes, place: point ?? name, avoid: avoid.slice(-32), remove: !colour };
    reply = await server.select(question).catch(() => null);
    if (asks[0] !== selection) return;
    say(reply?.thing ? {} : (reply?.notice ?? visit.NO_ANSWER));
  } while (reply?.pending);
  const [thing, seam] = await Promise.all([reply?.thing, reply?.seam].map((url) => url && picture(url)));
  while (stroke) await new Promise(requestAnimationFrame);
  if (asks[0] !== selection) return;
  if (thing) {
    fill(thing, colour, "source-over");
    fill(seam, colour, "destination-over");
    if (point) clicks.push(selection);
    send();
  }
  asks.shift().dot?.remove();
  if (!thing && !reply?.absent) forget(); // the rest would fail in the same way
  if (asks.length) answer(asks[0]);
}

function fill(mask, colour, operation) {
  const layer = Object.assign(document.createElement("canvas"), { width: canvas.width, height: canvas.height });
  const tint = layer.getContext("2d", { willReadFrequently: true });
  tint.drawImage(mask, 0, 0, layer.width, layer.height);
  Object.assign(tint, { globalCompositeOperation: "source-in", fillStyle: colour ?? "black" }).fillRect(0, 0, layer.width, layer.height);
  pen.globalCompositeOperation = colour ? operation : "destination-out";
  pen.drawImage(layer, 0, 0);
}

function begin(event) {
  stroke.click = null;
  extend(event);
}

canvas.addEventListener("pointerdown", (event) => {
  if (stroke || event.button) return;
  canvas.setPointerCapture(event.pointerId);
  if (!asks.length) say();
  stroke = { pointer: event.pointerId, click: event };
  if (tool !== "select" && tool !== "remove") begin(event);
});
canvas.addEventListener("pointermove", (event) => {
  if (stroke?.pointer !== event.pointerId) return;
  const { click } = stroke;
  if (click && Math.hypot(event.clientX - click.clientX, event.clientY - click.clientY) < DRAG) return;
  if (click) begin(click);
  extend(event);
});
canvas.addEventListener("pointerup", (event) => {
  if (stroke?.pointer !== event.pointerId || !stroke.click) return;
  const point = place(stroke.click).map((share) => Math.min(Math.max(share, 0), 0.9999));
  ask({ point, colour: erasing() || event.altKey ? null : colour });
});
canvas.addEventListener("lostpointercapture", (event) => {
  if (stroke?.pointer !== event.pointerId) return;
  if (!stroke.click) send();
  stroke = null;
});
element.addEventListener("click", ({ target: { dataset } }) => {
  if ((dataset.colour || dataset.region) && erasing()) tool = firstTool;
  if (dataset.colour) colour = dataset.colour;
  if (dataset.tool) tool = dataset.tool;
  if (dataset.region) ask({ name: dataset.region, colour });
  if (dataset.action === "undo") undo();
  if (dataset.action === "clear") {
    clicks = [];
    forget();
    visit.set({ [key]: null });
  }
  if (dataset.action && !asks.length) say();
  mark();
});
document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, input[type=text], input[type=number]");
  if (!(event.ctrlKey || event.metaKey) || event.key !== "z" || typing || event.defaultPrevented || visit.lastDrawn() !== key) return;
  event.preventDefault();
  undo();
});
find(".palette").replaceChildren(...palette.map(swatch));
find(".sheet").style.backgroundColor = paper?.[1];
element.classList.toggle("on-photo", !paper);
widthControl.value = width;
mark();
visit.watch(load);
