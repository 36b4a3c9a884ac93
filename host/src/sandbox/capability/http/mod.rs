//! Outgoing HTTP. Both of a guest's ways in, the `http` import and `wasi:http`, lead to one `gate`.
//! `grant` says which requests may pass, and `network` carries them.

mod gate;
mod grant;
mod network;

use std::future::Future;
use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use wasmtime_wasi_http::{
    RequestOptions, WasiBody, WasiHttpCtx, WasiHttpCtxView, WasiHttpHooks, WasiHttpView,
};

pub(super) use gate::is_the_hosts_own;
use gate::{Failure, Gate, Request};
pub use grant::HostGrant;
pub use network::Network;

use super::bindings::toolcrib::plugin::http as wit;
use crate::sandbox::instance::Guest;
use crate::tool::text;

/// Largest body of a request or a response. The host holds it whole, to replay it after a redirect
/// and to find a secret wherever chunks would have split it.
pub(in crate::sandbox) const MAX_BODY: usize = 32 << 20;
/// Most bytes in one set of header fields. A guest can hold many sets, all in host memory.
pub(in crate::sandbox) const MAX_HEADERS: usize = 32 << 10;

/// One call's HTTP, made on first use.
#[derive(Default)]
pub(in crate::sandbox) struct Client(Option<Box<(WasiHttpCtx, Hooks)>>);

struct Hooks(Arc<Gate>);

impl Client {
    fn parts(&mut self, policy: &Arc<crate::sandbox::instance::Policy>) -> &mut (WasiHttpCtx, Hooks) {
        self.0.get_or_insert_with(|| {
            let mut context = WasiHttpCtx::new();
            context.set_field_size_limit(MAX_HEADERS);
            Box::new((context, Hooks(Arc::new(Gate::new(policy.clone())))))
        })
    }
}

impl wit::Host for Guest {
    async fn send(&mut self, request: wit::Request) -> wasmtime::Result<Result<wit::Response, String>> {
        let gate = self.http.parts(&self.policy).1.0.clone();
        let send = async {
            let (method, headers) = (method(&request.method)?, headers(&request.headers)?);
            let _turn = gate.turn().await;
            gate.send(Request { method, url: request.url, headers, body: request.body.into() }).await
        };
        Ok(send.await.map_err(|failure| failure.to_string()).map(|response| {
            let (head, body) = response.into_parts();
            let spell = |(name, value): (&HeaderName, &HeaderValue)| {
                (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
            };
            wit::Response {
                status: head.status.as_u16(),
                headers: head.headers.iter().map(spell).collect(),
                body: body.into(),
            }
        }))
    }
}

fn method(name: &str) -> Result<Method, Failure> {
    let invalid = |_| Failure::Failed(format!("`{}` is not an HTTP method", text::one_line(name, 20)));
    Method::from_bytes(name.to_ascii_uppercase().as_bytes()).map_err(invalid)
}

fn headers(fields: &[(String, String)]) -> Result<HeaderMap, Failure> {
    // Counted as HTTP/2 counts them, so that many empty fields add up too.
    if fields.iter().map(|(name, value)| name.len() + value.len() + 32).sum::<usize>() > MAX_HEADERS {
        return Err(Failure::Failed(format!(
            "the request's headers exceeded the limit of {}",
            text::size(MAX_HEADERS)
        )));
    }
    let parse = |(name, value): &(String, String)| {
        let field = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        field.ok_or_else(|| {
            Failure::Failed(format!("the header `{}` has an invalid name or value", text::one_line(name, 60)))
        })
    };
    fields.iter().map(parse).collect()
}

impl WasiHttpView for Guest {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        let (ctx, hooks) = self.http.parts(&self.policy);
        WasiHttpCtxView { ctx, hooks, table: &mut self.table }
    }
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
        let gate = self.0.clone();
        let send = async move {
            let (head, body) = request.into_parts();
            let _turn = gate.turn().await;
            let body = whole(body, "request").await?;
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

    // Each open body buffers two chunks, and a guest can open hundreds.
    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        32 << 10
    }
}

async fn whole<B>(body: B, what: &str) -> Result<Bytes, Failure>
where
    B: http_body::Body<Error: Into<Box<dyn std::error::Error + Send + Sync>>>,
{
    match Limited::new(body, MAX_BODY).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(too_large(what)),
        Err(error) => Err(Failure::Failed(format!("the {what}'s body broke off: {error}"))),
    }
}

fn too_large(what: &str) -> Failure {
    Failure::Failed(format!("the {what}'s body exceeded the limit of {}", text::size(MAX_BODY)))
}
