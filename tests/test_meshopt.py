"""What is asked of meshopt data before the library decodes it, and how damage is reported."""

import meshopt
import numpy as np
import pytest

from glports.cpu_reference.gltf.compression import from_meshopt

STREAMS = {
    "ATTRIBUTES": np.random.default_rng(0).normal(size=(300, 3)).astype("f4"),
    "TRIANGLES": np.arange(300, dtype="u4"),
    "INDICES": np.random.default_rng(0).integers(500, size=300).astype("u4"),
}


@pytest.mark.parametrize("mode", STREAMS)
def test_a_stream_is_decoded_and_a_damaged_one_is_refused(mode):
    plain = STREAMS[mode]
    packed = meshopt.encode_gltf_buffer(plain, mode)
    layout = len(plain), plain[0].nbytes, mode, "NONE"
    assert from_meshopt(memoryview(packed), *layout) == plain.tobytes()
    for wrong in (b"", packed[:1], packed[:-1], packed + b"\0" * 300, b"\x07" + packed[1:]):
        with pytest.raises(ValueError, match=r"damaged|past the limit"):
            from_meshopt(memoryview(wrong), *layout)


def test_a_filter_is_undone():
    values = np.array([[1.5, -2.0, 0.25]], "f4")
    packed = meshopt.encode_gltf_buffer(meshopt.encode_filter_exp(values, 16), "ATTRIBUTES")
    assert from_meshopt(memoryview(packed), 1, 12, "ATTRIBUTES", "EXPONENTIAL") == values.tobytes()


def test_a_filter_on_indices_is_refused():
    with pytest.raises(ValueError, match="no mode 'INDICES' with filter 'COLOR'"):
        from_meshopt(memoryview(bytes(9)), 1, 4, "INDICES", "COLOR")
