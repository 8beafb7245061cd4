"""A batch of episodes on a GPU: small ones are merged, and large ones split."""
