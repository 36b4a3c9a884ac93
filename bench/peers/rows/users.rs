//! What having users costs: a call's time, and each idle user's memory.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use anyhow::Result;
use serde_json::json;
use tempfile::TempDir;
use toolcrib::{Config, Registry};

use crate::client;
use crate::common::process;
use crate::common::work::Work;
use crate::http_client::{Connection, HttpServer};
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
            alone.call(work, &first)?;
            shared.call(work, &credential(user))?;
        }
        let extra =
            process::memory(shared.process.pid())? as f64 - process::memory(alone.process.pid())? as f64;
        let name = format!("an idle user with {way}, of 10,000");
        report.check_maximum(&name, &Series(vec![extra / USERS as f64]), Unit::Bytes, 5000.0);

        let contenders = [shared.timer(setup, work), plain.timer(setup, work)];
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
    process: HttpServer,
    connection: Connection,
    _scratch: TempDir,
}

impl Server {
    fn start(setup: &Setup, toml: &str) -> Result<Server> {
        let scratch = tempfile::tempdir_in(&setup.dir)?;
        fs::write(scratch.path().join("c.toml"), toml)?;
        let mut command = client::toolcrib(scratch.path(), &[("words", setup.guest("rust-sdk-1")?)])?;
        let process = HttpServer::start(command.args(["--http", "0", "--config", "c.toml"]))?;
        Ok(Server { connection: process.connect()?, process, _scratch: scratch })
    }

    fn call(&mut self, work: &Work, token: &str) -> Result<()> {
        self.connection.headers = format!("authorization: Bearer {token}\r\n");
        self.connection.call(work)
    }

    fn timer<'a>(&'a mut self, setup: &'a Setup, work: &'a Work) -> Contender<'a> {
        repeated(&setup.runtime, async move || self.connection.call(work))
    }
}
