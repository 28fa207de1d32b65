"""The files of a pretrained model: downloaded once from the hub or read from a directory, and verified."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from xxhash import xxh3_128_hexdigest

from oqa.kbs.errors import OqaError


def get_cache_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "oqa"


@dataclass(frozen=True)
class HubModel:
    repository: str
    revision: str
    # By file name. XXH3-128 runs at memory speed, so every start can verify the bytes that it loads.
    checksums: Mapping[str, str]
    # Tells the user how to supply the files without the hub.
    remedy: str

    def download_file(self, name: str, directory: Path) -> None:
        """Do nothing if `directory` has the file."""
        if (directory / name).is_file():
            return
        from huggingface_hub import hf_hub_download

        try:
            hf_hub_download(self.repository, name, revision=self.revision, local_dir=directory)
        except Exception as error:  # The hub client passes on the errors of its HTTP library.
            cause = type(error).__name__
            raise OqaError(
                f"Cannot download {name} into {directory} ({cause}): go online, or {self.remedy}."
            ) from error

    def read_verified_file(self, name: str, directory: Path) -> bytes:
        path = next((each for each in (directory / name, directory / Path(name).name) if each.is_file()), None)
        if path is None:
            raise OqaError(f"The model file {directory / name} is missing: {self.remedy}.")
        content = path.read_bytes()
        if xxh3_128_hexdigest(content) != self.checksums[name]:
            raise OqaError(
                f"The model file {path} is damaged or is another model (checksum mismatch): "
                f"delete it to download it again, or {self.remedy}."
            )
        return content
