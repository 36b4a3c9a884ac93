//! The `remaining` import: the time and the fuel that a call has left.

use wasmtime::StoreContextMut;
use wasmtime::component::Linker;

use super::contract::{Access, Capability, Provides};

#[derive(Default)]
pub struct Remaining;

impl Capability for Remaining {
    type Settings = ();

    const INTERFACES: &[&str] = &["toolcrib:plugin/remaining"];

    // Linked by hand, because generated bindings cannot reach the store's fuel.
    fn link<T: Provides<Self>>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
        let mut remaining = linker.instance("toolcrib:plugin/remaining@0.1.0")?;
        remaining.func_wrap("time-ms", |mut store: StoreContextMut<T>, (): ()| {
            let Access { plugin, share, .. } = store.data_mut().access();
            let left = share.account.time_left(plugin.limits.timeout, share.started);
            Ok((u64::try_from(left.as_millis()).unwrap_or(u64::MAX),))
        })?;
        remaining.func_wrap("fuel", |mut store: StoreContextMut<T>, (): ()| {
            // The answer is true only of a call, which this tells the host.
            store.data_mut().access();
            Ok((store.get_fuel()?,))
        })
    }
}
