"""The `gym` and `mcc-gym` presets."""
