"""Libraries that older releases of Salt carried."""
