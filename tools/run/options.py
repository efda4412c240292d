"""How a port is to be run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from glports.cpu_reference.camera import Size
from glports.tools.catalog.effects import EffectFile
from glports.tools.system.device import Device


@dataclass(frozen=True)
class RunOptions:
    """The flags of `glports run`, apart from those that choose the scene."""

    variant: str | None = None
    overrides: Mapping[str, Path] = field(default_factory=dict)
    effects: EffectFile | None = None
    steps: int | None = None
    size: Size | None = None
    device: Device = field(default_factory=Device)
    screenshot: Path | None = None
    attachments: Path | None = None
    record: Path | None = None
    transparent: bool = False
    save: Path | None = None
