//! Several users make random calls at once, over every route. Each must get exactly what they would get alone,
//! and nothing that has another's mark in it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use toolcrib::formats::{Format, OpenAi};
use toolcrib::{Context, Definition, Level, ToolCall, Value, json};

use super::{Host, OPEN};
use crate::mcp::client::{EARLIER, Http, Piped, call, with_meta};
use crate::mcp::harness::native;
use crate::support::scratch::Scratch;
use crate::support::web::{Web, reply};

/// Names that differ only in ways that a path, a key or a careless comparison could lose.
const USERS: [&str; 5] = ["ada", "Ada", "ada/chat", "../ada", "%41da"];
const SESSIONS: [&str; 3] = ["chat", "chat/chat", "user:ada/chat"];
const CALLS_EACH: usize = 120;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Route {
    Context,
    Handle,
    CallTool,
    Batch,
    Dispatch,
    Http,
    HttpEarlier,
    HttpCallTool,
    Stdio,
    Command,
}

struct World {
    host: Host,
    web: Web,
    /// Of the plain server, and of the one that searches.
    urls: [String; 2],
}

struct Person<'a> {
    world: &'a World,
    id: &'static str,
    mark: String,
    http: Http,
    earlier: Http,
    stdio: Piped,
    /// What this user has stored, by its place.
    model: HashMap<String, String>,
}

fn mark(index: usize) -> String {
    format!("MARK{index}")
}

impl Person<'_> {
    /// Returns as text all that the user receives: the result, events, progress and log lines.
    async fn send(&mut self, route: Route, session: &str, tool: &str, arguments: Value) -> String {
        let Host { registry, scratch, .. } = &self.world.host;
        let events = Arc::new(Mutex::new(String::new()));
        let sink = events.clone();
        let anonymous = Context::new(session).with_emitter(move |_, event| {
            *sink.lock().unwrap() += &format!("{event:?}");
            Ok(())
        });
        let (context, wrapped) =
            (anonymous.clone().with_user(self.id), json!({"name": tool, "arguments": arguments}));
        let meta = json!({"toolcrib/session": session, "progressToken": 1, "io.modelcontextprotocol/logLevel": "debug"});
        let request = with_meta(call(1, tool, arguments.clone()), meta.clone());
        let result = match route {
            Route::Context => format!("{:?}", registry.call(tool, arguments, &context).await),
            Route::Handle => {
                format!("{:?}", registry.for_user(self.id).call(tool, arguments, &anonymous).await)
            }
            Route::CallTool => {
                format!("{:?}", registry.with_search().call("call_tool", wrapped, &context).await)
            }
            Route::Batch => format!(
                "{:?}",
                registry.batch([ToolCall::new("1", tool, arguments)], &context).in_order().await
            ),
            Route::Dispatch => {
                let function = json!({"name": tool, "arguments": arguments.to_string()});
                let reply = json!([{"id": "1", "type": "function", "function": function}]);
                OpenAi::default().dispatch(registry, &reply, &context).await.unwrap().to_string()
            }
            Route::Http => json!(self.http.open(request).await.all().await).to_string(),
            Route::HttpEarlier => {
                let client = self.earlier.with("toolcrib-session", session);
                json!(client.open(call(1, tool, arguments)).await.all().await).to_string()
            }
            Route::HttpCallTool => {
                let client = self.http.at(&self.world.urls[1]);
                json!(client.open(with_meta(call(1, "call_tool", wrapped), meta)).await.all().await)
                    .to_string()
            }
            Route::Stdio => {
                json!([self.stdio.ask(request).await, std::mem::take(&mut self.stdio.notifications)])
                    .to_string()
            }
            Route::Command => {
                let mut command =
                    scratch.command(&["call", tool, &arguments.to_string(), "--config", "c.toml"]);
                command.args(["--user", self.id, "--session", session]);
                format!("{:?}", tokio::process::Command::from(command).output().await.unwrap())
            }
        };
        result + &events.lock().unwrap()
    }

    /// Returns the routes and tools that it used.
    async fn act(&mut self, seed: u64) -> Vec<(Route, &'static str)> {
        use Route::*;
        let (mut random, mut used) = (StdRng::seed_from_u64(seed), Vec::new());
        for step in 0..CALLS_EACH {
            let in_process = [Context, Handle, CallTool, Batch, Dispatch, Http, HttpEarlier, HttpCallTool];
            let tool = *["put", "put", "get", "get", "write", "read", "post", "echo", "tell"]
                .choose(&mut random)
                .unwrap();
            let route = match random.random_range(0..20) {
                // The other processes have only the plugins.
                0 if tool != "tell" => Command,
                1..4 if tool != "tell" => Stdio,
                _ => *in_process.choose(&mut random).unwrap(),
            };
            let (session, value) =
                (*SESSIONS.choose(&mut random).unwrap(), format!("{}-{step}-end", self.mark));
            let scope = *["session", "plugin"].choose(&mut random).unwrap();
            let key = format!("{scope} {}", if scope == "session" { session } else { "" });
            let path =
                *["/home/f", "/home/f", "/home/../ada/f", "/home/../%41da/f"].choose(&mut random).unwrap();
            let (arguments, expected) = match tool {
                "put" => (json!({"scope": scope, "key": "k", "value": value}), None),
                "get" => (json!({"scope": scope, "key": "k"}), self.model.get(&key).cloned()),
                "write" => (json!({"path": path, "text": value}), None),
                "read" => (json!({"path": path}), self.model.get(path).cloned()),
                "post" => (
                    json!({"url": self.world.web.url("/"), "body": ""}),
                    Some(format!("{}-account", self.mark)),
                ),
                // Both are the same call for every user, and the second is cached.
                _ => (json!({}), Some(format!("{}-claim", self.mark))),
            };
            let received = self.send(route, session, tool, arguments).await;
            let what = format!(
                "seed {seed}, step {step}: {} called {tool} by {route:?}, and got {received}",
                self.id
            );
            assert!(
                !received.replace(&self.mark, "").contains("MARK") && !received.contains("SECRET"),
                "{what}"
            );
            assert!(
                expected.map_or(!received.contains("MARK"), |expected| received.contains(&expected)),
                "{what}"
            );
            match tool {
                "put" => drop(self.model.insert(key, value)),
                "write" if !path.contains("..") => drop(self.model.insert(path.into(), value)),
                _ => used.push((route, tool)),
            }
        }
        used
    }
}

