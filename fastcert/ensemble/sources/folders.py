"""A folder of images, with a subfolder for each class. One file is one row, and its name is never learnt."""

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path

import msgspec
import numpy as np

from fastcert.ensemble.images import UnreadableError, file_bytes, is_image
from fastcert.ensemble.intake import Fault, SourceRows, label_faults
from fastcert.ensemble.sources.options import Options
from fastcert.ensemble.tables.header import tidy
from fastcert.ensemble.tables.words import counted

_TRAINING = {"train", "training"}
_TESTING = {"test", "testing", "val", "valid", "validation"}


class FolderSchema(msgspec.Struct, frozen=True, tag="folder"):
    """Plain data, which can be saved with a model.

    Attributes:
        classes: The declared classes, in tie order. None allows any.
    """

    classes: tuple[str, ...] | None = None

    def read(self, path: Path) -> SourceRows:
        """The paths of a trusted folder's images, labelled if they lie in subfolders; or of one image."""
        if not path.is_dir():
            return _rows(path.parent, [path.name], labelled=False)
        listing = _Listing.of(path, linked_classes=None)
        loose = [name for name in listing.images if "/" not in name]
        if len(loose) == len(listing.images):
            return replace(_rows(path, loose, labelled=False), notices=listing.notices()).whole()
        rows = _rows(path, [name for name in listing.images if "/" in name], labelled=True)
        rows = replace(
            rows, notices=(*listing.notices(), *_skipped(path, loose, "image", "outside the classes"))
        )
        return rows.without(label_faults(np.asarray(rows.labels), self.classes)).whole()


def open_folder(path: Path, options: Options) -> tuple[FolderSchema, SourceRows]:
    """The paths of the images in a folder that an attacker helped to fill."""
    options.refuse_columns("contributor")
    if options.task == "regression":
        raise ValueError("its subfolders are classes, so a regression needs a table or an .npz")
    if options.by_position:
        raise ValueError(
            "a bootstrap knows a row by its position, and a file that changes class shifts others"
        )
    listing = _Listing.of(path, linked_classes=options.classes or ())
    tops = {name.partition("/")[0].lower(): name.partition("/")[0] for name in listing.images if "/" in name}
    if not tops:
        raise ValueError("it has no images in subfolders, of which each class needs one")
    # This only ever refuses, so that a new folder cannot change what the others mean.
    if (
        options.classes is None
        and (training := _TRAINING & tops.keys())
        and (testing := _TESTING & tops.keys())
    ):
        raise ValueError(
            f"its subfolders seem to be splits; give {path / tops[min(training)]} "
            f"--test {path / tops[min(testing)]}, or --classes if they are classes"
        )
    rows = _rows(path, listing.images, labelled=True)
    # An edit to the file that such a link leads to would change two rows.
    links = {
        row: (Fault.LINK, None) for row, name in enumerate(listing.images) if name in listing.inner_links
    }
    rows = rows.without(label_faults(np.asarray(rows.labels), options.classes) | links)
    return FolderSchema(options.classes), replace(rows, notices=listing.notices())


def folder_identity(path: Path) -> tuple[int, str]:
    """The images' total size, and the SHA-256 of what `sha256sum` prints for them in sorted order."""
    size, lines = 0, sha256()
    for name in _Listing.of(path, linked_classes=None).images:
        with suppress(UnreadableError):
            content = file_bytes(f"{path}/{name}")
            size += len(content)
            lines.update(os.fsencode(f"{sha256(content).hexdigest()}  {name}\n"))
    return size, lines.hexdigest()


@dataclass
class _Listing:
    """Names are relative to the root, with forward slashes."""

    root: Path
    images: list[str] = field(default_factory=list)
    strays: list[str] = field(default_factory=list)
    closed: list[str] = field(default_factory=list)
    inner_links: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, root: Path, linked_classes: tuple[str, ...] | None) -> "_Listing":
        """Only `linked_classes`, or any if it is None, may be links: one link brings any number of rows."""
        listing, prefixes, links = cls(root), [""], []
        while prefixes:  # `os.walk` recurses, and folders may be nested without end.
            prefix = prefixes.pop()
            try:
                entries = list(os.scandir(f"{root}/{prefix}"))
            except OSError:
                listing.closed.append(prefix)
                continue
            for entry in entries:
                name, linked = prefix + entry.name, entry.is_symlink()
                if entry.name.startswith(".") or entry.name in ("__MACOSX", "@eaDir"):
                    continue
                if not (os.path.isdir(entry) if linked else entry.is_dir()):  # noqa: PTH112
                    (listing.images if is_image(entry.path) else listing.strays).append(name)
                    links += [name] * linked
                elif linked and prefix:
                    listing.closed.append(name)
                elif linked and linked_classes is not None and tidy(name) not in linked_classes:
                    raise ValueError(
                        f"{name!r:.80} is a link to a folder, which could bring any number of rows; "
                        "list the classes in --classes to follow theirs"
                    )
                else:
                    prefixes.append(f"{name}/")
        listing.images.sort()
        listing.inner_links = {name for name in links if _leads_inside(root, name)}
        return listing

    def notices(self) -> tuple[str, ...]:
        return (
            *_skipped(self.root, self.strays, "file", "of another kind than images"),
            *_skipped(self.root, self.closed, "folder", "behind a link or closed to reading"),
        )


def _leads_inside(root: Path, link: str) -> bool:
    """Hidden folders hold no rows, and are where git-annex and DVC keep the content of links."""
    target, root = Path(os.path.realpath(root / link)), root.resolve()
    return target.is_relative_to(root) and not any(part[0] == "." for part in target.relative_to(root).parts)


def _skipped(root: Path, names: list[str], noun: str, why: str) -> list[str]:
    return (
        [f"Skipped {counted(len(names), noun)} {why} in {root}, such as {min(names)!r:.80}."] if names else []
    )


def _rows(root: Path, names: list[str], *, labelled: bool) -> SourceRows:
    paths = np.array([f"{root}/{name}" for name in names], object)
    labels = np.array([tidy(name.partition("/")[0]) if "/" in name else "" for name in names], object)
    ids = np.array([name if name.isprintable() else ascii(name) for name in names], object)
    return SourceRows(root, paths, labels if labelled else None, ids, np.arange(len(names)), len(names), ids)
