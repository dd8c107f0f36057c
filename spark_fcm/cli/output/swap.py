"""Replace several entries of a local folder in one atomic step.

No file system renames two things at once, but links can all pass through one more link:

1. Each entry changes places with a link to `WORK/current/NAME`. `current` points at `old`, where
   the entry has just arrived, so a reader sees no change.
2. One rename points `current` at `new`.
3. Each link changes places with the entry that it leads to, and the folder is plain again.

The folder itself, and whatever else it holds, is never touched.
"""

import ctypes
import os
import shutil
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

_AT_FDCWD = -100
_RENAME_EXCHANGE = 2  # macOS calls it RENAME_SWAP


def exchange(first: Path, second: Path) -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    one, other = os.fsencode(first), os.fsencode(second)
    if sys.platform == "darwin":
        failed = libc.renamex_np(one, other, _RENAME_EXCHANGE)
    else:
        failed = libc.renameat2(_AT_FDCWD, one, _AT_FDCWD, other, _RENAME_EXCHANGE)
    if failed:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(first))


def is_possible(work: Path) -> bool:
    """Network and FUSE file systems, and Windows, lack links or the exchange."""
    probe = work / "probe"
    try:
        (probe / "folder").mkdir(parents=True)
        (probe / "file").touch()
        (probe / "link").symlink_to("file")
        os.link(probe / "file", probe / "copy")
        exchange(probe / "link", probe / "folder")
    except (OSError, AttributeError, TypeError):
        return False
    return True


def swap(work: Path, names: Iterable[str], kept: Mapping[str, str]) -> None:
    """Replace `names` in the parent of `work` by those in `work/new`, or by nothing.

    `kept` maps folders of the old output to their places in the new one.
    """
    root, old, new = work.parent, work / "old", work / "new"
    for source, target in kept.items():
        shutil.copytree(root / source, new / target, copy_function=os.link, dirs_exist_ok=True)
    old.mkdir()
    (work / "current").symlink_to("old")
    for name in names:
        if os.path.lexists(root / name):
            (old / name).symlink_to(_link(work, name))
            exchange(root / name, old / name)
        else:
            (root / name).symlink_to(_link(work, name))
    (work / "next").symlink_to("new")
    os.replace(work / "next", work / "current")
    settle(work)


def settle(work: Path) -> None:
    """Turn the links back into plain entries, of whichever generation they lead to."""
    for entry in list(work.parent.iterdir()):
        if entry.is_symlink() and os.readlink(entry) == _link(work, entry.name):
            real = work / "current" / entry.name
            if os.path.lexists(real):
                exchange(entry, real)
            else:
                entry.unlink()


def _link(work: Path, name: str) -> str:
    return f"{work.name}/current/{name}"
