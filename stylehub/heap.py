"""Settings for glibc's allocator. It hands each freed layer back to the system, and must then fault the next one in."""

import ctypes
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # as in malloc.h


def keep_freed() -> None:
    _set(_M_MMAP_THRESHOLD, 32 * 2**20)  # the most that it takes
    _set(_M_TRIM_THRESHOLD, 512 * 2**20)


def share_between_threads() -> None:
    """Only the main thread's arena keeps what is freed. Call this before other threads start."""
    _set(_M_ARENA_MAX, 1)


def _set(parameter: int, value: int) -> None:
    chosen = any(name.startswith(("MALLOC_", "GLIBC_TUNABLES")) for name in os.environ)
    if not chosen and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(parameter, value)
