"""Turn calls into events. The driver is asked for all that will be needed, so the rest needs no OpenGL."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from glports.cpu_reference.softgpu.instructions import Kind
from glports.cpu_reference.softgpu.interpreter.state import KIND_SHIFT, WAS_WRITTEN
from glports.cpu_reference.softgpu.pipeline.outcome import Outcome, Statistic
from glports.cpu_reference.softgpu.pipeline.snapshot import Colour, Draw, Level, Store, Texture
from glports.cpu_reference.softgpu.pipeline.trackers import stores_of
from glports.tools.sanitizer.command_run import CommandRun
from glports.tools.sanitizer.explain.recording.events import Clear, CommandEvent, Copy, Event, Growth
from glports.tools.sanitizer.explain.recording.images import Archive, Image, differs, replace_all, texels_in
from glports.tools.sanitizer.explain.recording.state_log import StateCall, StateLog, number_at
from glports.tools.sanitizer.hazards.transfers import cleared, named_framebuffers, scissor_box, transfers_of
from glports.tools.sanitizer.intercept.contexts import Context
from glports.tools.sanitizer.intercept.functions import Family
from glports.tools.sanitizer.intercept.gl import GL, integer
from glports.tools.sanitizer.intercept.hooks import Call
from glports.tools.sanitizer.intercept.places import Place
from glports.tools.sanitizer.snapshot import textures
from glports.tools.sanitizer.snapshot.bindings import sampler_texture
from glports.tools.sanitizer.snapshot.framebuffers import DEPTH, STENCIL, AttachedImage, Attachments
from glports.tools.sanitizer.snapshot.interface import OpaqueUniform
from glports.tools.sanitizer.snapshot.memory import Memory, key_of
from glports.tools.sanitizer.snapshot.readback import BUFFER, TEXTURE, WINDOW, Key, Unreadable, await_shaders
from glports.tools.sanitizer.snapshot.texel_cache import TexelCache

UNITS = 16  # texture units that are searched for a texture that a sampler has missed
FULL_SCREEN_SHARE = 0.9  # a draw that covers this share of the pixels is taken for a full-screen pass
MOST_BACKGROUNDS = 8
MOST_EVENTS = 20_000
BLIT_CORNERS = [f"{end}{axis}{n}" for end in ("src", "dst") for n in "01" for axis in "xy"]


class FrameCapture:
    """The events of the last frames. Its methods are called with the program's errors set aside."""

    def __init__(self, texel_cache: TexelCache) -> None:
        self.texel_cache = texel_cache
        self.archive = Archive()
        self.events: list[Event] = []
        self.frame = 1
        self.state_logs: dict[Context, StateLog] = {}
        self.images: dict[Key, Image] = {}  # as the last event left each
        self.growths: dict[Place, Growth] = {}

    def state_log_of(self, context: Context) -> StateLog:
        return self.state_logs.setdefault(context, StateLog())

    def new_event(self, kind: type[Event], call: Call) -> Any:
        return kind(call.place, self.frame, self.state_log_of(call.context).copy())

    def add(self, event: Event) -> None:
        self.images |= event.after
        self.events.append(event)
        del self.events[:-MOST_EVENTS]

    def next_frame(self) -> None:
        """Begin a new frame, and forget the old events that have been drawn over.

        An event that has not been drawn over is kept, such as one that makes a shadow map once.
        """
        renewed = {key for event in self.events if event.frame == self.frame for key in event.written}
        previous = self.frame - 1
        self.events = [each for each in self.events if each.frame >= previous or each.written - renewed]
        self.frame += 1

    def archive_stores(self, value: Any) -> Any:
        """Copy a snapshot, or a part of one, with each of its stores kept in the archive."""
        return replace_all(value, Store, cache(self.archive.keep))

    def memory(self, context: Context) -> Memory:
        return Memory(context, lambda key, shape: None, self.texel_cache)

    def image_of(self, level: Level) -> Image:
        known, archived = self.images.get(key_of(level.store)), self.archive_stores(level)
        if known and known.archived == archived:
            return known
        return Image(archived, known.backgrounds if known else ())

    def read(self, context: Context, attached: AttachedImage) -> Image:
        """Read an attachment back from the driver, with its samples resolved."""
        return self.image_of(attached._replace(samples=0).level(self.memory(context)))

    def adopt(self, context: Context, attached: AttachedImage) -> None:
        """Keep an attachment that a toolkit may have cleared, in C, where no hook sees it."""
        image = self.read(context, attached)
        texels = image.texels()
        is_untouched = not any(attached.key in each.after for each in self.events)
        if is_untouched and (texels == texels[0, 0]).all():
            image = with_background(image, texels[0, 0])
        self.images[attached.key] = image

    def read_texture(self, context: Context, key: Key) -> Image | None:
        with textures.texture_bound(target := textures.target_of(key.name), key.name):
            plane = textures.describe_level(context, target, key.level)
        return plane and self.image_of(self.memory(context).texture_level(plane))

    def clear(self, call: Call) -> None:
        event: Clear = self.new_event(Clear, call)
        with call.context.errors_hidden(), named_framebuffers(call)[0]:
            targets = list(cleared(call, Attachments(call.context)))
            event.before = {each.key: self.read(call.context, each) for each, _ in targets}
        with call.forward_and_check() as succeeded, named_framebuffers(call)[0]:
            for each, mask in targets if succeeded else ():
                image = self.read(call.context, each)
                texels, (x, y, width, height) = image.texels(), scissor_box() or (0, 0, *each.extent[:2])
                reached = texels[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)]
                if not any(mask[:3]):
                    event.masked.add(each.key)
                elif reached.shape[:2] == each.extent[1::-1]:
                    event.overwrites.add(each.key)
                    image = Image(image.archived, (clear_colour(each.key, reached).copy(),))
                elif reached.size:
                    image = with_background(image, clear_colour(each.key, reached))
                event.after[each.key] = image
        self.add(event)

    def copy(self, call: Call) -> None:
        """Record a blit, or a copy into a texture."""
        event: Copy = self.new_event(Copy, call)
        context, (for_drawing, for_reading) = call.context, named_framebuffers(call)
        with call.forward_and_check() as succeeded, for_drawing, for_reading:
            attached = {}
            if call.family is Family.BLIT:
                event.rectangles = tuple(call[name] for name in BLIT_CORNERS)
                target = Attachments(context)
                attached = {each.key: each for each in (*target.colours().values(), target.at(DEPTH)) if each}
            source = None
            for transfer in transfers_of(call) if succeeded else ():
                key = transfer.use.key
                if key.is_stencil or key.kind == BUFFER:
                    continue
                if transfer.reads:
                    if source := self.images.get(key):
                        event.reads[key] = source
                    continue
                if key in attached:
                    image: Image | None = self.read(context, attached[key])
                else:
                    image = self.read_texture(context, key) if key.kind == TEXTURE else None
                if not image:
                    continue
                for colour in source.backgrounds if source else ():
                    image = with_background(image, colour)
                event.after[key] = image
                if key in self.images:
                    event.before[key] = self.images[key]
                if transfer.part is None:
                    event.overwrites.add(key)
        self.add(event)

    def unsupported_command(self, call: Call) -> None:
        """Record a draw that is not run on the CPU. All that is known is what it leaves."""
        event: CommandEvent = self.new_event(CommandEvent, call)
        event.is_draw = call.family is not Family.DISPATCH
        with call.forward_and_check():
            for each in Attachments(call.context).colours().values():
                event.after[each.key] = image = self.read(call.context, each)
                event.new_pixels[each.key] = image.visible_pixels
        self.add(event)

    def command(self, command_run: CommandRun) -> CommandEvent:
        command, outcome, call = command_run.command, command_run.outcome, command_run.command.call
        event: CommandEvent = self.new_event(CommandEvent, call)
        event.is_draw = call.family is not Family.DISPATCH
        event.programs = command.programs
        event.is_withheld, event.has_stale_input = command_run.is_withheld, bool(command_run.stale_from)
        event.findings = [finding for _, finding in command_run.findings]
        event.fault_masks = [fault.pixels for fault, _ in command_run.findings if fault.pixels is not None]
        uploads = command_run.objects.uploads
        event.uploads = {use.key: uploads[use.key] for use in command.memory.uses if use.key in uploads}
        objects = {Key(use.key.kind, use.key.name) for use in command.memory.uses}
        event.refused_fills = {at for key, at in event.state_log.refused_fills.items() if key in objects}
        snapshot = command.snapshot if outcome else None
        event.archived = self.archive_stores(snapshot)
        written = self.note_bindings(event, snapshot) if snapshot else []
        event.before = {level.store.key: self.image_of(level) for level in written}
        await_shaders(call.context)
        if event.is_draw:
            self.note_draw(event, call, snapshot if isinstance(snapshot, Draw) else None)
        if outcome:
            event.statistics, event.positions = outcome.statistics, outcome.positions
        event.buffers = {use.key for use in command.memory.uses if use.key.kind == BUFFER}
        written_keys = (*map(key_of, command_run.written_stores()), *(use.key for use in command.captures))
        event.buffers_written = {key for key in written_keys if key.kind == BUFFER}
        if outcome and event.buffers_written:
            largest = largest_written(outcome)
            event.growth = self.growths.setdefault(event.place, Growth(largest, largest))
            event.growth.note(event, largest)
        for level in written:
            words = command_run.driver_words.get(level.store)
            if words is None:
                image = self.read_attachment(call.context, level.store.key)
            else:
                image = self.image_of(level._replace(store=Store(words, key=level.store.key)))
            self.note_result(event, level, image)
        self.add(event)
        return event

    def note_bindings(self, event: CommandEvent, snapshot: Any) -> list[Any]:
        """Return the levels that a command may write to, and note in the event those that it reads."""
        written = list(snapshot.framebuffer.levels) if isinstance(snapshot, Draw) else []
        for shader in snapshot.shaders.values():
            for resource, binding in zip(shader.program.resources, shader.bindings, strict=True):
                if not (isinstance(binding, Texture) and binding.levels):
                    continue
                key: Any = next(stores_of(binding)).key
                if resource.written and key.kind != BUFFER:
                    written.append(binding.levels[0])
                elif key in self.images:
                    event.reads[key] = self.image_of(binding.levels[0])
        return written

    def read_attachment(self, context: Context, key: Key) -> Image | None:
        attachments = Attachments(context)
        every = (*attachments.colours().values(), attachments.at(DEPTH), attachments.at(STENCIL))
        return next((self.read(context, each) for each in every if each and each.key == key), None)

    def note_result(self, event: CommandEvent, level: Level, image: Image | None) -> None:
        key: Any = level.store.key
        image = image or event.before[key]
        before, after = texels_in(level), image.texels()
        # A pass over a blank picture may tint it, and it is still blank.
        inputs = [each for each in event.reads.values() if not each.is_depth]
        is_full_screen = event.statistics[Statistic.PASSED] >= FULL_SCREEN_SHARE * before[..., 0].size
        is_pass = inputs and is_full_screen and not image.is_depth
        if is_pass and not any(each.visible_pixels for each in inputs):
            middle = after[len(after) // 2, after.shape[1] // 2]
            if not (image.visible_in(after) & differs(after, middle, 2 * image.tolerance)).any():
                image = with_background(image, middle)
        event.after[key], event.new_pixels[key] = image, image.count_new_pixels(before, after)

    def note_draw(self, event: CommandEvent, call: Call, draw: Draw | None) -> None:
        context = call.context
        event.vertex_array = integer(GL.GL_VERTEX_ARRAY_BINDING)
        event.index_offset = number_at(call.get("indices")) if not call.has("drawcount") else None
        drawn = {each.location for each in draw.framebuffer.colours} if draw else set()
        is_all_drawn = draw and (not draw.rasterising or 0 < len(drawn) == len(draw.framebuffer.locations))
        if not is_all_drawn:
            self.note_left_out(event, context, drawn, is_run=draw is not None)
        if draw:
            self.note_unbound_samplers(event, context, draw)
        if draw and draw.rasterising:
            event.lacks_depth_buffer = not draw.framebuffer.depth and bool(GL.glIsEnabled(GL.GL_DEPTH_TEST))
        if draw and draw.rasterising and not draw.framebuffer.is_window:
            self.note_unlisted(
                event, context, {each for each, _ in draw.framebuffer.locations.values()} - drawn
            )

    def note_unlisted(self, event: CommandEvent, context: Context, locations: set[int]) -> None:
        """Note the attachments that the outputs at these locations would reach, were they draw buffers."""
        for location in (each for each in locations if each > 0):
            attachments = Attachments(context)
            if (
                attached := attachments.at(GL.GL_COLOR_ATTACHMENT0 + location)
            ) and attached.key not in event.after:
                listed_at = event.state_log.latest((StateCall.DRAW_BUFFER, attachments.name))
                event.unlisted[attached.key] = location, listed_at
                if attached.key not in self.images:  # so that an event which reads it says so
                    self.images[attached.key] = self.read(context, attached)

    def note_left_out(self, event: CommandEvent, context: Context, drawn: set[int], is_run: bool) -> None:
        """Read back the colour attachments that the draw's snapshot leaves out."""
        for index, each in Attachments(context).colours().items():
            if index not in drawn:
                event.before[each.key] = event.after[each.key] = image = self.read(context, each)
                event.new_pixels[each.key] = 0 if is_run else image.visible_pixels
                if is_run:
                    event.masked[each.key] = Colour(image.archived, index)

    def note_unbound_samplers(self, event: CommandEvent, context: Context, draw: Draw) -> None:
        for stage, shader in draw.shaders.items():
            opaques = {each.name: each for each in event.programs[stage].interface.textures}
            for resource, binding in zip(shader.program.resources, shader.bindings, strict=True):
                if isinstance(binding, Texture) and binding.misuse and binding.misuse.is_unbound:
                    found = self.candidate_textures(context, opaques[resource.name], binding.unit)
                    event.unbound_samplers[resource.name] = self.archive_stores(tuple(found))

    def candidate_textures(self, context: Context, opaque: OpaqueUniform, unit: int) -> list[Texture]:
        """Find the textures that may be meant by a sampler whose unit has none.

        They are the texture whose name is the unit's number, and the textures on other units.
        """
        memory, found = self.memory(context), []
        try:
            if GL.glIsTexture(unit) and textures.target_of(unit) == opaque.target:
                with textures.texture_bound(opaque.target, unit):
                    found.append(sampler_texture(memory, opaque, -1))
            for other in range(UNITS):
                with textures.unit_active(other):
                    if textures.texture_at(opaque.target):
                        found.append(sampler_texture(memory, opaque, other))
        except Unreadable:
            return []
        return [each for each in found if each.levels]


def largest_written(outcome: Outcome) -> float:
    """Return the size of the largest finite float that a command has written to a buffer."""
    largest = 0.0
    for store, tracker in outcome.trackers.items():
        if tracker.cells is not None and store.key and key_of(store).kind == BUFFER:
            is_float = (tracker.touched & WAS_WRITTEN != 0) & (tracker.touched >> KIND_SHIFT == Kind.FLOAT)
            sizes = np.abs(tracker.words().view(np.float32)[is_float])
            largest = float(sizes.max(initial=largest, where=np.isfinite(sizes)))
    return largest


def clear_colour(key: Key, texels: np.ndarray) -> np.ndarray:
    """Return the colour that a clear has left. The pixels that a window does not own may read as black."""
    brightest = texels[..., :3].sum(axis=2).argmax() if key.kind == WINDOW else 0
    return texels[np.unravel_index(brightest, texels.shape[:2])]


def with_background(image: Image, colour: np.ndarray) -> Image:
    others = [each for each in image.backgrounds if not np.array_equal(each, colour)]
    return replace(image, backgrounds=(*others[-MOST_BACKGROUNDS:], colour.copy()))
