"""Remake the manual's pictures from the bundled examples, and print the comparison's scores.

python docs/pictures.py
"""

from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from stylehub import score, stylize

DOCS = Path(__file__).parent
EXAMPLES = DOCS.parent / "stylehub/examples"
CELL, GAP = (480, 340), 6


def sheet(cells: dict[str, Image.Image], columns: int, name: str) -> None:
    width, height = (side + GAP for side in CELL)
    page = Image.new("RGB", (columns * width - GAP, -(-len(cells) // columns) * height - GAP), "white")
    draw, font = ImageDraw.Draw(page, "RGBA"), ImageFont.load_default(19)
    for index, (label, picture) in enumerate(cells.items()):
        left, top = index % columns * width, index // columns * height
        page.paste(ImageOps.fit(picture, CELL, Image.Resampling.LANCZOS), (left, top))
        box = left, top + CELL[1] - 32, left + draw.textlength(label, font) + 20, top + CELL[1] - 1
        draw.rectangle(box, fill=(0, 0, 0, 170))
        draw.text((left + 10, box[1] + 5), label, font=font)
    page.save(DOCS / "images" / name, quality=86)


def close_up(picture: Image.Image, *centres: tuple[float, float]) -> None:
    cells = {"whole": picture}
    for number, (x, y) in enumerate(centres, 1):
        left, top = round(x * picture.width - CELL[0] / 2), round(y * picture.height - CELL[1] / 2)
        cells[f"part {number}, at 100%"] = picture.crop((left, top, left + CELL[0], top + CELL[1]))
    sheet(cells, len(cells), "closeup.jpg")


def portrait() -> None:
    sitter = Image.open(EXAMPLES / "astronaut.jpg").crop((45, 0, 405, 255))
    plain, kept = (stylize(sitter, "starry-night", portrait=amount, size=1440) for amount in (0, 1))
    face = kept.crop((480, 310, 480 + CELL[0], 310 + CELL[1]))
    sheet({"starry-night": plain, "portrait=1": kept, "at 100%": face}, 3, "portrait.jpg")


def main() -> None:
    castle, river, starry = (EXAMPLES / f"{name}.jpg" for name in ("castle", "river", "starry-night"))
    compared = {"photo": Image.open(river), "style": Image.open(starry)}
    for method in ("reinhard", "histogram", "two-scale", "analogies", "wct", "gatys", "mrf", "johnson"):
        style = "starry-night" if method == "johnson" else starry
        compared[method] = stylize(river, style, method=method, size=512)
        gap, layout, _ = score(river, starry, compared[method])
        print(f"{method:10} style gap {gap:.2f}, layout {layout:.2f}")
    compared["cyclegan (vangogh)"], compared["cyclegan (monet)"] = (stylize(river, m) for m in ("vangogh", "monet"))
    sheet(compared, 3, "compare.jpg")
    opening = {"photo": Image.open(castle)}
    opening |= {name: stylize(castle, name) for name in ("starry-night", "vangogh", "winter")}
    opening["gatys, The Starry Night"] = compared["gatys"]
    opening["wct, Cafe Terrace at Night"] = stylize(river, EXAMPLES / "cafe-terrace.jpg")
    opening |= {"engraving": stylize(river, "engraving"), "kandinsky": stylize(castle, "kandinsky")}
    sheet(opening, 4, "results.jpg")
    close_up(stylize(river, starry, method="mrf", size=4000), (0.3, 0.2), (0.55, 0.45))
    portrait()


if __name__ == "__main__":
    main()
