"""How much of the machine this process may use."""

import math
import os
from pathlib import Path


def available_cores() -> int:
    """Cores that this process may run on, less any container quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, cgroup_quota(Path("/sys/fs/cgroup")) or cores)


def cgroup_quota(root: Path) -> int | None:
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroup v2, then v1
        if all((root / name).exists() for name in files):
            quota, period = " ".join((root / name).read_text() for name in files).split()
            return math.ceil(int(quota) / int(period)) if quota.isdigit() else None
    return None
