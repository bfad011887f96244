"""Which IP addresses belong to the public internet."""

from ipaddress import IPv4Address, ip_address, ip_network

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# What `is_global` lets through, on some or all versions of Python.
_NOT_PUBLIC = [
    ip_network("168.63.129.16/32"),  # Azure's link to the host machine
    ip_network("192.0.0.0/24"),  # protocol assignments
    ip_network("192.88.99.0/24"),  # 6to4 relays
    ip_network("224.0.0.0/4"),  # multicast
    ip_network("2001::/23"),  # Teredo and other protocol assignments
    ip_network("2002::/16"),  # 6to4
    ip_network("3fff::/20"),  # documentation
]


def is_public(host: str) -> bool:
    """Says whether a host is a plainly written public address. Any other spelling is refused."""
    try:
        address = ip_address(host)
    except ValueError:
        return False
    if "%" in host:  # a zone id picks a local interface
        return False
    if address in _NAT64:  # how an IPv6-only machine reaches IPv4
        address = IPv4Address(address.packed[-4:])
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not any(address in network for network in _NOT_PUBLIC)
