"""Stands in for the parts of Salt's package that trees commonly import, where Salt is not installed."""

from salt import exceptions, utils

__all__ = ["exceptions", "utils"]
