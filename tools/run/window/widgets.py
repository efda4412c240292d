"""The panel's widgets. Each returns the value that the user has asked for in this frame, or None."""

from collections.abc import Sequence
from typing import Any

from slimgui import imgui

from glports.cpu_reference.files.names import printable
from glports.tools.run.window.rows import Row, parts_of, text_of

# The least widths, in window units, which keep the rows in line with each other.
MENU_LABEL, NUMBER_BOX, VECTOR_BOX, END = 50, 72, 126, 42
LONGEST_MENU_LABEL, WIDEST_BOX = 130, 185
PICKERS: dict[int, Any] = {3: imgui.color_edit3, 4: imgui.color_edit4}
# A swatch that opens the picker, which has the numbers.
PICKER_LOOK = imgui.ColorEditFlags.NO_INPUTS | imgui.ColorEditFlags.ALPHA_BAR | imgui.ColorEditFlags.FLOAT
PICKER_LOOK |= imgui.ColorEditFlags.ALPHA_PREVIEW_HALF  # or a clear colour would not show
SLIDER_LOOK = imgui.SliderFlags.NO_INPUT | imgui.SliderFlags.NO_ROUND_TO_FORMAT


def widget(row: Row, value: Any) -> Any:
    imgui.push_id(row.name)
    imgui.begin_group()
    if row.has_slider:
        typed, slid = box(row.label, value), sliders(row, value)
        asked = slid if typed is None else typed
    elif row.about.names:
        asked = menu(row.label, value, row.about.names)
    else:
        asked = swatch_or_tick(row, value)
    imgui.end_group()
    if not imgui.is_any_item_active() and imgui.is_item_hovered(imgui.HoveredFlags.FOR_TOOLTIP):
        imgui.set_tooltip(row.tooltip(value))
    imgui.pop_id()
    imgui.spacing()
    return asked


def label_beside(label: str, width: float) -> None:
    """The label, and room at the right edge for the next item. A long label wraps, and is never cut off."""
    start = imgui.get_cursor_pos_x() + imgui.get_content_region_avail()[0] - width
    imgui.align_text_to_frame_padding()
    imgui.push_text_wrap_pos(start - imgui.get_style().item_spacing[0])
    imgui.text(label)
    imgui.pop_text_wrap_pos()
    imgui.same_line()
    imgui.set_cursor_pos_x(start)
    imgui.set_next_item_width(width)


def menu(label: str, current: int, names: Sequence[str]) -> int | None:
    taken = min(max(imgui.calc_text_size(label)[0], MENU_LABEL), LONGEST_MENU_LABEL)
    label_beside(label, imgui.get_content_region_avail()[0] - taken - 2 * imgui.get_style().item_spacing[0])
    changed, picked = imgui.combo(f"##{label}", current, [*map(printable, names)])
    return picked if changed else None


def swatch_or_tick(row: Row, value: Any) -> Any:
    if row.is_colour:
        changed, asked = PICKERS[len(value)]("##swatch", value, PICKER_LOOK)
    else:
        changed, asked = imgui.checkbox("##tick", value)
    imgui.same_line()
    imgui.text_wrapped(row.label)  # ImGui's own label would not wrap
    if not row.is_colour and imgui.is_item_clicked():
        return not value
    return asked if changed else None


def box(label: str, value: Any) -> str | None:
    """The text counts only once it is finished, since the first digits of a number may be refused."""
    shown = text_of(value)
    needed = imgui.calc_text_size(shown)[0] + 2 * imgui.get_style().frame_padding[0]
    label_beside(label, min(max(needed, VECTOR_BOX if isinstance(value, tuple) else NUMBER_BOX), WIDEST_BOX))
    _, text = imgui.input_text("##box", shown, imgui.InputTextFlags.AUTO_SELECT_ALL)
    return text if imgui.is_item_deactivated_after_edit() and text != shown else None


def sliders(row: Row, value: Any) -> Any:
    """One for each part of the value, between the numbers of their ends."""
    low, high = (f"{end:g}" for end in row.ends)
    left, right = (max(END, imgui.calc_text_size(end)[0]) for end in (low, high))
    parts = list(parts_of(value))
    gap = imgui.get_style().item_spacing[0]
    width = (imgui.get_content_region_avail()[0] - left - right - gap) / len(parts) - gap
    imgui.push_style_var(imgui.StyleVar.FRAME_PADDING, (0.0, 0.0))
    imgui.set_cursor_pos_x(imgui.get_cursor_pos_x() + left - imgui.calc_text_size(low)[0])
    imgui.text_disabled(low)
    for index, part in enumerate(parts):
        imgui.same_line()
        imgui.set_next_item_width(width)
        parts[index] = slider(f"##{index}", row, part)
    imgui.same_line()
    imgui.text_disabled(high)
    imgui.pop_style_var()
    if tuple(parts) == parts_of(value):
        return None
    return tuple(parts) if isinstance(value, tuple) else parts[0]


def slider(name: str, row: Row, value: float) -> float:
    """The value as it was, unless it is dragged: ImGui hands back only a float32 of it."""
    low, high = row.ends
    look = SLIDER_LOOK | (imgui.SliderFlags.LOGARITHMIC if row.is_logarithmic else imgui.SliderFlags.NONE)
    # The box has the number, so the slider's own is hidden. A logarithmic one needs the format's precision.
    imgui.push_style_color(imgui.Col.TEXT, 0)
    changed, place = imgui.slider_float(name, value, low, high, "%.9f", look)
    imgui.pop_style_color()
    if not changed:
        return value
    return round(place) if isinstance(row.start, int) else row.rounded(place)
