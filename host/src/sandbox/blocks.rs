//! The bytes of a cache entry.
//!
//! A block is its length (8 bytes), a CRC-32 of the entry's name and the content (4 bytes), and the
//! content. A pack is a run of records: a key's length, a value's length (4 bytes each), the key,
//! the value.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::ops::Range;

/// The bytes before each block's content.
pub(super) const HEADER: usize = 12;

pub(super) fn write_blocks(file: &mut impl Write, blocks: &[&[u8]], name: &str) -> io::Result<()> {
    for block in blocks {
        file.write_all(&(block.len() as u64).to_le_bytes())?;
        file.write_all(&checksum(name, block).to_le_bytes())?;
        file.write_all(block)?;
    }
    Ok(())
}

/// `size` is the length of all of `file`, which no honest block exceeds.
pub(super) fn read_blocks<const N: usize>(
    file: &mut impl Read,
    size: u64,
    name: &str,
) -> Option<[Vec<u8>; N]> {
    let read_one = |_| {
        let mut header = [0; HEADER];
        file.read_exact(&mut header).ok()?;
        let length = Some(u64::from_le_bytes(*header.first_chunk()?)).filter(|length| *length <= size)?;
        let mut block = Vec::with_capacity(usize::try_from(length).ok()?);
        file.take(length).read_to_end(&mut block).ok()?;
        (block.len() as u64 == length && checksum(name, &block) == u32::from_le_bytes(*header.last_chunk()?))
            .then_some(block)
    };
    (0..N).map(read_one).collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn checksum(name: &str, block: &[u8]) -> u32 {
    let mut crc = crc32fast::Hasher::new();
    crc.update(name.as_bytes());
    crc.update(block);
    crc.finalize()
}

/// Says whether the record was small enough to add.
pub(super) fn add_record(pack: &mut Vec<u8>, key: &[u8], value: &[u8]) -> bool {
    let (Ok(key_length), Ok(value_length)) = (u32::try_from(key.len()), u32::try_from(value.len())) else {
        return false;
    };
    for part in [&key_length.to_le_bytes(), &value_length.to_le_bytes(), key, value] {
        pack.extend_from_slice(part);
    }
    true
}

/// Where each key's value lies, up to the first record that is cut short.
pub(super) fn index_records(pack: &[u8]) -> HashMap<Vec<u8>, Range<usize>> {
    let length_at = |at: usize| Some(u32::from_le_bytes(*pack.get(at..)?.first_chunk()?) as usize);
    let (mut index, mut at) = (HashMap::new(), 0);
    while let Some((key_length, value_length)) = length_at(at).zip(length_at(at + 4)) {
        let value = at + 8 + key_length..at + 8 + key_length + value_length;
        if value.end > pack.len() {
            break;
        }
        index.insert(pack[at + 8..value.start].to_vec(), value.clone());
        at = value.end;
    }
    index
}
