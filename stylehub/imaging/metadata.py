"""What a result takes over from its photo's file, beside the pixels.

No block is ever copied. Named fields are read and written afresh, so a location cannot slip through in one.
"""

import contextlib
import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from PIL import BmpImagePlugin, Image, IptcImagePlugin, JpegImagePlugin
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from stylehub.imaging import formats

_READERS = {**formats.SEQUENCE_READERS, "JPEG": JpegImagePlugin.JpegImageFile, "BMP": BmpImagePlugin.BmpImageFile}
_CAMERA = (Tag.Make, Tag.Model, Tag.DateTime)
_SHOT = (
    *(Tag.ExifVersion, Tag.DateTimeOriginal, Tag.DateTimeDigitized, Tag.SubsecTimeOriginal, Tag.CameraOwnerName),
    *(Tag.ExposureTime, Tag.FNumber, Tag.ISOSpeedRatings, Tag.ShutterSpeedValue, Tag.ApertureValue, Tag.Flash),
    *(Tag.ExposureProgram, Tag.ExposureMode, Tag.ExposureBiasValue, Tag.MeteringMode, Tag.WhiteBalance),
    *(Tag.FocalLength, Tag.FocalLengthIn35mmFilm, Tag.LensMake, Tag.LensModel, Tag.LensSpecification),
)
# Each credit's name in XMP, in IPTC and in a PNG's text.
_CREDITS = {Tag.Artist: ("creator", (2, 80), "Author"), Tag.Copyright: ("rights", (2, 116), "Copyright")}
_DC, _RDF = "http://purl.org/dc/elements/1.1/", "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_LONGEST_TEXT = 1000
_DAMAGE = (*formats.DAMAGE, ArithmeticError, AttributeError, Warning)


@dataclass
class Metadata:
    dpi: tuple[float, float] | None = None
    credits: dict[Tag, str] = field(default_factory=dict)
    tags: dict[int, Any] = field(default_factory=dict)  # EXIF, as Pillow writes it

    def exif(self, with_dpi: bool) -> dict[int, Any]:
        tags = self.tags | {tag: text.encode() for tag, text in self.credits.items()}
        if with_dpi and self.dpi:
            tags |= {Tag.XResolution: self.dpi[0], Tag.YResolution: self.dpi[1], Tag.ResolutionUnit: 2}
        return tags

    def xmp(self) -> bytes:
        """The credits again, since EXIF does not say how its text is encoded."""
        forms = {
            Tag.Artist: "<dc:creator><rdf:Seq><rdf:li>{}</rdf:li></rdf:Seq></dc:creator>",
            Tag.Copyright: '<dc:rights><rdf:Alt><rdf:li xml:lang="x-default">{}</rdf:li></rdf:Alt></dc:rights>',
        }
        fields = "".join(forms[tag].format(escape(text)) for tag, text in self.credits.items())
        packet = (
            f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{_RDF}">'
            f'<rdf:Description rdf:about="" xmlns:dc="{_DC}">{fields}</rdf:Description></rdf:RDF></x:xmpmeta>'
        )
        return packet.encode() if fields else b""


def read(data: bytes, everything: bool) -> Metadata:
    """The resolution, and with `everything` the author, copyright and camera data. What is broken is left out."""
    name, found, exif = formats.recognise(data), Metadata(), Image.Exif()
    info: Mapping[Any, Any] = {}
    iptc: Mapping[Any, Any] = {}
    with contextlib.suppress(*_DAMAGE):
        if name in ("TIFF", "camera RAW"):  # of which Pillow opens only some kinds as pictures
            exif.load_from_fp(io.BytesIO(data))
        elif name in _READERS:
            image = _READERS[name](io.BytesIO(data))
            info = image.info
            # A PNG's text may follow its pixels, so Pillow decodes those to find it.
            exif = image.getexif() if everything else Image.Image.getexif(image)
            iptc = IptcImagePlugin.getiptcinfo(image) or {} if everything else {}
    with contextlib.suppress(*_DAMAGE):
        found.dpi = _dpi(info, exif)
    if everything:
        with contextlib.suppress(*_DAMAGE):
            found.credits = _credits(info, exif, iptc)
        with contextlib.suppress(*_DAMAGE):
            found.tags = _chosen(exif, _CAMERA)
            if shot := _chosen(exif, _SHOT) | _chosen(exif.get_ifd(IFD.Exif), _SHOT):
                found.tags[IFD.Exif] = shot
    return found


def _dpi(info: Mapping[Any, Any], exif: Image.Exif) -> tuple[float, float] | None:
    per_inch = {2: 1, 3: 2.54}.get(exif.get(Tag.ResolutionUnit, 2), 0)
    given = info.get("dpi") or [exif.get(tag, 0) * per_inch for tag in (Tag.XResolution, Tag.YResolution)]
    # PNG counts whole pixels a metre, which makes 300 into 299.9994.
    across, down = (float(round(one) if abs(one - round(one)) < 0.02 else one) for one in map(float, given))
    if not 1 <= min(across, down) <= max(across, down) <= 65_535:
        return None
    return (down, across) if exif.get(Tag.Orientation) in range(5, 9) else (across, down)


def _chosen(tags: Mapping[int, Any], wanted: tuple[Tag, ...]) -> dict[int, Any]:
    """Those that can be written again. Pillow reads text as Latin-1, and would write it as ASCII."""
    chosen = {}
    for tag in wanted:
        with contextlib.suppress(*_DAMAGE):
            value, trial = tags[tag], Image.Exif()
            value = value.encode("latin-1") if isinstance(value, str) else value
            trial.update({tag: value} if tag in _CAMERA else {IFD.Exif: {tag: value}})
            if len(trial.tobytes()) <= _LONGEST_TEXT:
                chosen[int(tag)] = value
    return chosen


def _credits(info: Mapping[Any, Any], exif: Image.Exif, iptc: Mapping[Any, Any]) -> dict[Tag, str]:
    xmp = ElementTree.Element("none")
    with contextlib.suppress(*_DAMAGE):
        packet = info.get("xmp") or exif[Tag.XMLPacket]
        xmp = ElementTree.fromstring((packet[0] if isinstance(packet, tuple) else packet).rstrip(b"\0"))
    credits = {}
    for tag, (element, record, keyword) in _CREDITS.items():
        items = [item.text or "" for item in xmp.iterfind(f".//{{{_DC}}}{element}//{{{_RDF}}}li")]
        in_xmp = items if tag == Tag.Artist else items[:1]  # several authors, or one notice in several languages
        if text := next(filter(None, map(_text, (exif.get(tag), in_xmp, iptc.get(record), info.get(keyword)))), ""):
            credits[tag] = text
    return credits


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "; ".join(filter(None, map(_text, value)))[:_LONGEST_TEXT]
    text = value.decode("latin-1") if isinstance(value, bytes) else value if isinstance(value, str) else ""
    with contextlib.suppress(UnicodeError):
        text = text.encode("latin-1").decode()
    return "".join(one if one.isprintable() else " " for one in text[:_LONGEST_TEXT]).strip()
