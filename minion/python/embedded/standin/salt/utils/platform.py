import sys


def is_linux() -> bool:
    return sys.platform.startswith("linux")


def is_windows() -> bool:
    return sys.platform.startswith("win")


def is_darwin() -> bool:
    return sys.platform.startswith("darwin")


def is_freebsd() -> bool:
    return sys.platform.startswith("freebsd")


def is_openbsd() -> bool:
    return sys.platform.startswith("openbsd")


def is_netbsd() -> bool:
    return sys.platform.startswith("netbsd")


def is_sunos() -> bool:
    return sys.platform.startswith("sunos")


def is_aix() -> bool:
    return sys.platform.startswith("aix")


def is_proxy() -> bool:
    return False
