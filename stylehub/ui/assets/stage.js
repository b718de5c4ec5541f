// Runs inside gr.HTML, which provides element, props, trigger and watch. See stage.py.
const PAUSE = 120; // ms without a change before a preview is asked for
const { keys, conditions, poster } = JSON.parse(JSON.stringify(props.setup));
const find = (selector) => element.querySelector(selector);
const [after, before, wipe, video] = [".after", ".before", ".pair input", "video"].map(find);
let serial = 0;
let wanted; // the values in view
let view = {}; // what there is of their result
let job; // the question that awaits its end
let retry; // the action that failed or was cancelled
let timer, listed, shownCards;

const source = (media, url) => url && media.getAttribute("src") !== url && (media.src = url);
const inputsOf = (all) => Object.fromEntries(keys.filter((key) => visit.counts(key, all)).map((key) => [key, all[key]]));
const known = () => visit.results().find((one) => visit.same(one.values, wanted));

// The state is "busy", "done" or "failed". The last picture stays, dimmed, until these values have one.
function show(state, notice = { text: view.text }) {
  element.dataset.state = state;
  visit.jobs[state === "busy" && !job?.answered ? "add" : "delete"](element);
  if (view.picture || view.cards || state !== "busy") {
    element.dataset.kind = view.cards ? "cards" : view.video ? "video" : view.picture ? "picture" : notice.error ? element.dataset.kind : "";
  }
  element.toggleAttribute("data-stale", !view.picture && !view.cards);
  source(after, view.picture);
  source(before, view.before);
  if (view.picture) before.hidden = wipe.hidden = !view.before;
  if (view.video) source(video, view.video);
  else video.pause();
  const cards = Object.values(view.cards ?? {}).map(([markup]) => markup).join("");
  if (cards && cards !== shownCards) find(".cards").innerHTML = shownCards = cards;
  for (const button of element.querySelectorAll(".cards [data-file]")) button.disabled = state === "busy";
  visit.say(find(".status"), notice);
  find(".run").textContent = { done: view.offer, failed: retry && "Try again" }[state] ?? "";
  for (const [selector, markup] of [[".download", view.download], [".rest .actions", view.actions]]) {
    const part = find(selector);
    if (markup && part.markup !== markup) part.innerHTML = part.markup = markup;
    for (const button of part.children) button.disabled = state !== "done" || !markup;
  }
}

function ask(action, file, then) {
  clearTimeout(timer);
  timer = null;
  job = action === "stop" ? null : { serial: serial + 1, action, file, then, values: wanted };
  trigger("submit", { question: JSON.stringify({ serial: ++serial, action, file, values: job?.values }) });
  if (job) show("busy", { text: action === "full" ? "Making the full size…" : "Working…", share: 0 });
}

// A one-pass job cannot be stopped, so the next waits for its answer rather than pile up on the server.
// A file that the visitor has asked for is finished first.
function askWhenFree() {
  timer = null;
  if (!job || (job.answered && !job.then)) ask("preview");
}

function follow() {
  list();
  if (!visit.holds(conditions)) return video.pause();
  const values = inputsOf(visit.values);
  if (visit.same(values, wanted)) return;
  wanted = values;
  view = known()?.view ?? {};
  clearTimeout(timer);
  timer = null;
  if (known()) {
    if (job && !job.then) ask("stop");
    show("done");
  } else {
    timer = setTimeout(askWhenFree, PAUSE);
    show("busy", { text: "Working…", share: 0 });
  }
  list();
}

function merge({ cards, files, more, ...rest }) {
  const finished = Object.entries(view.cards ?? {}).filter(([key, [, done]]) => done && !cards?.[key]?.[1]);
  view = { ...view, ...rest, files: { ...view.files, ...files }, ...(cards && { cards: { ...cards, ...Object.fromEntries(finished) } }) };
  for (const [changes, other] of more ?? []) visit.remember({ values: inputsOf({ ...visit.values, ...wanted, ...changes }), view: other });
  if (more) find(".results").scrollIntoView({ block: "nearest" });
}

