"""From a backbone's name to files on this disk."""

import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fsrs_core.errors import Cancelled, DownloadError, ModelError
from fsrs_core.progress import report

DEFAULT_BACKBONE = "hf-hub:timm/vit_base_patch32_clip_224.openai"
OFFLINE = "offline"
"""Stands for the small network that comes with the package: a whole checkpoint, not a source."""
OPEN_CLIP_CONFIG = "open_clip_config.json"
TIMM_CONFIG = "config.json"
# A repository may hold both layouts. open_clip's comes first: it has the text encoder, and it
# records the activation, which timm's plain names get wrong for OpenAI's weights.
_LAYOUTS = {
    OPEN_CLIP_CONFIG: ("open_clip_model.safetensors", "open_clip_pytorch_model.bin"),
    TIMM_CONFIG: ("model.safetensors", "pytorch_model.bin"),
}


@dataclass(frozen=True)
class Source:
    """Pretrained weights, with the configuration file or the architecture that explains them."""

    name: str
    weights: Path
    config: Path | None = None
    architecture: str | None = None

    def identity(self) -> str:
        """Changes when the file is replaced."""
        status = self.weights.stat()
        return f"{self.name} {status.st_size} {status.st_mtime_ns}"


def locate(name: str, *, download: bool) -> Source:
    """Find a hub repository, a library's model, `[ARCHITECTURE@]FILE` or a folder."""
    if name == OFFLINE:
        raise ModelError(
            f"The {OFFLINE} backbone is for fitting and evaluating. Models keep their own copy of "
            "it, and training starts from another: leave --backbone out."
        )
    if name.startswith("hf-hub:"):
        return _from_hub(name.removeprefix("hf-hub:"), download)
    if _path(name).exists():
        return _from_disk(_path(name))
    architecture, at, file = name.partition("@")
    if at and (weights := _path(file)).is_file():
        return Source(f"{architecture}@{weights}", weights, architecture=architecture)
    return _from_hub(_repository_of(name), download)


def _path(name: str) -> Path:
    # Path.expanduser raises on a name such as `~old`.
    return Path(os.path.expanduser(name)).absolute()  # noqa: PTH111


def _from_disk(path: Path) -> Source:
    folder = path if path.is_dir() else path.parent
    for config, names in _LAYOUTS.items():
        for weights in (folder / name for name in names):
            if path in (folder, weights) and weights.is_file() and (folder / config).is_file():
                return Source(str(path), weights, folder / config)
    if path.is_dir():
        raise ModelError(f"{path} holds no open_clip or timm model. Name the weights file itself.")
    return Source(str(path), path)


def _repository_of(name: str) -> str:
    import open_clip
    import timm

    architecture, _, tag = name.partition(":")
    tags = open_clip.list_pretrained_tags_by_model(architecture.replace("/", "-"))
    if tags and (not tag or tag in tags):
        entry = open_clip.get_pretrained_cfg(architecture.replace("/", "-"), tag or tags[0])
        if entry.get("hf_hub"):
            return entry["hf_hub"].rpartition("/")[0]
    plain = name.removeprefix("timm/")
    if timm.is_model(plain) and (known := timm.list_pretrained([plain, f"{plain}.*"])):
        config = timm.get_pretrained_cfg(plain if plain in known else known[0])
        if config and config.hf_hub_id:
            return config.hf_hub_id
    raise ModelError(
        f"There is no backbone or weights file called {name}. Give a timm model "
        "(resnet18.a1_in1k), an open_clip one (ViT-B-16:openai), hf-hub:OWNER/NAME or a file."
    )


def _from_hub(repository: str, download: bool) -> Source:
    # The cache comes first, so that the network is only touched for a download.
    for online in (False, True) if download else (False,):
        for config_name, names in _LAYOUTS.items():
            if config := _fetch(repository, config_name, online):
                found = (_fetch(repository, name, online) for name in names)
                if weights := next(filter(None, found), None):
                    return Source(f"hf-hub:{repository}", weights, config)
                break
    raise _out_of_reach(repository)


def _fetch(repository: str, filename: str, online: bool) -> Path | None:
    """A file of the repository, or None if it has none of that name."""
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    class Reporter(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(total=options.get("total"), file=io.StringIO())

        def update(self, n: float = 1) -> None:
            super().update(n)
            report("Downloading weights (MB)", int(self.n) >> 20, int(self.total or 0) >> 20)

    try:
        return Path(
            hf_hub_download(repository, filename, local_files_only=not online, tqdm_class=Reporter)
        )
    except Cancelled:
        raise
    except Exception as error:  # The hub's transports each raise their own kinds.
        # A mirror's "not found" arrives as the cause of a general failure.
        answers = [getattr(link, "response", None) for link in (error, error.__cause__)]
        if not online or any(getattr(answer, "status_code", 0) == 404 for answer in answers):
            return None
        raise _out_of_reach(repository) from error


def _out_of_reach(repository: str) -> DownloadError:
    return DownloadError(
        f"Can't download the weights of {repository}. Check the name and the connection, or fetch "
        f"them from https://huggingface.co/{repository} on another machine and give that folder "
        f"or file as the backbone (--backbone PATH). Or fit with --backbone {OFFLINE}, which needs "
        "no download but is less accurate."
    )
