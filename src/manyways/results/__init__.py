"""What a run hands out. Each part is a function of a domain and an opened run."""
