"""The release of Salt whose behaviour kmaster follows."""

__version__ = "3007.8"
__version_info__ = (3007, 8)
