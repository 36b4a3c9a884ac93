//! `wasi:config`, answered from the plugin's `env`.

use wasmtime::StoreContextMut;
use wasmtime::component::{ComponentType, Linker, Lower};

use crate::sandbox::instance::Guest;

/// The proposal has no release yet, and each draft must be named exactly.
const INTERFACES: [&str; 3] =
    ["wasi:config/store@0.2.0-draft", "wasi:config/store@0.2.0-rc.1", "wasi:config/runtime@0.2.0-draft"];

#[derive(ComponentType, Lower)]
#[component(variant)]
#[expect(dead_code, reason = "the type must match the interface, though reading a map cannot fail")]
enum ConfigError {
    #[component(name = "upstream")]
    Upstream(String),
    #[component(name = "io")]
    Io(String),
}

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    for name in INTERFACES {
        let mut interface = linker.instance(name)?;
        interface.func_wrap("get", |store: StoreContextMut<Guest>, (key,): (String,)| {
            Ok((Ok::<_, ConfigError>(store.data().policy.grants.env.get(&key).cloned()),))
        })?;
        interface.func_wrap("get-all", |store: StoreContextMut<Guest>, (): ()| {
            Ok((Ok::<_, ConfigError>(Vec::from_iter(store.data().policy.grants.env.clone())),))
        })?;
    }
    Ok(())
}
