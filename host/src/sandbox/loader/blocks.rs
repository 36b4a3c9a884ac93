//! The file format of a cache entry, which is a sequence of blocks.
//!
//! A block is its content and then its [`Label`]. The content comes first because wasmtime maps code
//! only from the start of a file.

use std::io::{self, Read, Seek, SeekFrom, Write};

use super::buffer::temporary_buffer;

pub const LABEL_SIZE: usize = 12;
/// A block that is only checked is read in pieces of this size, which fit in the processor's cache.
const PIECE_SIZE: usize = 128 << 10;

/// The content's length (8 bytes), and a CRC-32 of the entry's name and the content (4 bytes). With the
/// name in it, an entry that is renamed does not verify.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Label {
    pub length: u64,
    checksum: u32,
}

/// Where a block is in its file.
#[derive(Clone, Copy, Default)]
pub(super) struct Block {
    start: u64,
    pub label: Label,
}

/// Writes the entry called `name`.
///
/// # Errors
///
/// If `file` cannot be written.
pub fn write_blocks(file: &mut impl Write, blocks: &[&[u8]], name: &str) -> io::Result<()> {
    for block in blocks {
        file.write_all(block)?;
        file.write_all(&Label::of(block, name).to_bytes())?;
    }
    Ok(())
}

/// Returns `None` unless `file` consists of exactly `N` blocks. Their content is not checked yet.
pub(super) fn find_blocks<const N: usize>(mut file: impl Read + Seek) -> Option<[Block; N]> {
    let (mut blocks, mut end) = ([Block::default(); N], file.seek(SeekFrom::End(0)).ok()?);
    for block in blocks.iter_mut().rev() {
        let (mut label, content_end) = ([0; LABEL_SIZE], end.checked_sub(LABEL_SIZE as u64)?);
        file.seek(SeekFrom::Start(content_end)).and_then(|_| file.read_exact(&mut label)).ok()?;
        let label = Label::from_bytes(label)?;
        end = content_end.checked_sub(label.length)?;
        *block = Block { start: end, label };
    }
    (end == 0).then_some(blocks)
}

/// Reads an entry of `N` blocks, or returns `None` if one is damaged.
pub fn read_blocks<const N: usize>(mut file: impl Read + Seek, name: &str) -> Option<[Vec<u8>; N]> {
    let contents = find_blocks::<N>(&mut file)?.map(|block| block.read(&mut file, name));
    contents.into_iter().collect::<Option<Vec<_>>>()?.try_into().ok()
}

impl Label {
    pub fn of(content: &[u8], name: &str) -> Label {
        let mut checksum = checksum_of(name);
        checksum.update(content);
        Label { length: content.len() as u64, checksum: checksum.finalize() }
    }

    pub fn to_bytes(self) -> Vec<u8> {
        [&self.length.to_le_bytes()[..], &self.checksum.to_le_bytes()].concat()
    }

    pub fn from_bytes(bytes: [u8; LABEL_SIZE]) -> Option<Label> {
        let (length, checksum) = (*bytes.first_chunk()?, *bytes.last_chunk()?);
        Some(Label { length: u64::from_le_bytes(length), checksum: u32::from_le_bytes(checksum) })
    }

    /// Returns `None` if what comes next in `from` does not match this label.
    pub fn read_content(self, from: impl Read, name: &str) -> Option<Vec<u8>> {
        let mut content = temporary_buffer(usize::try_from(self.length).ok()?);
        from.take(self.length).read_to_end(&mut content).ok()?;
        (Label::of(&content, name) == self).then_some(content)
    }
}

impl Block {
    /// Returns `None` if the content is damaged.
    pub fn read(&self, mut file: impl Read + Seek, name: &str) -> Option<Vec<u8>> {
        file.seek(SeekFrom::Start(self.start)).ok()?;
        self.label.read_content(file, name)
    }

    /// Like `read`, but keeps nothing, which is several times faster.
    pub fn check(&self, mut file: impl Read + Seek, name: &str) -> Option<()> {
        let (mut checksum, mut buffer, length) = (checksum_of(name), vec![0; PIECE_SIZE], self.label.length);
        file.seek(SeekFrom::Start(self.start)).ok()?;
        for offset in (0..length).step_by(PIECE_SIZE) {
            let piece = &mut buffer[..(length - offset).min(PIECE_SIZE as u64) as usize];
            file.read_exact(piece).ok()?;
            checksum.update(piece);
        }
        (checksum.finalize() == self.label.checksum).then_some(())
    }
}

fn checksum_of(name: &str) -> crc32fast::Hasher {
    let mut checksum = crc32fast::Hasher::new();
    checksum.update(name.as_bytes());
    checksum
}
