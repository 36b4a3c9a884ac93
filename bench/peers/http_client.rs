//! A minimal MCP client on HTTP, so that nearly all of the time is the server's.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::client::{INITIALIZE_PARAMS, call_params, check_result};
use crate::common::work::Work;

/// A process whose first line on standard error has its URL.
pub struct HttpServer {
    child: Child,
    address: String,
}

impl HttpServer {
    pub fn start(command: &mut Command) -> Result<HttpServer> {
        let mut child = command.stderr(Stdio::piped()).spawn()?;
        let (mut log, mut line) = (BufReader::new(child.stderr.take().context("no pipe")?), String::new());
        log.read_line(&mut line)?;
        std::thread::spawn(move || io::copy(&mut log, &mut io::sink()));
        let address = line.split('/').nth(2).with_context(|| format!("it did not listen: {line}"))?;
        Ok(HttpServer { child, address: address.to_owned() })
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn connect(&self) -> Result<Connection> {
        let stream = TcpStream::connect(&self.address)?;
        stream.set_nodelay(true)?;
        Ok(Connection { stream: BufReader::new(stream), headers: String::new(), last_id: 0 })
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

pub struct Connection {
    stream: BufReader<TcpStream>,
    /// Further lines for the head of each request.
    pub headers: String,
    last_id: u64,
}

impl Connection {
    pub fn begin_session(&mut self) -> Result<()> {
        self.send("initialize", INITIALIZE_PARAMS)?;
        let session = self.receive()?.0.context("the server began no session")?;
        self.headers = format!("mcp-session-id: {session}\r\nmcp-protocol-version: 2025-11-25\r\n");
        Ok(())
    }

    pub fn call(&mut self, work: &Work) -> Result<()> {
        self.start_call(work).and_then(|()| self.finish_call(work))
    }

    pub fn start_call(&mut self, work: &Work) -> Result<()> {
        self.send("tools/call", &call_params(work))
    }

    pub fn finish_call(&mut self, work: &Work) -> Result<()> {
        check_result(work, &self.receive()?.1["result"])
    }

    fn send(&mut self, method: &str, params: &str) -> Result<()> {
        self.last_id += 1;
        let body =
            format!(r#"{{"jsonrpc":"2.0","id":{},"method":"{method}","params":{params}}}"#, self.last_id);
        let request = format!(
            "POST /mcp HTTP/1.1\r\nhost: localhost\r\n{}accept: application/json, text/event-stream\r\n\
             content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
            self.headers,
            body.len()
        );
        Ok(self.stream.get_mut().write_all(request.as_bytes())?)
    }

    /// Returns the response's session id, and its body.
    fn receive(&mut self) -> Result<(Option<String>, Value)> {
        let head: Vec<_> =
            (&mut self.stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
        ensure!(head.first().is_some_and(|status| status.contains("200")), "the server answered {head:?}");
        let header = |wanted| {
            let mut fields = head.iter().filter_map(|line| line.split_once(": "));
            fields.find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value)
        };
        let mut body =
            vec![0; header("content-length").with_context(|| format!("no length in {head:?}"))?.parse()?];
        self.stream.read_exact(&mut body)?;
        Ok((header("mcp-session-id").map(str::to_owned), serde_json::from_slice(&body)?))
    }
}
