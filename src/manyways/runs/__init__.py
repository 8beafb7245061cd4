"""The run loop, run folders, checkpoints and studies, which know no domain."""
