//! The file format of a cache entry, which is a sequence of blocks.
//!
//! A block is its content, the content's length (8 bytes), and a CRC-32 of the entry's name and the
//! content (4 bytes). The content comes first because wasmtime maps code only from the start of a file.

use std::io::{self, Read, Seek, SeekFrom, Write};

use super::buffer::temporary_buffer;

/// The number of bytes after each block's content.
pub const TRAILER_SIZE: usize = 12;
/// A block that is only checked is read in pieces of this size, which fit in the processor's cache.
const PIECE_SIZE: usize = 128 << 10;

/// Where a block's content is in its file.
#[derive(Clone, Copy, Default)]
pub(super) struct Block {
    start: u64,
    pub length: u64,
    checksum: u32,
}

/// Writes an entry. `name` is part of each checksum, so an entry that is renamed does not verify.
///
/// # Errors
///
/// If `file` cannot be written.
pub fn write_blocks(file: &mut impl Write, blocks: &[&[u8]], name: &str) -> io::Result<()> {
    for block in blocks {
        let mut checksum = checksum_of(name);
        checksum.update(block);
        file.write_all(block)?;
        file.write_all(&(block.len() as u64).to_le_bytes())?;
        file.write_all(&checksum.finalize().to_le_bytes())?;
    }
    Ok(())
}

/// Returns `None` unless `file` consists of exactly `N` blocks. Their content is not checked yet.
pub(super) fn find_blocks<const N: usize>(mut file: impl Read + Seek) -> Option<[Block; N]> {
    let (mut blocks, mut end) = ([Block::default(); N], file.seek(SeekFrom::End(0)).ok()?);
    for block in blocks.iter_mut().rev() {
        let (mut trailer, content_end) = ([0; TRAILER_SIZE], end.checked_sub(TRAILER_SIZE as u64)?);
        file.seek(SeekFrom::Start(content_end)).and_then(|_| file.read_exact(&mut trailer)).ok()?;
        let length = u64::from_le_bytes(*trailer.first_chunk()?);
        end = content_end.checked_sub(length)?;
        *block = Block { start: end, length, checksum: u32::from_le_bytes(*trailer.last_chunk()?) };
    }
    (end == 0).then_some(blocks)
}

/// Reads an entry of `N` blocks, or returns `None` if one is damaged.
pub fn read_blocks<const N: usize>(mut file: impl Read + Seek, name: &str) -> Option<[Vec<u8>; N]> {
    let contents = find_blocks::<N>(&mut file)?.map(|block| block.read(&mut file, name));
    contents.into_iter().collect::<Option<Vec<_>>>()?.try_into().ok()
}

impl Block {
    /// Returns `None` if the content is damaged.
    pub fn read(&self, mut file: impl Read + Seek, name: &str) -> Option<Vec<u8>> {
        let mut content = temporary_buffer(usize::try_from(self.length).ok()?);
        file.seek(SeekFrom::Start(self.start)).ok()?;
        file.take(self.length).read_to_end(&mut content).ok()?;
        let mut checksum = checksum_of(name);
        checksum.update(&content);
        (content.len() as u64 == self.length && checksum.finalize() == self.checksum).then_some(content)
    }

    /// Like `read`, but keeps nothing, which is several times faster.
    pub fn check(&self, mut file: impl Read + Seek, name: &str) -> Option<()> {
        let (mut checksum, mut buffer) = (checksum_of(name), vec![0; PIECE_SIZE]);
        file.seek(SeekFrom::Start(self.start)).ok()?;
        for offset in (0..self.length).step_by(PIECE_SIZE) {
            let piece = &mut buffer[..(self.length - offset).min(PIECE_SIZE as u64) as usize];
            file.read_exact(piece).ok()?;
            checksum.update(piece);
        }
        (checksum.finalize() == self.checksum).then_some(())
    }
}

fn checksum_of(name: &str) -> crc32fast::Hasher {
    let mut checksum = crc32fast::Hasher::new();
    checksum.update(name.as_bytes());
    checksum
}
