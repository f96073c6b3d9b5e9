import os
import subprocess
import sys

import pytest

from digitstream.compiled.struct import Struct

SCRIPT = "from adding import add; print(add(1, 2), sum(add.stats.cache_hits.values()))"


@pytest.fixture
def add(tmp_path):
    """Runs a kernel in a new process, and gives its result and whether it was cached."""
    source = "from digitstream.compiled.kernel import kernel\n@kernel\ndef add(a, b): return a + b"
    (tmp_path / "adding.py").write_text(source)

    def run(cache):
        env = {"NUMBA_CACHE_DIR": str(cache), "XDG_CACHE_HOME": str(cache)}
        command = [sys.executable, "-c", SCRIPT]
        return subprocess.check_output(command, cwd=tmp_path, env=os.environ | env).split()

    return run


def test_kernels_run_with_no_writable_cache_folder(add, tmp_path):
    (tmp_path / "__pycache__").touch()  # Even root cannot make a folder where a file is.
    assert add(tmp_path / "__pycache__" / "cache") == [b"3", b"0"]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_an_empty_file_in_the_cache_is_replaced(add, tmp_path, suffix):
    add(tmp_path / "cache")
    (file,) = (tmp_path / "cache").rglob(f"*.{suffix}")
    file.write_bytes(b"")
    assert [add(tmp_path / "cache") for _ in range(2)] == [[b"3", b"0"], [b"3", b"1"]]


def test_a_misspelt_field_is_refused():
    class Counter(Struct):
        count: int = 0

    with pytest.raises(TypeError, match="cuont"):
        Counter(cuont=1)
    with pytest.raises(AttributeError, match="cuont"):
        Counter().cuont = 1
