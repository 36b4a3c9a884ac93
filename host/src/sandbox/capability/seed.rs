//! `wasi:random/insecure-seed`. Rust's hash maps ask for a seed, and that is often a call's only use
//! of WASI. Answering here saves those calls from building a WASI context.

use wasmtime::component::Linker;
use wasmtime_wasi::p2::bindings::random::insecure_seed;

use super::contract::{Access, Capability, HasAccess, Provides};

#[derive(Default)]
pub struct Seed;

impl Capability for Seed {
    type Settings = ();

    const INTERFACES: &[&str] = &["wasi:random/insecure-seed"];

    fn link<T: Provides<Self>>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
        insecure_seed::add_to_linker::<T, HasAccess<Self>>(linker, T::access_for_any_call)
    }
}

impl insecure_seed::Host for Access<'_, Seed> {
    fn insecure_seed(&mut self) -> wasmtime::Result<(u64, u64)> {
        Ok(rand::random())
    }
}
