"""Reading ratings and items, and holding them under dense codes."""
