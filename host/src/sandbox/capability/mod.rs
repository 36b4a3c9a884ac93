//! What a guest may import. Each capability owns its settings, its linking and its state for one
//! call: `contract` defines the trait, and `env` is a short example.
//!
//! Every capability is always linked, so that ordinary guests load. What the operator did not grant
//! fails when the guest uses it.

pub(super) mod bindings;
pub(super) mod contract;

pub(super) mod context;
mod env;
pub(super) mod files;
pub(super) mod http;
mod outstanding;
mod remaining;
mod seed;
pub(super) mod state;
mod stdio;
mod tools;
pub(super) mod wasi;

use wasmtime::component::Linker;
use wasmtime_wasi::WasiCtxBuilder;

use crate::tool::Error;
use contract::{Capability, PluginInfo, Provides};

/// A capability in the list, which can pick its own part out of [`States`] and [`Settings`].
pub(super) trait Listed: Capability {
    fn select<'a>(states: &'a mut States, settings: &'a Settings) -> (&'a mut Self, &'a Self::Settings);
}

/// Generates everything that has to name each capability.
macro_rules! capabilities {
    ($($name:ident: $type:ty,)*) => {
        /// Every capability's settings for one plugin.
        #[derive(Clone, Debug, Default, PartialEq)]
        pub(super) struct Settings {
            $(pub $name: <$type as Capability>::Settings,)*
        }

        /// Every capability's state for one call.
        #[derive(Default)]
        pub(super) struct States {
            $(pub $name: $type,)*
        }

        $(impl Listed for $type {
            fn select<'a>(states: &'a mut States, settings: &'a Settings) -> (&'a mut Self, &'a Self::Settings) {
                (&mut states.$name, &settings.$name)
            }
        })*

        pub(super) fn lists_interface(name: &str) -> bool {
            [$(<$type>::INTERFACES),*].concat().iter().any(|prefix| name.starts_with(prefix))
        }

        pub(super) fn link<T: $(Provides<$type> +)*>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
            linker.allow_shadowing(true);
            $(<$type>::link(linker)?;)*
            Ok(())
        }

        pub(super) fn start_call(
            settings: &Settings,
            plugin: &PluginInfo,
            wasi: &mut Option<WasiCtxBuilder>,
        ) -> Result<(), Error> {
            $(<$type>::start_call(&settings.$name, plugin, wasi)?;)*
            Ok(())
        }

        impl States {
            pub fn configure_wasi(&mut self, settings: &Settings, wasi: &mut WasiCtxBuilder) {
                $(self.$name.configure_wasi(&settings.$name, wasi);)*
            }

            pub fn end_call(&mut self, plugin: &PluginInfo) {
                $(self.$name.end_call(plugin);)*
            }
        }
    };
}

// `wasi` comes first, because `files` and `seed` replace some of the functions that it links.
capabilities! {
    wasi: wasi::Wasi,
    context: context::CallContext,
    env: env::Env,
    files: files::Files,
    http: http::Http,
    remaining: remaining::Remaining,
    seed: seed::Seed,
    state: state::State,
    stdio: stdio::Stdio,
    tools: tools::Tools,
}
