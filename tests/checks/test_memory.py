import psutil
import pytest

from skevo.checks import memory

pytestmark = pytest.mark.skipif(not psutil.LINUX, reason="Only Linux has control groups.")


@pytest.fixture
def limit_with(tmp_path, monkeypatch):
    """Gives the memory limit of a process whose control groups are made of these files."""
    monkeypatch.setattr(memory, "_MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_CONTROL_GROUPS", tmp_path)

    def limit_with(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        return memory.memory_limit()

    return limit_with


@pytest.mark.parametrize("folder", ["memory/mine", "memory"], ids=["on a host", "in a container"])
def test_version_1_counts_the_groups_use_but_not_its_cache(limit_with, folder):
    stat = (
        "cache 9\ninactive_file 9\ntotal_shmem 700\ntotal_inactive_file 300\ntotal_active_file 20"
    )
    files = {
        "cgroup": "5:cpu,cpuacct:/\n4:memory:/mine\n0::/",
        f"{folder}/memory.limit_in_bytes": 5000,
        f"{folder}/memory.usage_in_bytes": 4000,
        f"{folder}/memory.stat": stat,
    }
    assert limit_with(files) == 1320


@pytest.mark.parametrize(("own_limit", "room"), [("max", 1321), (3000, 1321), (600, 500), (50, 0)])
def test_version_2_counts_the_groups_use_but_not_its_cache(limit_with, own_limit, room):
    stat = "file 1020\nshmem 700\ninactive_file 300\nactive_file 20\nslab_reclaimable 1"
    files = {
        "cgroup": "0::/jobs/mine",
        "jobs/mine/memory.max": own_limit,
        "jobs/mine/memory.current": 100,
        "jobs/memory.max": 5000,
        "jobs/memory.current": 4000,
        "jobs/memory.stat": stat,
    }
    assert limit_with(files) == room


def test_a_group_that_hides_its_use_holds_at_least_this_process(limit_with):
    limit = psutil.Process().memory_info().rss + 50e6
    assert limit_with({"cgroup": "0::/", "memory.max": int(limit)}) == pytest.approx(50e6, rel=0.1)
