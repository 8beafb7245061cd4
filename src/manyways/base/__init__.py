"""What every other room stands on: errors, checks, settings, files and stored state."""
