"""Keep a kernel's temporaries from going back to the operating system after every block."""

from functools import cache

import numpy as np

_BYTES = 2**24


@cache
def keep_freed_memory() -> None:
    """Free one large array, which was never touched and so costs nothing.

    glibc keeps up to twice the largest block that it has seen freed (mallopt(3)). Until then, a
    kernel with many temporaries spends most of its time on page faults.
    """
    np.empty(_BYTES, dtype=np.uint8)