async fn host(web: &Web) -> Host {
    let scratch = Scratch::with(&["conformance", "misbehaving"]);
    scratch.dir("homes");
    let mut toml = format!(
        "{OPEN}[plugins.conformance]\nhosts = ['{0}']\nsecrets = [{{ from_user = 'api', host = '{0}', header = 'X-Key' }}]\n\
         tools.echo.from_user.text = 'claims.mark'\n[plugins.misbehaving]\nonly = ['read', 'write']\n\
         dirs = [{{ host = 'homes', guest = '/home', write = true, per_user = true }}]\n",
        web.url("")
    );
    for (index, id) in USERS.iter().enumerate() {
        toml += &format!(
            "[users.'{id}']\ntoken = 't{index}'\nsecrets.api = 'SECRET{index}'\nclaims.mark = '{}-claim'\n",
            mark(index)
        );
    }
    let host = Host::within(scratch, &toml).await.unwrap();
    host.registry.cache_results(1 << 20, Duration::from_secs(600));
    let mut cached = Definition::new("tell", "Tells.", json!({"type": "object"}));
    (cached.traits.read_only, cached.traits.idempotent) = (true, true);
    let tell = |_, context: &Context| {
        let mark = context.user().unwrap().claim("mark").unwrap();
        context.emit(json!({"event": mark}));
        context.progress(1.0, None, mark.as_str());
        context.log(Level::Warn, mark.to_string());
        Ok(mark.clone().into())
    };
    host.registry.register(native(cached, tell)).unwrap();
    host
}

#[tokio::test(flavor = "multi_thread")]
async fn no_user_ever_gets_anothers_state_file_secret_cached_result_event_or_log_line() {
    // It says whose secret it got, and repeats the secret.
    let web = Web::start(|request| {
        let secret = request.header("x-key").unwrap();
        reply(200, &[], format!("{}-account {secret}", secret.replace("SECRET", "MARK")))
    });
    let web = web.await;
    let host = host(&web).await;
    let servers = [host.serve().await, host.serve_tools(host.registry.with_search()).await];
    let world = &World { host, web, urls: servers.each_ref().map(|server| server.url.clone()) };

    let people = USERS.into_iter().enumerate().map(async |(index, id)| {
        let http = Http::new(&world.urls[0]).with_token(&format!("t{index}"));
        let earlier = http.clone().initialized(EARLIER, json!({})).await;
        let serve = world.host.scratch.command(&["serve", "--config", "c.toml", "--user", id]);
        let stdio = Piped::start(tokio::process::Command::from(serve).kill_on_drop(true));
        let mut person = Person { world, id, mark: mark(index), http, earlier, stdio, model: HashMap::new() };
        person.act(20 + index as u64).await
    });
    let used = futures_util::future::join_all(people).await.concat();
    let routes: std::collections::HashSet<_> = used.iter().map(|(route, _)| route).collect();
    assert_eq!(routes.len(), 10, "{routes:?}");
}
