"""Run about with the arrow keys, and get all the lanterns burning at once. Escape quits."""

import argparse
import math
import re
from pathlib import Path

import glfw
import numpy as np
from OpenGL import GL
from PIL import Image
from pyglm import glm

from glports import CannotRun, Character, Flock, Light, Particles, effects
from glports.tools.api import load_program

HERE = Path(__file__).parent
HEIGHT, SPEED, CLEARING, REACH, BURN_TIME = 1.8, 4.5, 11.0, 0.9, 12.0  # in metres and seconds
LANTERNS = [glm.vec3(x, 0, z) for x, z in ((0, -4), (-8, 0), (-2, 8), (8, 3), (4, -9), (-5, -8))]
UP, SUN, MAP_SIZE = glm.vec3(0, 1, 0), glm.normalize(glm.vec3(-0.8, 0.3, -0.5)), [2048, 2048]
DUSK = Light(SUN, sun=(12.0, 5.7, 2.2), sky=(0.26, 0.27, 0.46))
SUN_VIEW, SUN_PROJECTION = glm.lookAt(SUN, glm.vec3(), UP), glm.ortho(-28, 28, -12, 16, -45, 45)
# The right half of a bird, and then the left. Its triangles are two wings, and a body that fans into a tail.
WING = [(0, 0, 0.15), (0, 0, -0.1), (0.3, 0.25, 0.1), (0.8, 0.2, -0.1), (0.1, 0.08, -0.4), (0, -0.05, 0.35)]
BIRD = WING + [(-x, y, z) for x, y, z in WING], [(0, 1, 2), (1, 3, 2), (0, 8, 1), (1, 8, 9), (5, 4, 10)]


def open_window() -> object:
    glfw.ERROR_REPORTING = "ignore"  # if a version is refused, the next is tried
    for major, minor in [(4, 5), (3, 3)] if glfw.init() else []:
        glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, major)
        glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, minor)
        glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
        glfw.window_hint(glfw.OPENGL_FORWARD_COMPAT, True)  # or a Mac gives no core context
        glfw.window_hint(glfw.SAMPLES, 4)
        if window := glfw.create_window(960, 540, "Lanterns", None, None):
            glfw.make_context_current(window)
            glfw.swap_interval(1)
            glfw.set_input_mode(window, glfw.STICKY_KEYS, True)  # or a tap between two frames is lost
            return window
    raise CannotRun("cannot open a window: the game needs a display with OpenGL 3.3")


def shadow_framebuffer() -> int:
    """It has a depth and no colour, so a part casts into it. Its texture stays bound, for level.frag."""
    GL.glBindTexture(GL.GL_TEXTURE_2D, texture := GL.glGenTextures(1))
    depth = GL.GL_DEPTH_COMPONENT
    GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, depth, *MAP_SIZE, 0, depth, GL.GL_FLOAT, None)
    GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)
    GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_COMPARE_MODE, GL.GL_COMPARE_REF_TO_TEXTURE)
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, framebuffer := GL.glGenFramebuffers(1))
    GL.glFramebufferTexture(GL.GL_FRAMEBUFFER, GL.GL_DEPTH_ATTACHMENT, texture, 0)
    GL.glDrawBuffer(GL.GL_NONE)
    GL.glReadBuffer(GL.GL_NONE)
    return framebuffer


