//! Outgoing HTTP. A guest can send a request through toolcrib's `own` interface or the `standard` one,
//! and both lead to the same `gate`. The gate checks the request against each `grant`, adds any
//! `secret`, and hands it to the `network`.

mod address;
mod certificates;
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

use std::sync::Arc;

use wasmtime::component::Linker;
use wasmtime_wasi_http::p2::bindings as wasi_http;
use wasmtime_wasi_http::{WasiHttp, WasiHttpCtx, WasiHttpCtxView};

#[cfg(feature = "postgres")]
pub(crate) use certificates::{SYSTEM_CERTIFICATES, read_certificates, tls_config};
pub use grant::HostGrant;
pub use message::{MAX_BODY, MAX_HEADERS};
pub use network::Network;
pub use placeholder::placeholder_for;
pub use pool::Pool;
pub use secret::{Secret, mask_for};

use super::bindings::toolcrib::plugin::http as wit;
use super::contract::{Access, Capability, HasAccess, PluginInfo, Provides};
use crate::admission::{Account, Charge};
use crate::tool::Context;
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
    /// The memory of the latest response, which the host holds while the guest makes room for it.
    response: Charge,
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
    /// Checks the call's later requests against these settings.
    pub fn renew_gate(&mut self, settings: &Settings, plugin: &PluginInfo) {
        if let Some(client) = &mut self.0 {
            client.hooks.gate = Arc::new(client.hooks.gate.renewed(settings, plugin));
        }
    }

    fn client(
        &mut self,
        settings: &Settings,
        plugin: &PluginInfo,
        account: &Account,
        context: &Context,
    ) -> &mut Client {
        self.0.get_or_insert_with(|| {
            let mut wasi = WasiHttpCtx::new();
            wasi.set_field_size_limit(MAX_HEADERS);
            let hooks = Hooks::new(Gate::new(settings, plugin, account, context.trace_parent()));
            Box::new(Client { wasi, hooks, outstanding: Outstanding::default(), response: account.memory() })
        })
    }
}

fn wasi_view<T: Provides<Http>>(guest: &mut T) -> WasiHttpCtxView<'_> {
    let Access { state, settings, plugin, table, share, context } = guest.access();
    let Client { wasi, hooks, .. } = state.client(settings, plugin, &share.account, context);
    WasiHttpCtxView { ctx: wasi, hooks, table }
}

impl Access<'_, Http> {
    fn client(&mut self) -> &mut Client {
        self.state.client(self.settings, self.plugin, &self.share.account, self.context)
    }
}

impl wit::Host for Access<'_, Http> {
    async fn send(&mut self, request: wit::Request) -> wasmtime::Result<Result<wit::Response, String>> {
        let Client { hooks: Hooks { gate, .. }, response, .. } = self.client();
        let mut charge = gate.account.memory();
        charge.resize_now(own::size(&request))?;
        let outcome = own::send(gate, request, Options::default()).await.map(wit::Response::from);
        response.force(outcome.as_ref().map_or(0, |answer| answer.body.len()));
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
        let Client { outstanding, response, .. } = self.client();
        let finished = outstanding.wait(ids, timeout_ms).await;
        let answer = finished.as_ref().and_then(|finished| finished.outcome.as_ref().ok());
        response.force(answer.map_or(0, |answer| answer.body.len()));
        Ok(finished)
    }

    async fn cancel(&mut self, id: u32) -> wasmtime::Result<()> {
        self.client().outstanding.cancel(id);
        Ok(())
    }
}
