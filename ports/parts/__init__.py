"""Parts of ports that would crowd their scripts: later variants, and passes that two ports share."""
