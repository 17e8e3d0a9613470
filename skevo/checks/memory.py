"""How much more memory this process can get."""

from collections.abc import Iterator
from pathlib import Path

import psutil

_MEMBERSHIPS = Path("/proc/self/cgroup")
_CONTROL_GROUPS = Path("/sys/fs/cgroup")


def memory_limit() -> int:
    """The least of the machine's free memory and the room under `ulimit -v` or in a container."""
    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().available]
    if psutil.LINUX:
        address_space, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space != psutil.RLIM_INFINITY:
            room.append(address_space - used.vms)
        room.extend(limit - used.rss for limit in _control_group_limits())
    return max(0, min(room))


def _control_group_limits() -> Iterator[int]:
    """The memory limits of the process's control groups and their parents, version 1 or 2."""
    for membership in _read(_MEMBERSHIPS).splitlines():
        _, controller, path = membership.split(":", 2)
        if controller in ("", "memory"):
            group = Path(path.lstrip("/"))
            file = "memory.limit_in_bytes" if controller else "memory.max"
            for folder in (group, *group.parents):
                if (limit := _read(_CONTROL_GROUPS / controller / folder / file)).isdigit():
                    yield int(limit)


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