def draw_level(program: int, target: int, size: list[int], camera: glm.mat4, **vectors: object) -> None:
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, target)
    GL.glFlush()  # Intel Macs may crash on a change of framebuffer that no flush follows
    GL.glViewport(0, 0, *size)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
    GL.glUseProgram(program)
    for name, matrix in ("camera", camera), ("to_sun", SUN_PROJECTION * SUN_VIEW):
        GL.glUniformMatrix4fv(GL.glGetUniformLocation(program, name), 1, False, glm.value_ptr(matrix))
    for name, value in vectors.items():
        GL.glUniform3fv(GL.glGetUniformLocation(program, name), np.size(value) // 3, np.float32(value))
    GL.glDrawArraysInstanced(GL.GL_TRIANGLES, 0, 252, 260)  # level.vert makes 260 things of 252 vertices


def likely(names: list[str], *patterns: str) -> str | None:
    """The shortest name that fits the earliest pattern."""
    fitting = (name for each in patterns for name in sorted(names, key=len) if re.search(each, name, re.I))
    return next(fitting, None)


def play(model: Path, frames: int | None, screenshot: Path | None) -> None:
    window = open_window()
    shadow_map = shadow_framebuffer()
    casting, shading = (load_program(HERE / "level.vert", HERE / f) for f in ("shadow.frag", "level.frag"))
    GL.glBindVertexArray(GL.glGenVertexArrays(1))  # a draw needs one, though the level has no attributes
    GL.glEnable(GL.GL_DEPTH_TEST)

    hero = Character(model)
    idle, run = likely(hero.clips, "idle", "stand|survey"), likely(hero.clips, "run", "walk", "")
    hand = likely(hero.joints, "torch|wand", "palm.?r$", "hand.?r$|right.?hand", "hand", "head|neck", "")
    hero.play(idle)
    points = hero.read()["position"]  # in the file's own units, so scale it and stand it on the ground
    feet = glm.vec3(np.median(points[:, 0]), points[:, 1].min(), np.median(points[:, 2]))
    scale = HEIGHT / max(*np.ptp(points, axis=0) / (2, 1, 2), 1e-9)  # or less, if it is long and low
    fit = glm.scale(glm.vec3(scale)) * glm.translate(-feet)
    roost = np.random.default_rng(0).uniform((-11, 4.3, -13), (9, 6, -5), (110, 3))
    birds = Flock(roost, np.tile((1.4, 0, -2), (len(roost), 1)), mesh=BIRD, scale=0.55, max_speed=4.5)
    birds.set(view_radius=2.5, separation_radius=1.6, separation=0.8, cohesion=0.3, fear=20, fear_radius=7)
    fire = effects.Colours((2, 0.7, 0.1, 1), (2, 1.4, 0.5, 1), (1, 0.1, 0, 0), (1, 0.4, 0.1, 0.5))
    updaters = [effects.Ageing(), effects.Euler((0, -1, 0)), effects.ColourByAge(), effects.Size(0.05, 0.02)]
    sparks = Particles(effects.Effect([effects.Emitter(0, [])], updaters), capacity=10_000)
    position, heading, fuel, frame, then = glm.vec3(), 0.0, np.zeros(len(LANTERNS)), 0, glfw.get_time()

    while not (glfw.window_should_close(window) or glfw.get_key(window, glfw.KEY_ESCAPE)):
        seconds, then = 1 / 60 if frames else min(glfw.get_time() - then, 0.1), glfw.get_time()
        right, left, down, up = (glfw.get_key(window, key) for key in range(glfw.KEY_RIGHT, glfw.KEY_UP + 1))
        # With --frames it plays itself, and makes for the dimmest lantern.
        way = LANTERNS[fuel.argmin()] - position if frames else glm.vec3(right - left, 0, down - up)
        if moving := glm.length(way) > 0:
            position += SPEED * seconds * glm.normalize(way)
            position *= CLEARING / max(glm.length(position), CLEARING)
            heading += math.remainder(math.atan2(way.x, way.z) - heading, math.tau) * min(12 * seconds, 1)
        fuel = np.maximum(fuel - seconds / BURN_TIME, 0)
        near = np.argmin([glm.distance(position, each) for each in LANTERNS])
        if glm.length(away := position - LANTERNS[near]) < REACH:
            position = LANTERNS[near] + REACH * glm.normalize(away)  # a lantern is solid
            sparks.burst(1500 if fuel[near] < 0.9 else 0)
            fuel[near] = 1

        hero.play(clip := run if moving else idle, fade=0.2)
        hero.step(seconds)
        place = glm.translate(position) * glm.rotate(heading, UP) * fit
        torch = place * glm.vec3(hero.joint(hand)[:3, 3])
        # New emitters in each frame leave a trail in the world. A burst comes from the first.
        shower = [effects.BoxPosition(tuple(LANTERNS[near] + 1.2 * UP)), effects.SphereVelocity(1, 3), fire]
        trail = [effects.BoxPosition(tuple(torch), (0.04, 0.04, 0.04)), effects.SphereVelocity(0, 0.8), fire]
        sparks.effect = effects.Effect([effects.Emitter(0, shower), effects.Emitter(1200, trail)], updaters)
        sparks.step(seconds)
        birds.set(centre=position / 2 + glm.vec3(0, 5.5, -10), predator=position + UP)  # near, but shy
        birds.step(seconds)
        glfw.set_window_title(window, f"Lanterns: {np.count_nonzero(fuel)} of {len(fuel)} | {clip or 'Rest'}")

        size = width, height = [max(side, 1) for side in glfw.get_framebuffer_size(window)]  # 0 if minimised
        eye = position + glm.vec3(0, 2.2, 6)
        lanterns = np.array(LANTERNS) + np.outer(fuel, UP)  # the shaders find the fuel in y
        view = glm.lookAt(eye, position + 1.7 * UP, UP)
        projection = glm.perspective(0.85, width / height, 0.3, 900)
        draw_level(casting, shadow_map, MAP_SIZE, SUN_PROJECTION * SUN_VIEW, lanterns=lanterns)
        hero.draw(SUN_VIEW, SUN_PROJECTION, model=place)
        draw_level(shading, 0, size, projection * view, eye=eye, sun=SUN, torch=torch, lanterns=lanterns)
        hero.draw(view, projection, model=place, light=DUSK)
        birds.draw(view, projection)
        sparks.draw(view, projection)  # last, since they add their light to what is behind them
        if frames and (frame := frame + 1) >= frames:
            if screenshot:
                pixels = GL.glReadPixels(0, 0, width, height, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE)
                Image.frombytes("RGB", size, pixels, "raw", "RGBX", 0, -1).save(screenshot, quality=92)
            return
        glfw.swap_buffers(window)
        glfw.poll_events()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default=HERE / "assets/robot.glb", help="any glTF file")
    parser.add_argument("--frames", type=int, help="play by itself, for this many frames of 1/60 s")
    parser.add_argument("--screenshot", help="save the last of those frames")
    try:
        play(**vars(parser.parse_args()))
    except (CannotRun, OSError, ValueError) as error:  # the last two come from saving the screenshot
        parser.exit(2, f"{error}\n")
    finally:
        glfw.terminate()
