"""The skinning is that of skinning_compute. The rest of the port is display, which `--cpu` leaves out."""

from glports.cpu_reference.skinning_compute.simulator import Simulator

__all__ = ["Simulator"]
