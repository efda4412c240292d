"""The chapters' diagrams: they are what the code draws, they can be read on any page, and some move."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import ROOT

from glports.cpu_reference.errors import CannotRun
from glports.tools.chapters import worked
from glports.tools.chapters.diagrams import svg
from glports.tools.chapters.diagrams.__main__ import DIAGRAMS, main
from glports.tools.chapters.diagrams.boids import scan_rounds

FOLDER = ROOT / "docs/diagrams"
MOVING = {"divisor", "pool", "two-buffers", "scan", "energy", "arm", "keyframes"}
TAGS = {"svg", "title", "desc", "style", "g", "path", "rect", "circle", "text", "tspan"}
ANIMATIONS = {"animate", "animateTransform"}


def parsed(name):
    root = ElementTree.parse(FOLDER / f"{name}.svg").getroot()
    for element in root.iter():
        element.tag = element.tag.removeprefix("{http://www.w3.org/2000/svg}")
    return root


def test_the_files_are_those_that_the_command_makes(tmp_path):
    main(tmp_path)
    made, kept = (
        {path.name: path.read_text("utf-8") for path in each.iterdir()} for each in (tmp_path, FOLDER)
    )
    stale = sorted(name for name in made | kept if made.get(name) != kept.get(name))
    assert not stale, "to mend them: python -m glports.tools.chapters.diagrams docs/diagrams"


def test_the_command_takes_names(tmp_path):
    main(tmp_path, "work-groups")
    assert [path.name for path in tmp_path.iterdir()] == ["work-groups.svg"]
    with pytest.raises(CannotRun, match="The nearest is 'strip'"):
        main(tmp_path, "stripe")


@pytest.mark.parametrize("name", DIAGRAMS)
def test_a_diagram_is_small_described_and_needs_nothing_else(name):
    root = parsed(name)
    style = root.findtext("style")
    assert (FOLDER / f"{name}.svg").stat().st_size < 25_000
    assert root.findtext("title") and root.findtext("desc")
    assert {element.tag for element in root.iter()} <= TAGS | ANIMATIONS
    assert "url(" not in style and "prefers-color-scheme:dark" in style
    assert int(root.get("width")) <= 720
    assert min(map(int, re.findall(r"font:(\d+)px", style))) >= 13
    used = {word for element in root.iter() for word in element.get("class", "").split()}
    assert used <= set(re.findall(r"\.([a-z]+)", style))


@pytest.mark.parametrize("name", DIAGRAMS)
def test_those_that_should_move_do_and_start_from_their_still_picture(name):
    pairs = [(parent, child) for parent in parsed(name).iter() for child in parent if child.tag in ANIMATIONS]
    assert any(len(set(child.get("values").split(";"))) > 1 for _, child in pairs) == (name in MOVING)
    for parent, child in pairs:
        first = child.get("values").split(";")[0]
        assert parent.get(child.get("attributeName")) in (first, f"{child.get('type')}({first})")
        assert child.get("repeatCount") == "indefinite"


def contrast(*colours):
    """The ratio that WCAG 2 defines."""
    linear = [np.where(each <= 0.04045, each / 12.92, ((each + 0.055) / 1.055) ** 2.4) for each in colours]
    darker, lighter = sorted(each @ (0.2126, 0.7152, 0.0722) + 0.05 for each in linear)
    return lighter / darker


@pytest.mark.parametrize("palette", [svg.LIGHT, svg.DARK], ids=["light", "dark"])
def test_every_colour_reads_on_the_card_and_on_every_tint(palette):
    colours = {name: np.array([*bytes.fromhex(code[1:])]) / 255 for name, code in palette.items()}
    card = colours.pop("card")
    grounds = [card, *(card + svg.TINT * (colour - card) for colour in colours.values())]
    for name, colour in colours.items():
        assert min(contrast(colour, ground) for ground in grounds) >= 4.5, name


def test_the_scans_rounds_end_in_a_prefix_sum():
    counts = np.array([2, 0, 4, 2, 1, 3, 0, 1])
    rounds = scan_rounds(counts)
    assert [*rounds] == [1, 2, 4]
    assert rounds[4].tolist() == counts.cumsum().tolist()


def test_a_clip_gives_its_angles_and_its_place_among_the_keys():
    angles, places = worked.played({0: 0, 1: 90, 2: 30}, [0.25, 1, 1.5, 3])
    assert angles == pytest.approx([22.5, 90, 60, 30])
    assert places == pytest.approx([0.25, 1, 1.5, 2])
