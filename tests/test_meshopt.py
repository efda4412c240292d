"""The meshopt decoders, against what meshoptimizer 1.3.0 gives. meshopt/make.mjs recorded that."""

import hashlib
import json
from base64 import b64decode
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from glports.cpu_reference.gltf.compression import from_meshopt

RECORDED = json.loads(Path(__file__).with_name("meshopt").joinpath("streams.json").read_text())
every_stream = pytest.mark.parametrize("stream", RECORDED, ids=lambda stream: stream["name"])


def decode(stream, packed):
    return from_meshopt(memoryview(packed), *(stream[key] for key in ("count", "stride", "mode", "filter")))


@every_stream
def test_a_stream_decodes_as_the_library_decodes_it(stream):
    plain = decode(stream, b64decode(stream["packed"]))
    if stream["filter"] == "NONE":
        assert hashlib.sha256(plain).hexdigest() == stream["sha256"]
    elif stream["filter"] == "EXPONENTIAL":
        assert plain == b64decode(stream["plain"])
    else:  # the library rounds in float32
        kind = ("u" if stream["filter"] == "COLOR" else "i") + str(stream["stride"] // 4)
        wanted = np.frombuffer(b64decode(stream["plain"]), kind).astype(int)
        assert np.abs(np.frombuffer(plain, kind) - wanted).max() <= 1
        assert np.mean(np.frombuffer(plain, kind) == wanted) > 0.95


@every_stream
def test_a_damaged_stream_is_refused_or_gives_the_right_size(stream):
    packed = b64decode(stream["packed"])
    for wrong in (b"", packed[:1], packed[:-1], packed + b"\0" * 300, b"\x07" + packed[1:]):
        with pytest.raises(ValueError, match=r"damaged|past the limit"):
            decode(stream, wrong)
    random = np.random.default_rng(0)
    for _ in range(100):
        changed = np.frombuffer(packed, np.uint8).copy()
        changed[random.integers(1, len(packed), 5)] = random.choice([0, 255, 170])
        with suppress(ValueError):
            assert len(decode(stream, changed.tobytes())) == stream["count"] * stream["stride"]


def test_a_filter_on_indices_is_refused():
    with pytest.raises(ValueError, match="no mode 'INDICES' with filter 'COLOR'"):
        from_meshopt(memoryview(bytes(9)), 1, 4, "INDICES", "COLOR")
