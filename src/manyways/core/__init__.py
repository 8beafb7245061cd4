"""What every other package stands on: compilation, lanes, settings, files and pictures."""
