//! A client for `toolcrib serve --http`.

use std::io::BufRead;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

const REVISION: &str = "2026-07-28";

/// Reads a server's log as far as the line that gives its address.
pub fn address_in(log: &mut impl BufRead) -> Result<String> {
    let address =
        |line: String| Some(line.strip_prefix("listening on http://")?.strip_suffix("/mcp")?.to_owned());
    log.lines().map_while(Result::ok).find_map(address).context("the server did not start")
}

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    url: String,
    session: String,
}

impl Client {
    /// A client with its own connections.
    pub fn new(address: &str, session: &str) -> Result<Client> {
        #[allow(deprecated, reason = "ring is the provider in this build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
        Ok(Client { http, url: String::new(), session: format!("{session:-<32}") }.at(address))
    }

    /// The same session on another server.
    pub fn at(&self, address: &str) -> Client {
        Client { url: format!("http://{address}/mcp"), ..self.clone() }
    }

    /// A call that can be sent many times. `arguments` is JSON text.
    pub fn prepare(&self, tool: &str, arguments: &str) -> reqwest::RequestBuilder {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": REVISION,
            "io.modelcontextprotocol/clientCapabilities": {},
            "toolcrib/session": self.session,
        });
        let params = format!(r#"{{"name":"{tool}","arguments":{arguments},"_meta":{meta}}}"#);
        let headers = [
            ("accept", "application/json, text/event-stream"),
            ("content-type", "application/json"),
            ("mcp-protocol-version", REVISION),
            ("mcp-method", "tools/call"),
            ("mcp-name", tool),
        ];
        let request =
            headers.into_iter().fold(self.http.post(&self.url), |it, (name, to)| it.header(name, to));
        request.body(format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#))
    }

    /// Returns the data of a call that must succeed.
    pub async fn call(&self, tool: &str, arguments: &str) -> Result<Value> {
        let text = self.prepare(tool, arguments).send().await?.text().await?;
        let mut answer: Value = serde_json::from_str(&text).with_context(|| format!("`{tool}`: {text}"))?;
        ensure!(answer["result"]["isError"] == false, "`{tool}`: {text}");
        Ok(answer["result"]["structuredContent"].take())
    }
}
