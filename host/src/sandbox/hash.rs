//! The digest that identifies a plugin's bytes.

use std::fmt;

use sha2::{Digest, Sha256};

/// A SHA-256 digest. It prints in hexadecimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Hash(pub [u8; 32]);

impl Hash {
    pub fn of(bytes: &[u8]) -> Hash {
        Hash(Sha256::digest(bytes).into())
    }

    pub fn from_hex(hex: &str) -> Option<Hash> {
        let digits: Vec<u32> = hex.chars().map(|digit| digit.to_digit(16)).collect::<Option<_>>()?;
        let digits: [u32; 64] = digits.try_into().ok()?;
        Some(Hash(std::array::from_fn(|index| (digits[2 * index] * 16 + digits[2 * index + 1]) as u8)))
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

#[cfg(test)]
mod tests {
    use super::Hash;

    #[test]
    fn exactly_64_hexadecimal_digits_in_either_case_are_read() {
        let hex = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";
        assert_eq!(Hash::of(b"").to_string(), hex);
        assert_eq!(Hash::from_hex(&hex.to_uppercase()), Some(Hash::of(b"")));
        for wrong in [&hex[1..], &format!("{hex}0"), &hex.replace('e', "é")] {
            assert_eq!(Hash::from_hex(wrong), None);
        }
    }
}
