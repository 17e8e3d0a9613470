"""How much more memory this process can get."""

from collections.abc import Iterator
from pathlib import Path

import psutil

_MEMBERSHIPS = Path("/proc/self/cgroup")
_CONTROL_GROUPS = Path("/sys/fs/cgroup")
# By controller, for versions 1 and 2 of control groups: the files of the limit and the usage, and
# the entries of `memory.stat` that the system frees on demand. Shared memory is not among them.
_ACCOUNTS = {
    "memory": (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        {"total_active_file", "total_inactive_file"},
    ),
    "": ("memory.max", "memory.current", {"active_file", "inactive_file", "slab_reclaimable"}),
}


def memory_limit() -> int:
    """The least of the machine's free memory and the room under `ulimit -v` or in a container."""
    process = psutil.Process()
    room = [psutil.virtual_memory().available]
    if psutil.LINUX:
        address_space, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space != psutil.RLIM_INFINITY:
            room.append(address_space - process.memory_info().vms)
        room.extend(_control_group_room())
    return max(0, min(room))


def _control_group_room() -> Iterator[int]:
    """The room under each limit of the process's control groups and their parents."""
    for membership in _read(_MEMBERSHIPS).splitlines():
        _, controllers, path = membership.split(":", 2)
        group = Path(path.lstrip("/"))
        for controller in _ACCOUNTS.keys() & controllers.split(","):
            limit_file, usage_file, reclaimable = _ACCOUNTS[controller]
            for level in (group, *group.parents):
                folder = _CONTROL_GROUPS / controllers / level
                if (limit := _read(folder / limit_file)).isdigit():
                    yield int(limit) - _memory_used(folder, usage_file, reclaimable)


def _memory_used(folder: Path, usage_file: str, reclaimable: set[str]) -> int:
    """What all of a group's processes hold, or if that is not told, what this one does."""
    if not (usage := _read(folder / usage_file)).isdigit():
        return psutil.Process().memory_info().rss
    entries = (line.split() for line in _read(folder / "memory.stat").splitlines())
    return max(0, int(usage) - sum(int(entry[1]) for entry in entries if entry[0] in reclaimable))


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
