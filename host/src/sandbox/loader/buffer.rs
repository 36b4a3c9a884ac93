//! Allocates the buffers that hold a whole plugin for a moment.

/// An empty buffer for `size` bytes, whose memory returns to the system when it is dropped.
pub(crate) fn temporary_buffer(size: usize) -> Vec<u8> {
    // glibc keeps freed blocks of up to 32 MiB for reuse, in each thread's arena. A larger block gets a
    // mapping of its own, and its unused part takes no memory.
    Vec::with_capacity(if size < 4 << 20 { size } else { size.max(33 << 20) })
}
