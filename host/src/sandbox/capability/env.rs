//! The variables that the operator set for a plugin. A guest reads them as environment variables,
//! or through `wasi:config`.

use std::collections::BTreeMap;
use std::fmt;

use wasmtime::StoreContextMut;
use wasmtime::component::{ComponentType, Linker, Lower};
use wasmtime_wasi::WasiCtxBuilder;

use super::contract::{Capability, Provides};

/// `wasi:config` has no release yet, and the linker matches a draft only by its exact name.
const CONFIG_INTERFACES: [&str; 3] =
    ["wasi:config/store@0.2.0-draft", "wasi:config/store@0.2.0-rc.1", "wasi:config/runtime@0.2.0-draft"];

#[derive(Default)]
pub struct Env;

#[derive(Clone, Default, PartialEq)]
pub struct Settings {
    pub variables: BTreeMap<String, String>,
}

impl Capability for Env {
    type Settings = Settings;

    const INTERFACES: &[&str] = &["wasi:config/"];

    fn link<T: Provides<Self>>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
        for name in CONFIG_INTERFACES {
            let mut interface = linker.instance(name)?;
            interface.func_wrap("get", |mut store: StoreContextMut<T>, (key,): (String,)| {
                let value = store.data_mut().access().settings.variables.get(&key).cloned();
                Ok((Ok::<_, ConfigError>(value),))
            })?;
            interface.func_wrap("get-all", |mut store: StoreContextMut<T>, (): ()| {
                let all = Vec::from_iter(store.data_mut().access().settings.variables.clone());
                Ok((Ok::<_, ConfigError>(all),))
            })?;
        }
        Ok(())
    }

    fn configure_wasi(&mut self, settings: &Settings, wasi: &mut WasiCtxBuilder) {
        for (name, value) in &settings.variables {
            wasi.env(name, value);
        }
    }
}

// Prints only the names, because a value may be as private as a secret.
impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.variables.keys().fmt(f)
    }
}

#[derive(ComponentType, Lower)]
#[component(variant)]
#[expect(dead_code, reason = "the type must match the interface, though reading a map cannot fail")]
enum ConfigError {
    #[component(name = "upstream")]
    Upstream(String),
    #[component(name = "io")]
    Io(String),
}
