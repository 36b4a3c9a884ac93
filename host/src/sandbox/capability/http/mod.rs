//! Outgoing HTTP. A guest can send a request through toolcrib's `http` import or through `wasi:http`,
//! and both lead to the same `gate`. The gate checks the request against each `grant`, adds any
//! `secret`, and hands it to the `network`.

mod address;
mod gate;
mod grant;
mod message;
mod network;
mod proxy;
mod secret;

use std::future::Future;
use std::sync::Arc;

use http::{HeaderMap, HeaderName, HeaderValue, Method};
use http_body_util::{BodyExt, Full};
use wasmtime::component::Linker;
use wasmtime_wasi_http::p2::bindings as wasi_http;
use wasmtime_wasi_http::{RequestOptions, WasiBody, WasiHttp, WasiHttpCtx, WasiHttpCtxView, WasiHttpHooks};

pub use grant::HostGrant;
pub use message::{MAX_BODY, MAX_HEADERS};
pub use network::Network;
pub use secret::{Secret, mask_for};

use super::bindings::toolcrib::plugin::http as wit;
use super::contract::{Access, Capability, HasAccess, PluginInfo, Provides};
use crate::tool::text;
use gate::{Gate, Settings};
use message::{Failure, Request, read_body};

/// The client is created when the call first uses HTTP.
#[derive(Default)]
pub struct Http(Option<Box<Client>>);

struct Client {
    wasi: WasiHttpCtx,
    hooks: Hooks,
}

/// Routes `wasi:http` requests to the gate, in place of wasmtime's default of allowing everything.
struct Hooks {
    gate: Arc<Gate>,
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
            Box::new(Client { wasi, hooks: Hooks { gate: Arc::new(Gate::new(settings, plugin)) } })
        })
    }
}

fn wasi_view<T: Provides<Http>>(guest: &mut T) -> WasiHttpCtxView<'_> {
    let Access { state, settings, plugin, table, .. } = guest.access();
    let Client { wasi, hooks } = state.client(settings, plugin);
    WasiHttpCtxView { ctx: wasi, hooks, table }
}

impl wit::Host for Access<'_, Http> {
    async fn send(&mut self, request: wit::Request) -> wasmtime::Result<Result<wit::Response, String>> {
        let gate = &self.state.client(self.settings, self.plugin).hooks.gate;
        Ok(send_own(gate, request).await.map_err(|failure| failure.to_string()))
    }
}

/// Sends a request that came through toolcrib's own `http` import.
async fn send_own(gate: &Gate, request: wit::Request) -> Result<wit::Response, Failure> {
    let method = parse_method(&request.method)?;
    let headers = parse_headers(&request.headers)?;
    let _permit = gate.acquire().await;
    let response =
        gate.send(Request { method, url: request.url, headers, body: request.body.into() }).await?;
    let (head, body) = response.into_parts();
    let to_text = |(name, value): (&HeaderName, &HeaderValue)| {
        (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
    };
    Ok(wit::Response {
        status: head.status.as_u16(),
        headers: head.headers.iter().map(to_text).collect(),
        body: body.into(),
    })
}

fn parse_method(name: &str) -> Result<Method, Failure> {
    let invalid = |_| Failure::Failed(format!("`{}` is not an HTTP method", text::one_line(name, 20)));
    Method::from_bytes(name.to_ascii_uppercase().as_bytes()).map_err(invalid)
}

fn parse_headers(fields: &[(String, String)]) -> Result<HeaderMap, Failure> {
    // Each field counts 32 extra bytes, as in HTTP/2, so that many empty fields reach the limit too.
    if fields.iter().map(|(name, value)| name.len() + value.len() + 32).sum::<usize>() > MAX_HEADERS {
        let limit = text::size(MAX_HEADERS);
        return Err(Failure::Failed(format!("the request's headers exceeded the limit of {limit}")));
    }
    let parse = |(name, value): &(String, String)| {
        let field = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        field.ok_or_else(|| {
            Failure::Failed(format!("the header `{}` has an invalid name or value", text::one_line(name, 60)))
        })
    };
    fields.iter().map(parse).collect()
}

type Finished = Box<dyn Future<Output = Result<(), wasmtime_wasi_http::Error>> + Send>;

impl WasiHttpHooks for Hooks {
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        _: Option<RequestOptions>,
        _: Finished,
    ) -> Box<
        dyn Future<Output = Result<(http::Response<WasiBody>, Finished), wasmtime_wasi_http::Error>> + Send,
    > {
        let gate = self.gate.clone();
        let send = async move {
            let (head, body) = request.into_parts();
            let _permit = gate.acquire().await;
            let body = read_body(body, "request").await?;
            gate.send(Request { method: head.method, url: head.uri.to_string(), headers: head.headers, body })
                .await
        };
        Box::new(async move {
            let response = send.await.map_err(|failure| match failure {
                Failure::Denied(_) => wasmtime_wasi_http::Error::HttpRequestDenied,
                Failure::Failed(cause) => wasmtime_wasi_http::Error::InternalError(Some(cause)),
            })?;
            let response =
                response.map(|body| Full::new(body).map_err(|never| match never {}).boxed_unsync());
            Ok((response, Box::new(async { Ok(()) }) as Finished))
        })
    }

    // Each open body buffers two chunks, and a guest can open hundreds of bodies.
    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        32 << 10
    }
}
