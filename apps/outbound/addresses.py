"""The addresses that fleetweb never calls, because they hand out the machine's credentials."""

import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

REFUSAL = "Link-local and cloud metadata addresses are refused."

NETWORKS = [
    ip_network(each)
    for each in (
        "169.254.0.0/16",
        "fe80::/10",
        "168.63.129.16",  # Azure's host agent
        "fd00:ec2::/32",  # AWS
        "fd20:ce::254",  # Google Cloud
        "100.100.100.200",  # Alibaba Cloud
        "192.0.0.192",  # Oracle Cloud
    )
]
NAMES = {"metadata.google.internal", "metadata.goog"}
# IPv6 ranges whose last four bytes are an IPv4 address: mapped, compatible and NAT64.
CARRIERS = [ip_network(each) for each in ("::ffff:0:0/96", "::/96", "64:ff9b::/32")]


def is_forbidden(host: str) -> bool:
    """Judges the text alone, without a DNS look-up."""
    host = host.strip("[]").partition("%")[0].rstrip(".").lower()
    if (address := _parse(host)) is None:
        return host in NAMES
    if isinstance(address, IPv6Address):
        carries = any(address in each for each in CARRIERS)
        address = IPv4Address(address.packed[-4:]) if carries else address.sixtofour or address
    return any(address in network for network in NETWORKS)


def resolves_to_forbidden(host: str) -> bool:
    with suppress(OSError, UnicodeError):
        return is_forbidden(host) or any(
            is_forbidden(str(found[4][0])) for found in socket.getaddrinfo(host, None)
        )
    return False


def _parse(host: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        return ip_address(host)
    with suppress(OSError, ValueError):  # Decimal, octal and hexadecimal spellings.
        return IPv4Address(socket.inet_aton(host))
    return None
