"""Compiled kernels and their cache on disk."""

import subprocess
import sys

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailrace.core.simd import dot

KERNEL = "from tailrace.core.kernels import kernel\n{imports}\n@kernel\ndef {name}():\n    return {value}\n"
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
# Permissions do not bind root, so this fails the file by which numba tries a folder.
READ_ONLY = "import tempfile, unittest.mock as mock; tempfile.TemporaryFile = mock.Mock(side_effect=PermissionError)"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "inner.py").write_text(KERNEL.format(imports="", name="inner", value="1"))
    (tmp_path / "outer.py").write_text(KERNEL.format(imports="from inner import inner", name="outer", value="inner()"))
    return tmp_path


def result_and_cache_hits(folder, before="pass"):
    program = f"{before}; from outer import outer; print(outer(), len(outer.stats.cache_hits))"
    return subprocess.check_output([sys.executable, "-B", "-c", program], cwd=folder, text=True).split()


def test_a_kernel_is_cached_until_one_that_it_calls_changes(folder):
    assert [result_and_cache_hits(folder) for _ in range(2)] == [["1", "0"], ["1", "1"]]
    (folder / "inner.py").write_text(KERNEL.format(imports="", name="inner", value="2"))
    assert result_and_cache_hits(folder) == ["2", "0"]


def test_a_kernel_runs_on_a_full_disk(folder):
    assert result_and_cache_hits(folder, FULL_DISK) == ["1", "0"]


def test_a_kernel_runs_where_no_cache_can_be_made(folder, monkeypatch):
    (file := folder / "__pycache__").touch()
    for name in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"):
        monkeypatch.setenv(name, str(file / "cache"))
    assert [result_and_cache_hits(folder) for _ in range(2)] == [["1", "0"]] * 2


def test_a_cache_that_cannot_be_written_is_still_read(folder, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(folder / "cache"))
    assert result_and_cache_hits(folder) == ["1", "0"]
    assert result_and_cache_hits(folder, READ_ONLY) == ["1", "1"]


def test_a_mark_holds_for_one_purpose_until_a_kernel_changes(folder, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(folder / "cache"))

    def run(call):
        program = f"import outer; from tailrace.core.kernels import *; print({call})"
        return subprocess.check_output([sys.executable, "-B", "-c", program], cwd=folder, text=True).split()

    assert run("mark_cached(b'a') or is_cached(b'a'), is_cached(b'b')") == ["True", "False"]
    (folder / "inner.py").write_text(KERNEL.format(imports="", name="inner", value="2"))
    assert run("is_cached(b'a')") == ["False"]


@numba.njit
def compiled_dot(left, left_start, right, right_start, length):
    return dot(left, left_start, right, right_start, length)


@given(st.sampled_from([np.float32, np.float64]), st.integers(0, 20), st.integers(0, 20), st.integers(0, 80))
def test_the_vectorised_dot_product_is_numpy_s(dtype, left_start, right_start, length):
    # Small whole numbers add up exactly in any order.
    left, right = np.random.default_rng(length).integers(-9, 9, (2, 100)).astype(dtype)
    expected = left[left_start:][:length] @ right[right_start:][:length]
    assert compiled_dot(left, left_start, right.reshape(10, 10), right_start, length) == expected
