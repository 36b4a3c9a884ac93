//! Tells public IP addresses from private ones.

use std::net::{IpAddr, Ipv4Addr};

/// Whether an address is on the public internet. The standard library's `is_global` is not stable.
pub(super) fn is_public(address: IpAddr) -> bool {
    let is_public_v4 =
        |high: u16, low: u16| is_public(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into());
    match address.to_canonical() {
        IpAddr::V4(address) => {
            // "This network", multicast and reserved; carrier-grade NAT; protocol assignments; benchmarking.
            let is_special = matches!(
                address.octets(),
                [0 | 224.., ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]
            );
            !(is_special || address.is_private() || address.is_loopback() || address.is_link_local())
        }
        IpAddr::V6(address) => match address.segments() {
            // NAT64 and 6to4 addresses contain an IPv4 address.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => is_public_v4(high, low),
            // Teredo tunnels can lead anywhere.
            [0x2001, 0, ..] => false,
            // Global unicast is 2000::/3.
            [first, ..] => first & 0xe000 == 0x2000,
        },
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_neighbours_of_private_ranges_are_public() {
        let is_public = |address: &str| super::is_public(address.parse().unwrap());
        for (private, public) in [
            ("100.127.255.255", "100.128.0.0"),
            ("172.31.255.255", "172.32.0.0"),
            ("198.19.255.255", "198.20.0.0"),
            ("224.0.0.0", "223.255.255.255"),
            ("64:ff9b::a00:1", "64:ff9b::b00:1"),
            ("2001:0::1", "2001:1::1"),
        ] {
            assert!(!is_public(private) && is_public(public), "{private}, {public}");
        }
    }
}
