"""A reply's images, saved as files."""

from hashlib import sha256
from pathlib import Path

from vidence.errors import reporting_io


def save_images(jpegs: list[bytes], times: list[float] | None, folder: Path) -> list[str]:
    """Names come from the time and the image's hash, never from a title, and so overwrite nothing else."""
    paths = []
    with reporting_io("frames"):
        folder.mkdir(parents=True, exist_ok=True)
        for number, jpeg in enumerate(jpegs):
            name = f"frame-{times[number]:08.2f}s" if times else f"image-{number}"
            paths.append(folder.resolve() / f"{name}-{sha256(jpeg).hexdigest()[:8]}.jpg")
            paths[-1].write_bytes(jpeg)
    return list(map(str, paths))
