// Runs inside gr.HTML, which provides element, props, trigger and watch. The value is made by canvas.sheet().
const SIDE = 1024;
const UNDO_DEPTH = 20;
const find = (selector) => element.querySelector(selector);
const canvas = find("canvas");
const pen = canvas.getContext("2d", { willReadFrequently: true });
const widthControl = find("input");
let colour, tool, stroke, shown, setup;
let history = [];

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
  const value = JSON.parse(JSON.stringify(props.value));
  if (JSON.stringify(value) === shown) return;
  const mine = (shown = JSON.stringify(value));
  const [backdrop, strokes] = await Promise.all([value.backdrop, value.strokes].map((url) => url && picture(url)));
  if (mine !== shown) return;
  const scale = backdrop && SIDE / Math.max(backdrop.width, backdrop.height);
  const size = backdrop ? [backdrop.width, backdrop.height].map((side) => Math.max(1, Math.round(side * scale))) : value.size;
  element.dataset.state = !size ? "empty" : backdrop ? "photo" : "paper";
  [canvas.width, canvas.height] = size ?? [1, 1];
  if (strokes) pen.drawImage(strokes, 0, 0, canvas.width, canvas.height);
  Object.assign(find(".sheet").style, {
    backgroundColor: value.paper,
    backgroundImage: backdrop ? `url("${backdrop.src}")` : "none",
  });
  find(".sheet").style.setProperty("--ratio", canvas.width / canvas.height);
  history = [];
  if (setup !== (setup = JSON.stringify([value.palette, value.tool, value.width]))) {
    find(".palette").replaceChildren(...value.palette.map(swatch));
    colour = value.palette[0][1];
    tool = value.tool;
    widthControl.value = value.width;
  }
  mark();
}

function send() {
  const value = { ...JSON.parse(JSON.stringify(props.value)), strokes: canvas.toDataURL("image/png") };
  shown = JSON.stringify(value);
  props.value = value;
  trigger("input");
}

function remember() {
  history = [...history.slice(1 - UNDO_DEPTH), pen.getImageData(0, 0, canvas.width, canvas.height)];
}

function extend(event) {
  const box = canvas.getBoundingClientRect();
  const point = [((event.clientX - box.left) * canvas.width) / box.width, ((event.clientY - box.top) * canvas.height) / box.height];
  pen.globalCompositeOperation = tool === "eraser" ? "destination-out" : "source-over";
  pen.fillStyle = pen.strokeStyle = colour;
  if (tool === "box") {
    const [x, y] = (stroke.start ??= point).map(Math.round);
    pen.putImageData(history.at(-1), 0, 0);
    pen.fillRect(x, y, Math.round(point[0] - x), Math.round(point[1] - y));
    return;
  }
  // The size is in five-hundredths of the long side, so a stroke looks the same on any screen.
  const width = (Math.max(widthControl.value, tool === "eraser" ? 15 : 1) * Math.max(canvas.width, canvas.height)) / 500;
  Object.assign(pen, { lineWidth: width, lineCap: "round" });
  pen.beginPath();
  pen.moveTo(...(stroke.last ?? [point[0] - 0.01, point[1]]));
  pen.lineTo(...(stroke.last = point));
  pen.stroke();
}

canvas.addEventListener("pointerdown", (event) => {
  if (stroke || event.button) return;
  canvas.setPointerCapture(event.pointerId);
  remember();
  stroke = { pointer: event.pointerId };
  extend(event);
});
canvas.addEventListener("pointermove", (event) => stroke?.pointer === event.pointerId && extend(event));
canvas.addEventListener("lostpointercapture", () => {
  stroke = null;
  send();
});
element.addEventListener("click", ({ target: { dataset } }) => {
  if (dataset.colour) [colour, tool] = [dataset.colour, tool === "eraser" ? props.value.tool : tool];
  if (dataset.tool) tool = dataset.tool;
  if (dataset.action === "undo" && history.length) {
    pen.putImageData(history.pop(), 0, 0);
    send();
  }
  if (dataset.action === "clear") {
    remember();
    pen.clearRect(0, 0, canvas.width, canvas.height);
    send();
  }
  mark();
});
watch("value", load);
load();
