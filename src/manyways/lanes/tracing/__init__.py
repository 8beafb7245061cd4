"""Plain Python on lanes: recorded and compiled, or computed at once for a debugger."""
