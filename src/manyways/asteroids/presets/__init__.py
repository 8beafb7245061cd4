"""The Asteroids presets. They use only public names, as a domain of your own would."""
