"""Running a compiled simulator on many networks side by side."""
