"""What a run stores as it goes, in any format, and reading it back."""
