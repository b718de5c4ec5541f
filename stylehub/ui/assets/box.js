// Runs inside gr.HTML, which provides element, props, server and upload. See boxes.py.
const { key, sets, megabytes, catches } = JSON.parse(JSON.stringify(props.setup));
const find = (selector) => element.querySelector(selector);
const say = (notice) => visit.say(find(".notice"), notice);
let latest;

async function take(file) {
  if (!file) return;
  latest = file;
  if (file.size > megabytes * 1e6) return say({ text: `That file is past this server's limit of ${megabytes} MB.`, error: true });
  say({ text: "Uploading…", share: 0 });
  const reply = await upload(file).then(server.accept).catch(() => null);
  if (latest !== file) return;
  say(reply?.value ? {} : (reply?.notice ?? visit.NO_ANSWER));
  // The time makes a file that had expired count as new.
  if (reply?.value) visit.set({ [key]: { ...reply.value, added: Date.now() }, ...sets });
  return reply?.value;
}

find("input").addEventListener("change", ({ target }) => {
  take(target.files[0]);
  target.value = "";
});
find(".choose").addEventListener("click", () => find("input").click());
find(".held").addEventListener("click", () => sets || find("input").click());
find(".remove")?.addEventListener("click", () => visit.set({ [key]: null }));

function receive(event) {
  const [file] = (event.dataTransfer ?? event.clipboardData).files;
  if (!file || event.defaultPrevented) return;
  event.preventDefault();
  take(file);
}

// Events reach a box first, then the body for a tab's main box, and last the document for the photo.
for (const name of ["drop", "paste"]) {
  element.addEventListener(name, receive);
  if (catches) (catches.length ? document.body : document).addEventListener(name, (event) => visit.holds(catches) && receive(event));
}
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("click", () => find("[role=alert]") && say());
if (key === "photo") visit.takePhoto = take;

visit.watch(() => {
  const { name, url } = visit.values[key] ?? {};
  for (const part of element.querySelectorAll(".held, .remove")) part.hidden = !name;
  find("img").hidden = !url;
  if (url && find("img").getAttribute("src") !== url) find("img").src = url;
  find(".held span").textContent = name ?? "";
  find(".held").setAttribute("aria-label", name ?? "");
  if (sets) find(".held").setAttribute("aria-pressed", Object.entries(sets).every(([key, value]) => visit.values[key] === value));
});
