// Runs inside gr.HTML. See tabs/models.py.
const cards = [...element.querySelectorAll(".card")];
element.querySelector("input").addEventListener("input", ({ target }) => {
  const words = target.value.toLowerCase().split(/\s+/);
  for (const card of cards) card.hidden = !words.every((word) => card.textContent.toLowerCase().includes(word));
  const found = cards.filter((card) => !card.hidden).length;
  visit.say(element.querySelector(".notice"), { text: target.value && `${found} of ${cards.length} models` });
});
