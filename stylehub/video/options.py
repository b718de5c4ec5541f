"""What the fronts need to know of video, without loading FFmpeg."""

from pydantic import Field

from stylehub.core.params import Options

SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".ogv"}
    | {".mpg", ".mpeg", ".ts", ".mts", ".m2ts"}
)
ANIMATIONS = {"GIF": ".gif", "PNG": ".png", "WebP": ".webp"}  # picture formats that are read and written as clips


class VideoOptions(Options):
    steadiness: float = Field(
        0.9, ge=0, le=0.98, description="Share of the paint kept from frame to frame; 0 paints each frame alone"
    )
