//! What having users costs: a call's time, and each idle user's memory.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;
use toolcrib::{Config, Registry};

use crate::client;
use crate::common::process;
use crate::common::work::Work;
use crate::issuer::SigningKey;
use crate::report::{Goal, Report, Unit};
use crate::setup::Setup;
use crate::timing::{Contender, ROUNDS, Series, interleave, repeated};

const USERS: usize = 10_000;
const RESOURCE: &str = "https://tools.example.com/mcp";
/// The limits are never reached. The rate's period is so long that every user's call is still counted at the end.
const ROLE: &str = "[roles.staff]\ntools = ['recall', 'word_*']\nlimits = { rate = '1e9/100000y', fuel = '1e18/day', concurrency = 8 }\n";

pub fn cost(setup: &Setup, report: &mut Report) -> Result<()> {
    let (work, key) = (&Work::small(), SigningKey::new("1"));
    in_the_library(setup, work, report)?;

    let issuer = publish(&key)?;
    let oidc =
        format!("{ROLE}[auth.oidc]\nissuer = '{issuer}'\njwks_url = '{issuer}'\nresource = '{RESOURCE}'");
    let jwt = |user: usize| {
        let (sub, email) = (format!("{user:036}"), format!("user{user}@example.com"));
        key.sign(&json!({
            "iss": issuer, "aud": RESOURCE, "sub": sub, "jti": sub, "exp": u32::MAX, "iat": 1, "azp": "agent",
            "scope": "openid tools", "email": email, "email_verified": true, "name": "Ada Lovelace", "roles": ["staff"],
        }))
    };
    let ways: [(_, _, &dyn Fn(usize) -> String); 2] =
        [("a token", [1, USERS].map(with_tokens), &token), ("a JWT", [oidc.clone(), oidc], &jwt)];
    let mut plain = Server::start(setup, "")?;
    for (way, [one, many], credential) in ways {
        // Both servers get as many calls, so that only the number of users differs.
        let (mut alone, mut shared, first) =
            (Server::start(setup, &one)?, Server::start(setup, &many)?, credential(0));
        for user in 0..USERS {
            alone.call(work, Some(&first))?;
            shared.call(work, Some(&credential(user)))?;
        }
        let extra = process::memory(shared.child.id())? as f64 - process::memory(alone.child.id())? as f64;
        let name = format!("an idle user with {way}, of 10,000");
        report.check_maximum(&name, &Series(vec![extra / USERS as f64]), Unit::Bytes, 5000.0);

        let contenders = [shared.timer(setup, work, Some(&first)), plain.timer(setup, work, None)];
        let [own, other] = interleave(4 * ROUNDS, contenders)?;
        let name = format!("a call over HTTP with {way}");
        report.compare((&name, &own), ("a server with no users", &other), Unit::Seconds, Goal::AtMost(1.1));
    }
    Ok(())
}

fn in_the_library(setup: &Setup, work: &Work, report: &mut Report) -> Result<()> {
    let scratch = tempfile::tempdir_in(&setup.dir)?;
    fs::create_dir(scratch.path().join("plugins"))?;
    fs::write(scratch.path().join("plugins/words.wasm"), setup.guest("rust-sdk-1")?)?;
    let load = |toml: &str| -> Result<Registry> {
        let (registry, path) = (Registry::new(), |name| scratch.path().join(name));
        fs::write(path("c.toml"), toml)?;
        let config = Config::new().file(path("c.toml")).dir(path("plugins")).cache_dir(path("cache"));
        drop(setup.runtime.block_on(config.data_dir(path("data")).load(&registry))?);
        Ok(registry)
    };
    let (plain, shared, context) =
        (load("")?, load(&with_tokens(USERS))?, setup.context.clone().with_user("user7"));
    let as_user = repeated(&setup.runtime, async || work.call(&shared, "word_count", &context).await);
    let [own, other] = interleave(4 * ROUNDS, [as_user, setup.caller(&plain, work)])?;
    let name = "a call in the library, with a role and limits";
    report.compare((name, &own), ("a call with no user", &other), Unit::Seconds, Goal::AtMost(1.1));
    Ok(())
}

fn token(user: usize) -> String {
    format!("{user:064x}")
}

fn with_tokens(users: usize) -> String {
    let section = |user| format!("[users.user{user}]\ntoken = '{}'\nroles = ['staff']\n", token(user));
    ROLE.to_owned() + &(0..users).map(section).collect::<String>()
}

/// Serves the public key until the benchmark ends, and returns its URL.
fn publish(key: &SigningKey) -> Result<String> {
    let (listener, body) = (TcpListener::bind("127.0.0.1:0")?, json!({"keys": [key.jwk()]}).to_string());
    let url = format!("http://{}", listener.local_addr()?);
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let _ = write!(&stream, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        }
    });
    Ok(url)
}

/// `toolcrib serve --http`, with one connection to it.
struct Server {
    child: Child,
    connection: BufReader<TcpStream>,
    _scratch: TempDir,
}

impl Server {
    fn start(setup: &Setup, toml: &str) -> Result<Server> {
        let scratch = tempfile::tempdir_in(&setup.dir)?;
        fs::write(scratch.path().join("c.toml"), toml)?;
        let mut command = client::toolcrib(scratch.path(), &[("words", setup.guest("rust-sdk-1")?)])?;
        let mut child = command.args(["--http", "0", "--config", "c.toml"]).stderr(Stdio::piped()).spawn()?;
        let mut line = String::new();
        BufReader::new(child.stderr.as_mut().context("no pipe")?).read_line(&mut line)?;
        let stream = TcpStream::connect(
            line.split('/').nth(2).with_context(|| format!("it did not listen: {line}"))?,
        )?;
        stream.set_nodelay(true)?;
        Ok(Server { child, connection: BufReader::new(stream), _scratch: scratch })
    }

    fn call(&mut self, work: &Work, token: Option<&str>) -> Result<()> {
        let params = format!(r#"{{"name":"word_count","arguments":{}}}"#, work.arguments);
        let body = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#);
        let authorization =
            token.map(|token| format!("authorization: Bearer {token}\r\n")).unwrap_or_default();
        let request = format!(
            "POST /mcp HTTP/1.1\r\nhost: localhost\r\n{authorization}content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        self.connection.get_mut().write_all(request.as_bytes())?;
        let head: Vec<_> =
            (&mut self.connection).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
        ensure!(head.first().is_some_and(|status| status.contains("200")), "the server answered {head:?}");
        let length =
            head.iter().find_map(|line| line.strip_prefix("content-length: ")).context("no length")?;
        let mut answer = vec![0; length.parse()?];
        self.connection.read_exact(&mut answer)?;
        let answer: Value = serde_json::from_slice(&answer)?;
        let text = answer["result"]["content"][0]["text"]
            .as_str()
            .with_context(|| format!("no text in {answer}"))?;
        work.check(&serde_json::from_str(text).with_context(|| format!("no JSON in {answer}"))?)
    }

    fn timer<'a>(&'a mut self, setup: &'a Setup, work: &'a Work, token: Option<&'a str>) -> Contender<'a> {
        repeated(&setup.runtime, async move || self.call(work, token))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
