import errno
import runpy
from pathlib import Path

import pytest
from numba.core.codegen import JITCPUCodegen

from skevo.kernels import cache

SOURCE = """
from skevo.kernels.jit import kernel

@kernel
def a_kernel_whose_name_is_far_longer_than_any_that_a_path_should_have_to_hold(x):
    return x + 1

add_one = a_kernel_whose_name_is_far_longer_than_any_that_a_path_should_have_to_hold
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_cache_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture
def is_a_hit(tmp_path, folder, monkeypatch):
    """Defines a kernel anew and calls it, as a new process would, and says if it was cached."""
    (tmp_path / "adding.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)

    def is_a_hit(x=1):
        add_one = runpy.run_module("adding")["add_one"]
        assert add_one(x) == x + 1
        return bool(add_one.stats.cache_hits)

    return is_a_hit


def test_each_signature_is_compiled_once(is_a_hit):
    assert [is_a_hit(x) for x in (1, 0.5, 1, 0.5)] == [False, False, True, True]


def flip_a_bit(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@pytest.mark.parametrize("damage", [lambda _: b"", lambda content: content[:-9], flip_a_bit])
def test_a_damaged_file_is_a_miss_and_heals(is_a_hit, folder, damage):
    is_a_hit()
    (file,) = folder.glob("*/*.nbc")
    file.write_bytes(damage(file.read_bytes()))
    assert [is_a_hit(), is_a_hit()] == [False, True]


def test_a_full_disk_is_a_miss_and_heals(is_a_hit, monkeypatch):
    def run_out_of_space(path, content, write=Path.write_bytes):
        write(path, content[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", run_out_of_space)
        assert [is_a_hit(), is_a_hit()] == [False, False]
    assert [is_a_hit(), is_a_hit()] == [False, True]


def test_a_folder_that_is_lost_after_import_is_a_miss(is_a_hit, folder):
    folder.touch()
    assert [is_a_hit(), is_a_hit()] == [False, False]


def test_each_kind_of_processor_has_a_folder_with_short_paths(is_a_hit, folder, monkeypatch):
    is_a_hit()
    with monkeypatch.context() as patch:
        patch.setattr(JITCPUCodegen, "magic_tuple", lambda _: ("another", "processor", "+avx"))
        assert not is_a_hit()
    assert is_a_hit()
    assert len(list(folder.iterdir())) == 2
    assert max(len(str(file.relative_to(folder))) for file in folder.rglob("*")) <= 40


MODULES = {
    "start.py": "from skevo.a.b import x\nfrom skevo.c import (\n    d,\n    y,\n)\n",
    "a/b.py": "from skevo.a.deep import x\n",
    "a/deep.py": "from skevo.start import z\n",
    "c/__init__.py": "from skevo.c.inner import y\n",
    "c/inner.py": "",
    "c/d.py": "",
    "c/unused.py": "",
}


@pytest.mark.parametrize("edited", MODULES)
def test_an_edit_to_any_imported_module_changes_the_fingerprint(tmp_path, monkeypatch, edited):
    def fingerprint(package, edited):
        for name, source in MODULES.items():
            (package / name).parent.mkdir(parents=True, exist_ok=True)
            (package / name).write_text(source + "edit = 1\n" * (name == edited))
        monkeypatch.setattr(cache, "_PACKAGE", package)
        return cache._fingerprint(package / "start.py")

    before = fingerprint(tmp_path / "before" / "skevo", None)
    after = fingerprint(tmp_path / "after" / "skevo", edited)
    assert (before == after) == (edited == "c/unused.py")
