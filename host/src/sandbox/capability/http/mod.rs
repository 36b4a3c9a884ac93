//! Outgoing HTTP. A guest can send a request through toolcrib's `own` interface or the `standard` one,
//! and both lead to the same `gate`. The gate checks the request against each `grant`, adds any
//! `secret`, and hands it to the `network`.

mod address;
mod coding;
mod gate;
mod grant;
mod message;
mod network;
mod own;
mod placeholder;
mod pool;
mod proxy;
mod secret;
mod standard;

use wasmtime::component::Linker;
use wasmtime_wasi_http::p2::bindings as wasi_http;
use wasmtime_wasi_http::{WasiHttp, WasiHttpCtx, WasiHttpCtxView};

pub use grant::HostGrant;
pub use message::{MAX_BODY, MAX_HEADERS};
pub use network::Network;
pub use placeholder::placeholder_for;
pub use pool::Pool;
pub use secret::{Secret, mask_for};

use super::bindings::toolcrib::plugin::http as wit;
use super::contract::{Access, Capability, HasAccess, PluginInfo, Provides};
use gate::{Gate, Settings};
use message::Options;
use own::Outstanding;
use standard::Hooks;

/// The client is created when the call first uses HTTP.
#[derive(Default)]
pub struct Http(Option<Box<Client>>);

struct Client {
    wasi: WasiHttpCtx,
    hooks: Hooks,
    outstanding: Outstanding,
}

impl Capability for Http {
    type Settings = Settings;

    const INTERFACES: &[&str] = &["toolcrib:plugin/http", "wasi:http/"];

    fn link<T: Provides<Self>>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
        wit::add_to_linker::<T, HasAccess<Self>>(linker, T::access)?;
        wasi_http::http::outgoing_handler::add_to_linker::<T, WasiHttp>(linker, wasi_view)?;
        let options = wasi_http::LinkOptions::default().into();
        wasi_http::http::types::add_to_linker::<T, WasiHttp>(linker, &options, wasi_view)
    }
}

impl Http {
    fn client(&mut self, settings: &Settings, plugin: &PluginInfo) -> &mut Client {
        self.0.get_or_insert_with(|| {
            let mut wasi = WasiHttpCtx::new();
            wasi.set_field_size_limit(MAX_HEADERS);
            let hooks = Hooks::new(Gate::new(settings, plugin));
            Box::new(Client { wasi, hooks, outstanding: Outstanding::default() })
        })
    }
}

fn wasi_view<T: Provides<Http>>(guest: &mut T) -> WasiHttpCtxView<'_> {
    let Access { state, settings, plugin, table, .. } = guest.access();
    let Client { wasi, hooks, .. } = state.client(settings, plugin);
    WasiHttpCtxView { ctx: wasi, hooks, table }
}

impl Access<'_, Http> {
    fn client(&mut self) -> &mut Client {
        self.state.client(self.settings, self.plugin)
    }
}

impl wit::Host for Access<'_, Http> {
    async fn send(&mut self, request: wit::Request) -> wasmtime::Result<Result<wit::Response, String>> {
        let outcome = own::send(&self.client().hooks.gate, request, Options::default()).await;
        Ok(outcome.map_err(|failure| failure.to_string()))
    }

    async fn start(&mut self, request: wit::Request, options: wit::Options) -> wasmtime::Result<u32> {
        let Client { hooks, outstanding, .. } = self.client();
        Ok(outstanding.start(hooks.gate.clone(), request, options.into())?)
    }

    async fn wait(
        &mut self,
        ids: Vec<u32>,
        timeout_ms: Option<u32>,
    ) -> wasmtime::Result<Option<wit::Finished>> {
        Ok(self.client().outstanding.wait(ids, timeout_ms).await)
    }

    async fn cancel(&mut self, id: u32) -> wasmtime::Result<()> {
        self.client().outstanding.cancel(id);
        Ok(())
    }
}
