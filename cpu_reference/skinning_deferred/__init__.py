"""The skinned mesh, smoothed and lit through a G-buffer. The port is ports/skinning_deferred.py."""