function hear() {
  const reply = JSON.parse(JSON.stringify(props.value));
  if (!job || !(reply.failed || reply.serial === job.serial)) return;
  const { values, action, file, then } = Object.assign(job, { answered: true });
  if (reply.ended || reply.failed) job = null;
  if (!job && reply.view) setTimeout(() => then?.(reply.view.files[file]));
  if (!visit.same(values, wanted)) {
    if (known()) return;
    source(after, reply.view?.cards ? null : reply.view?.picture); // on the way to the values in view
    return timer || askWhenFree();
  }
  clearTimeout(timer);
  if (reply.view) merge(reply.view);
  if (job) return show("busy", reply.notice);
  if (!reply.view) return fail(action, reply.notice ?? visit.NO_ANSWER);
  show("done");
  if (view.picture) visit.remember({ values, view });
  if (reply.view.video && visit.holds(conditions)) video.play().catch(() => {}); // a browser may want a click first
}

// What was there before stays usable.
function fail(action, notice, again = notice.error) {
  retry = again ? action : null;
  show(action !== "preview" && (view.download || view.offer) ? "done" : "failed", notice);
}

// A file is made when it is first wanted, and again if the server has deleted it.
async function withFile(name, use) {
  const [values, file] = [wanted, view.files?.[name]];
  const there = file && !(await visit.gone(file.href));
  if (values !== wanted) return;
  if (there) use(file);
  else ask("full", name, use);
}

function list() {
  const strip = find(".results .tiles");
  if (listed !== (listed = visit.results())) {
    strip.replaceChildren(...listed.map((result) => [...strip.children].find((one) => one.result === result) ?? tile(result)));
    find(".results").hidden = !listed.length;
  }
  for (const button of strip.children) button.setAttribute("aria-pressed", visit.same(button.result.values, wanted));
}

function tile(result) {
  const button = Object.assign(document.createElement("button"), { type: "button", className: "tile", result });
  button.innerHTML = '<span class="thumb"><img class="whole" alt="" loading="lazy"></span><span></span>';
  button.lastChild.textContent = result.view.title;
  Object.assign(button.querySelector("img"), { src: result.view.picture, onerror: () => expire(result) });
  button.addEventListener("click", () => visit.set(result.values));
  return button;
}

async function expire(result) {
  if (!result || !(await visit.gone(result.view.video ?? result.view.picture))) return;
  if (visit.same(result.values, wanted)) wanted = null;
  visit.forget(result);
}

element.addEventListener("click", ({ target }) => {
  const { dataset = {}, classList } = target.closest("button") ?? {};
  if (dataset.file) {
    withFile(dataset.file, ({ href, name }) => Object.assign(document.createElement("a"), { href, download: name }).click());
  }
  if (dataset.photo) withFile(dataset.photo, (photo) => visit.set({ photo, ...JSON.parse(dataset.set ?? "{}") }));
  if (dataset.action) ask(dataset.action);
  if (classList?.contains("run")) ask(element.dataset.state === "failed" ? retry : "run");
  if (classList?.contains("expand")) document.fullscreenElement ? document.exitFullscreen() : find(".frame").requestFullscreen();
  if (classList?.contains("cancel")) {
    const action = visit.same(job?.values, wanted) ? job.action : "preview";
    ask("stop");
    fail(action, { text: "Cancelled." }, true);
  }
});
after.addEventListener("load", () => find(".pair").style.setProperty("--ratio", after.naturalWidth / after.naturalHeight));
for (const media of [after, video]) media.addEventListener("error", () => expire(known()));
wipe.addEventListener("input", () => find(".pair").style.setProperty("--wipe", `${wipe.value}%`));
find(".expand").hidden = !document.fullscreenEnabled;
if (poster && !visit.results().length) {
  element.dataset.kind = "poster";
  source(after, poster);
}
before.hidden = wipe.hidden = true;
watch("value", hear);
visit.watch(follow);
