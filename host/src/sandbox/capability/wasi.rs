//! Standard WASI 0.2, as wasmtime implements it: clocks, random numbers and streams. Sockets are
//! linked, but every attempt to use one is denied.

use wasmtime::component::Linker;
use wasmtime_wasi::WasiCtxBuilder;

use super::contract::{Capability, Provides};

/// The maximum number of random bytes in one request. The host generates them without yielding.
pub const MAX_RANDOM_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Wasi;

impl Capability for Wasi {
    type Settings = ();

    const INTERFACES: &[&str] =
        &["wasi:cli/", "wasi:clocks/", "wasi:filesystem/", "wasi:io/", "wasi:random/", "wasi:sockets/"];

    fn link<T: Provides<Self>>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
        wasmtime_wasi::p2::add_to_linker_async(linker)
    }

    fn configure_wasi(&mut self, (): &(), wasi: &mut WasiCtxBuilder) {
        wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        wasi.max_random_size(MAX_RANDOM_BYTES as u64);
    }
}
