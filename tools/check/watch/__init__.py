"""Watch a program's GL calls for the faults that a lenient driver forgives. Start with watcher.py."""
