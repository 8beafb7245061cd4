"""Search and Coevolution, which know no domain."""
