"""The predicate alone: nothing here opens a socket."""

from ipaddress import IPv6Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tools.builtin.web.address import is_public

NOT_PUBLIC = """
    127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 168.63.129.16
    192.0.0.192 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
    2130706433 0177.0.0.1 0x7f.0.0.1 127.1 010.8.8.8 localhost
    :: ::1 fe80::1 fec0::1 fd00:ec2::254 ff0e::1 2001:db8::1 2606:4700::1111%eth0 64:ff9b:1::808:808
"""


@pytest.mark.parametrize("host", NOT_PUBLIC.split())
def test_an_address_off_the_public_internet_is_refused(host):
    assert not is_public(host)


@pytest.mark.parametrize("host", ["8.8.8.8", "172.32.0.1", "2606:4700::1111", "64:ff9b::808:808"])
def test_a_public_address_is_allowed(host):
    assert is_public(host)


PRIVATE = ["127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16", "100.64.0.0/10"]


@given(st.one_of(st.ip_addresses(network=network) for network in PRIVATE))
def test_a_private_address_stays_private_inside_ipv6(address):
    six_to_four = IPv6Address(0x2002 << 112 | int(address) << 80 | 1)
    teredo = IPv6Address(0x2001 << 112 | int(address) ^ 0xFFFFFFFF)
    wrapped = [f"{prefix}{address}" for prefix in ("", "::", "::ffff:", "::ffff:0:", "64:ff9b::")]
    assert not any(map(is_public, [*wrapped, str(six_to_four), str(teredo)]))
