// Runs inside gr.HTML, which provides element, props and server. See tabs/camera.py.
const UNDER_WAY = 2; // frames, so that the server paints one while the next travels
const { style, conditions, side } = JSON.parse(JSON.stringify(props.setup));
const find = (selector) => element.querySelector(selector);
const say = (text, error) => visit.say(find(".status"), { text, error });
const video = Object.assign(document.createElement("video"), { muted: true, playsInline: true });
const FAULTS = {
  NotAllowedError: "The browser did not allow the camera. Allow it for this page, and try again.",
  NotFoundError: "No camera was found.",
  NotReadableError: "The camera cannot be read. Another program may be using it.",
  TypeError: "A browser gives the camera only to a page on HTTPS or localhost.",
};
let session; // the camera's stream, once it is on
let facing = "user";

function grab(longSide = Infinity) {
  const scale = Math.min(1, longSide / Math.max(video.videoWidth, video.videoHeight));
  const canvas = Object.assign(document.createElement("canvas"), { width: video.videoWidth * scale, height: video.videoHeight * scale });
  canvas.getContext("2d").drawImage(video, 0, 0, canvas.width, canvas.height);
  return canvas;
}

function stop(text = "The camera is off.", error = false) {
  for (const track of session?.stream?.getTracks() ?? []) track.stop();
  session = null;
  element.dataset.camera = "off";
  element.dataset.kind = "";
  say(text, error);
}

async function start() {
  stop("Starting the camera…");
  const mine = (session = { sent: 0, shown: 0 });
  try {
    const most = { ideal: 4096 };
    const stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode: facing, width: most, height: most } });
    if (session !== mine) return stream.getTracks().forEach((track) => track.stop());
    video.srcObject = mine.stream = stream;
    stream.getVideoTracks()[0].addEventListener("ended", () => stop("The camera was disconnected.", true));
    await video.play();
    const devices = await navigator.mediaDevices.enumerateDevices();
    find('[data-camera="flip"]').hidden = devices.filter(({ kind }) => kind === "videoinput").length < 2;
  } catch (error) {
    return session === mine && stop(FAULTS[error.name] ?? "The camera could not be started.", true);
  }
  if (session !== mine) return;
  element.dataset.camera = "on";
  find(".after").style.scale = facing === "user" ? "-1 1" : ""; // as in a mirror
  for (let lane = 0; lane < UNDER_WAY; lane++) send(mine);
}

async function send(mine) {
  while (session === mine) {
    const number = ++mine.sent;
    const question = { frame: grab(side).toDataURL("image/jpeg", 0.85), style: visit.values[style] };
    const reply = await server.frame(question).catch(() => null);
    if (session !== mine) return;
    if (!reply?.picture) {
      visit.say(find(".status"), reply?.notice ?? visit.NO_ANSWER);
      await new Promise((resolve) => setTimeout(resolve, 1000));
    } else if (number > mine.shown) {
      mine.shown = number;
      find(".after").src = reply.picture;
      element.dataset.kind = "picture";
      if (find(".status").textContent !== "Live") say("Live");
    }
  }
}

async function keep() {
  const blob = await new Promise((resolve) => grab().toBlob(resolve, "image/jpeg", 0.97));
  say("Keeping the still…");
  if (await visit.takePhoto(new File([blob], "camera.jpg"))) visit.set({ tab: "paint", "paint.style": visit.values[style] });
}

element.addEventListener("click", ({ target: { dataset } }) => {
  if (dataset.camera === "flip") facing = facing === "user" ? "environment" : "user";
  if (dataset.camera === "flip") start();
  if (dataset.camera === "stop") stop();
  if (dataset.camera === "still") keep();
});
find(".after").addEventListener("load", ({ target }) => find(".pair").style.setProperty("--ratio", target.naturalWidth / target.naturalHeight));
document.addEventListener("visibilitychange", () => document.hidden && session?.stream && stop());
stop();
// The page's own Camera button may have been pressed before this part of it existed.
visit.watch(() => {
  if (!visit.holds(conditions)) return session && stop();
  if (visit.wantsCamera && !session) start();
  visit.wantsCamera = false;
});
