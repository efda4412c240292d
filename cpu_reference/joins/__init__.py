"""What herd, cape and sparks share: a model brought to one size, its surface, and its poses."""
