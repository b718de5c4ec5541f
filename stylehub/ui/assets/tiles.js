// Runs inside gr.HTML, which provides element, props, trigger and watch.
const tiles = [...element.querySelectorAll(".tile")];
const mark = () => tiles.forEach((tile) => tile.setAttribute("aria-pressed", tile.dataset.key === props.value));
for (const tile of tiles) {
  tile.addEventListener("click", () => {
    props.value = tile.dataset.key;
    mark();
    trigger("input");
  });
}
watch("value", mark);
mark();
