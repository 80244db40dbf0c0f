"""Turns an image into the bottom layer of an overlay, which all processes then share."""

import contextlib
import hashlib
import tarfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from pydantic import ValidationError

from reproof.shared.sandbox.bubblewrap.host_image import HostSystem
from reproof.shared.sandbox.bubblewrap.layers import Layer, LayerStore, new_layer_id
from reproof.shared.sandbox.bubblewrap.trees import disk_usage
from reproof.shared.sandbox.images import engine
from reproof.shared.sandbox.images.directory import copy_tree, tree_digest
from reproof.shared.sandbox.images.reference import (
    DirectoryImage,
    HostImage,
    RegistryImage,
    parse_reference,
)
from reproof.shared.sandbox.images.skopeo import save_with_skopeo
from reproof.shared.sandbox.images.unpacking import SavedImage, remove, resolve_inside
from reproof.shared.sandbox.interface import Image, ImageUnavailableError, SandboxError

if TYPE_CHECKING:
    from docker import APIClient

_SURVEY_SECONDS = 10
_NETWORK_FILES = {
    "hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
    "hostname": "sandbox\n",
    "resolv.conf": "",
}


class Images:
    """Resolves image references to layers in the store."""

    def __init__(self, store: LayerStore, aliases: Path, private: Path) -> None:
        self._store = store
        self._aliases = aliases
        self._private = private
        self._host: HostSystem | None = None
        self._surveyed_at = 0.0

    def resolve(self, reference: str) -> Image:
        try:
            match parse_reference(reference):
                case HostImage():
                    host = self._host_system()
                    return self._prepare(reference, host.digest, host.build, host.env, host.mounts)
                case DirectoryImage(path):
                    digest = tree_digest(path)
                    return self._prepare(reference, digest, lambda to: copy_tree(path, to), {})
                case RegistryImage(name):
                    with self._store.lock(f"reference {name}"):
                        return self._from_registry(name)
        except (OSError, EOFError, tarfile.TarError, ValidationError) as error:
            raise ImageUnavailableError(f"cannot unpack image {reference}: {error}") from error

    def _host_system(self) -> HostSystem:
        """Survey the host only now and then. It runs compilers, and costs more than a sandbox."""
        if self._host is None or time.monotonic() - self._surveyed_at > _SURVEY_SECONDS:
            self._host, self._surveyed_at = HostSystem(self._private), time.monotonic()
        return self._host

    def _prepare(
        self,
        reference: str,
        digest: str,
        fill: Callable[[Path], None],
        env: Mapping[str, str],
        mounts: tuple[str, ...] = (),
    ) -> Image:
        key = f"image {digest}"
        with self._store.lock(key):
            if not (root := self._store.find(key)):
                with self._store.draft() as tree:
                    fill(tree)
                    _add_mount_points(tree)
                    size = disk_usage(tree)
                    layer = Layer(id=new_layer_id(), env=dict(env), mounts=mounts, size=size)
                    root = self._store.add(tree, layer, key)
        return Image(reference, digest, root)

    def _from_registry(self, name: str) -> Image:
        api, causes = None, []
        try:
            api = engine.connect()
        except SandboxError as error:
            causes.append(str(error))
        with api or contextlib.nullcontext():
            # A tag in the local engine may have been built again; a registry's is fetched once.
            local = engine.inspect_image(api, name) if api else None
            identity = local["Id"] if local else name
            alias = self._aliases / hashlib.sha256(identity.encode()).hexdigest()
            digest = alias.read_text() if alias.exists() else ""
            if root := self._store.find(f"image {digest}"):
                return Image(name, digest, root)
            with self._store.draft() as folder:
                _fetch(api, name, folder / "image.tar", causes, is_local=bool(local))
                with tarfile.open(folder / "image.tar") as archive:
                    saved = SavedImage(archive)
                    image = self._prepare(name, saved.digest, saved.unpack, saved.env)
        self._aliases.mkdir(exist_ok=True)
        alias.write_text(image.digest)
        return image


def _fetch(
    api: "APIClient | None", name: str, target: Path, causes: list[str], *, is_local: bool
) -> None:
    if api:
        try:
            return _save_from_engine(api, name, target, is_local=is_local)
        except SandboxError as error:
            causes.append(str(error))
    try:
        return save_with_skopeo(name, target)
    except ImageUnavailableError as error:
        message = f"image {name} is unavailable: {'; '.join([*causes, str(error)])}"
        raise ImageUnavailableError(message) from None


def _save_from_engine(api: "APIClient", name: str, target: Path, *, is_local: bool) -> None:
    found = engine.inspect_image(api, name) or engine.pull(api, name)
    with engine.engine_errors(f"Docker cannot export {name}"), target.open("wb") as file:
        file.writelines(api.get_image(found["Id"]))
    if not is_local:
        # The engine's copy is outside the cache's limit, so remove it unless it is in use.
        with contextlib.suppress(OSError):
            api.remove_image(name)


def _add_mount_points(tree: Path) -> None:
    """Add the mount points and network files that a Docker engine adds to every image."""
    for name in ("dev", "proc"):
        remove(tree / name)
        (tree / name).mkdir()
    for name, mode in (("tmp", 0o1777), ("etc", 0o755)):
        folder = resolve_inside(tree, PurePosixPath(name))
        if not folder.exists():
            folder.mkdir(parents=True)
            folder.chmod(mode)
    for name, text in _NETWORK_FILES.items():
        path = resolve_inside(tree, PurePosixPath("etc")) / name
        remove(path)
        path.write_text(text)
