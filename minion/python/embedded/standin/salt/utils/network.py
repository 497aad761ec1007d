import ipaddress
from typing import Any, Optional

from kminion.functions import of_kminion


def interfaces() -> Any:
    return of_kminion["network.interfaces"]()


def ip_addrs(interface: Optional[str] = None, include_loopback: bool = False) -> Any:
    return of_kminion["network.ip_addrs"](interface=interface, include_loopback=include_loopback)


def ip_addrs6(interface: Optional[str] = None, include_loopback: bool = False) -> Any:
    return of_kminion["network.ip_addrs6"](interface=interface, include_loopback=include_loopback)


def in_subnet(cidr: str, addr: Any = None) -> bool:
    try:
        network = ipaddress.ip_network(cidr)
    except ValueError:
        return False
    if addr is None:
        addr = ip_addrs() + ip_addrs6()
    return any(ipaddress.ip_address(each) in network for each in (addr if isinstance(addr, (list, tuple)) else [addr]))


def _version(text: Any) -> int:
    try:
        return ipaddress.ip_address(text).version
    except ValueError:
        return 0


def is_ip(ip: Any) -> bool:
    return _version(ip) != 0


def is_ipv4(ip: Any) -> bool:
    return _version(ip) == 4


def is_ipv6(ip: Any) -> bool:
    return _version(ip) == 6


def mac2eui64(mac: str, prefix: Optional[str] = None) -> Optional[str]:
    digits = "".join(digit for digit in mac.lower() if digit not in ".:-")
    identifier = int(digits[:6] + "fffe" + digits[6:], 16) ^ (1 << 57)
    if prefix is None:
        return ":".join(f"{identifier >> shift & 0xFFFF:04x}" for shift in (48, 32, 16, 0))
    try:
        network = ipaddress.ip_network(prefix, strict=False)
        return f"{network[identifier]}/{network.prefixlen}"
    except (ValueError, IndexError):
        return None
