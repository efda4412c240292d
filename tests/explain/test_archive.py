"""The archive, which keeps each version of an attachment as its differences from the next."""

import numpy as np

from glports.cpu_reference.softgpu.pipeline.snapshot import Store
from glports.tools.sanitizer.explain.recording.images import LONGEST_CHAIN, Archive


def test_every_version_is_restored_and_few_are_kept_whole():
    archive, count = Archive(), 2 * LONGEST_CHAIN + 9
    versions = [(np.arange(count) < n).astype(np.uint32) for n in range(count)]
    kept = [archive.keep(Store(each, key="picture")) for each in versions]
    assert all(
        np.array_equal(each.restore().words, words) for each, words in zip(kept, versions, strict=True)
    )
    assert sum(not each.later for each in kept) == 3
