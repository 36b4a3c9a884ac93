//! The file format of a cache entry, which is a sequence of blocks.
//!
//! A block is the content's length (8 bytes), a CRC-32 of the entry's name and the content (4 bytes),
//! and then the content.

use std::io::{self, Read, Write};

use super::buffer::temporary_buffer;

/// The number of bytes before each block's content.
pub const HEADER_SIZE: usize = 12;

/// Writes an entry. `name` is part of each checksum, so an entry that is renamed does not verify.
///
/// # Errors
///
/// If `file` cannot be written.
pub fn write_blocks(file: &mut impl Write, blocks: &[&[u8]], name: &str) -> io::Result<()> {
    for block in blocks {
        file.write_all(&(block.len() as u64).to_le_bytes())?;
        file.write_all(&checksum(name, block).to_le_bytes())?;
        file.write_all(block)?;
    }
    Ok(())
}

/// Reads the first `N` blocks, or returns `None` if one is damaged. `size` is the length of the whole
/// file, so that a damaged length cannot cause a huge allocation.
pub fn read_blocks<const N: usize>(file: &mut impl Read, size: u64, name: &str) -> Option<[Vec<u8>; N]> {
    let read_one = |_| {
        let mut header = [0; HEADER_SIZE];
        file.read_exact(&mut header).ok()?;
        let length = Some(u64::from_le_bytes(*header.first_chunk()?)).filter(|length| *length <= size)?;
        let mut block = temporary_buffer(usize::try_from(length).ok()?);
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
