// The visit: every input and result of one browser tab, kept there across a reload. `setup` is made by form.py.
const RESULTS = 60;
const UNDO_DEPTH = 40;
const SLOT = `stylehub ${location.pathname}`;
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const watchers = [];
const steps = []; // for Undo, oldest first
const held = { ...setup.defaults }; // what Gradio's controls show
const hiding = document.head.appendChild(document.createElement("style"));
const values = { ...setup.defaults };
let results = []; // newest first

// Storage can be forbidden or full. The page works without it.
function stored(action) {
  try {
    return action(sessionStorage) ?? true;
  } catch {
    return false;
  }
}

function assign(changes) {
  for (const key in changes) if (key in values) values[key] = changes[key];
}

// If not all results fit, those with the largest drawings are left out.
function save(kept = results) {
  if (stored((storage) => storage.setItem(SLOT, JSON.stringify({ values, results: kept }))) || !kept.length) return;
  const sizes = kept.map((result) => JSON.stringify(result).length);
  save(kept.toSpliced(sizes.lastIndexOf(Math.max(...sizes)), 1));
}

// Values as they compare from one stroke of a drawing to the next.
const apartFromStrokes = (some) => Object.entries(some).map(([key, value]) => [key, value?.drawing ?? value]);

function changed() {
  save();
  const hidden = Object.entries(setup.showsIf).filter(([, condition]) => !visit.holds([condition]));
  hiding.textContent = hidden.map(([id]) => `#${id} { display: none !important; }`).join("");
  for (const watcher of watchers) watcher();
}

const visit = {
  same,
  values,
  results: () => results,
  jobs: new Set(), // the stages that await a first answer
  holds: (conditions, given = values) => conditions.every(([key, among]) => among.includes(given[key])),
  counts: (key, given) => visit.holds(setup.countsIf[key], given),
  watch(watcher) {
    watchers.push(watcher);
    watcher();
  },

  // The strokes of a canvas, unless they were made on another photo.
  strokes: (key) => (values[key] && [null, values.photo.id].includes(values[key].on) ? values[key].strokes : null),
  set(changes) {
    const before = setup.drawings.map((key) => ({ key, strokes: visit.strokes(key), value: values[key], photo: values.photo }));
    assign(changes);
    steps.push(...before.filter(({ key, strokes }) => strokes !== visit.strokes(key)));
    steps.splice(0, steps.length - UNDO_DEPTH);
    changed();
  },
  lastDrawn: () => steps.findLast(({ key }) => visit.counts(key))?.key,
  undo(key) {
    const index = steps.findLastIndex((step) => step.key === key);
    if (index < 0) return;
    const [{ strokes, value, photo }] = steps.splice(index, 1);
    assign(strokes && value.on ? { [key]: value, photo } : { [key]: strokes && value });
    changed();
  },

  // A drawing has one place among the results, however many strokes it takes.
  remember(result) {
    const index = results.findIndex((one) => same(apartFromStrokes(one.values), apartFromStrokes(result.values)));
    results = index < 0 ? [result, ...results].slice(0, RESULTS) : results.with(index, result);
    changed();
  },
  forget(result) {
    results = results.filter((one) => one !== result);
    changed();
  },
  // Whether the server has deleted a file, as against being out of reach.
  gone: (url) => fetch(url, { method: "HEAD", cache: "no-store" }).then(({ status }) => status === 403 || status === 404, () => false),

  entered(key, value) {
    if (!same(held[key], value)) visit.set({ [key]: (held[key] = value) });
  },
  behind: () => Object.keys(setup.controls).some((key) => !same(held[key], values[key])),
  updates: () =>
    Object.entries(setup.controls).map(([key, property]) => ({
      __type__: "update",
      ...(same(held[key], values[key]) ? {} : { [property]: (held[key] = values[key]) }),
    })),

  // A `share` of 0 is a wait of unknown length.
  say(element, { text = "", share, error } = {}) {
    const bar = Object.assign(document.createElement("progress"), share ? { value: share } : {});
    bar.setAttribute("aria-label", "Progress");
    element.setAttribute("role", error ? "alert" : "status");
    element.replaceChildren(...(share === undefined ? [] : [bar]), ...(text ? [text] : []));
  },
  NO_ANSWER: { text: "The server did not answer. Try again.", error: true },
};

document.addEventListener("click", async ({ target }) => {
  const { dataset = {}, classList, previousSibling } = target.closest("button") ?? {};
  if (dataset.camera === "start") visit.wantsCamera = true;
  if (dataset.set && !dataset.photo) {
    const changes = JSON.parse(dataset.set);
    if (changes.tab) scrollTo(0, 0);
    visit.set(changes);
  }
  if (classList?.contains("copy")) {
    getSelection().selectAllChildren(previousSibling); // where there is no clipboard, as over plain HTTP
    await navigator.clipboard.writeText(previousSibling.textContent);
    target.textContent = "Copied";
    setTimeout(() => (target.textContent = "Copy"), 2000);
  }
});

const saved = stored((storage) => JSON.parse(storage.getItem(SLOT)));
assign(saved.values);
results = saved.results ?? [];
changed();
return visit;
