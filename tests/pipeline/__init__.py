"""The pipeline on the CPU, against the driver's own pixels. CI runs these on four drivers."""
