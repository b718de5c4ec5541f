// Runs inside gr.HTML, which provides element and server. See tiles.py.
const tiles = [...element.querySelectorAll(".tile")].map((button) => ({
  button,
  sets: Object.entries(JSON.parse(button.dataset.set)),
  image: button.querySelector(".whole"),
  own: button.querySelector(".whole")?.getAttribute("src"),
}));
const sleep = (time) => new Promise((resolve) => setTimeout(resolve, time));
let photo, painting;

// One at a time, only those in view, and never ahead of a result that the visitor waits for.
async function paint() {
  if (painting) return;
  painting = true;
  for (let tile; (tile = tiles.find((one) => one.inView && one.photo !== photo)); ) {
    while (visit.jobs.size) await sleep(100);
    const asked = (tile.photo = photo);
    try {
      const url = await server.preview({ photo, tile: Number(tile.button.dataset.preview) });
      if (asked !== photo) continue;
      tile.image.src = url ?? tile.own;
      await tile.image.decode();
      tile.button.classList.remove("waiting");
    } catch {
      tile.photo = null; // the connection is lost
      await sleep(3000);
    }
  }
  painting = false;
}

const observer = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) tiles.find((one) => one.button === target).inView = isIntersecting;
  paint();
});
const previewed = tiles.filter(({ button }) => button.dataset.preview);
for (const { button } of previewed) observer.observe(button);

visit.watch(() => {
  for (const { button, sets } of tiles) {
    button.setAttribute("aria-pressed", sets.every(([key, value]) => visit.same(visit.values[key], value)));
  }
  if (visit.same(photo, visit.values.photo)) return;
  if (photo) for (const { button } of previewed) button.classList.add("waiting");
  photo = visit.values.photo;
  setTimeout(paint); // after the stage has heard of it too
});
