"""Linear blend skinning, after Nick Toothman's "Skinning Pipeline". The port is ports/skinning.py."""
