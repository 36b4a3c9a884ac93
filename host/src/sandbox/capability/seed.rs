//! `wasi:random/insecure-seed`. Rust's hash maps ask for it, often as a call's only use of WASI, so
//! it is answered without making a WASI context.

use wasmtime::component::{HasSelf, Linker};
use wasmtime_wasi::p2::bindings::random::insecure_seed;

use crate::sandbox::instance::Guest;

impl insecure_seed::Host for Guest {
    fn insecure_seed(&mut self) -> wasmtime::Result<(u64, u64)> {
        Ok(rand::random())
    }
}

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    insecure_seed::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)
}
