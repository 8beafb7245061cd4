"""A batch of episodes on a GPU: its networks' programs, and how it is split or merged."""
