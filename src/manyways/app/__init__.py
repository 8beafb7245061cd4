"""The command and its Python twin."""
