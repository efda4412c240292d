"""An image filter in moderngl: a Gaussian blur, in two passes."""

from pathlib import Path

import moderngl
import numpy as np

from glports.tools.api import sanitize


def on_the_gpu(context, image):
    """Returns the texture that holds the result."""
    height, width = image.shape
    shader = context.compute_shader(Path(__file__).with_name("blur.glsl").read_text())
    source, target = (context.texture((width, height), 1, image, dtype="f4") for _ in range(2))
    for along in ((1, 0), (0, 1)):
        source.bind_to_image(0, read=True, write=False)
        target.bind_to_image(1, read=False, write=True)
        shader["along"] = along
        shader.run((width + 7) // 8, (height + 7) // 8)
        context.memory_barrier()
        source, target = target, source
    return source


def in_numpy(image):
    weights = np.array([0.06, 0.24, 0.4, 0.24, 0.06])
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 2, mode="edge"), (5, 5))
    return windows @ weights @ weights


def test_blur(gl_context):
    moderngl.init_context()  # from the context that is current
    image = np.random.default_rng(0).random((45, 70), np.float32)
    with sanitize() as run:
        run.assert_texture_matches(on_the_gpu(moderngl.get_context(), image), in_numpy(image))
    assert not run.findings
