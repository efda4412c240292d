"""What the three spring ports share: the stable step, and for cloth and volume, edits and surfaces."""
