"""What the five chapters of docs/ take from the code: listings, worked numbers and pictures.

    cog -r docs/*.md                                         # the listings, layouts, numbers and speeds
    python -m glports.tools.chapters.figures docs/figures    # the pictures
    python -m glports.tools.chapters.diagrams docs/diagrams  # the diagrams

tests/test_chapters.py fails when a page has drifted from the code, and plants each page's bugs.
"""
