//! The requests that a binding makes of a registry, or of a view of one.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use toolcrib::formats::{Anthropic, Format, Gemini, GeminiLive, OpenAi, OpenAiResponses, Portable};
use toolcrib::{Applied, Change, Definition, Problem, ProblemKind, Registry, ToolCall, ToolResult, View};

use crate::calls::{Calls, Options};
use crate::host::{Host, Open, Settings};
use crate::job::{Job, Link, Message};
use crate::process::Unforked;
use crate::wire::GivenUser;
use crate::{hooks, log, wire};

/// A request that is answered at once.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Query {
    Tools,
    Get(String),
    Search { query: String, limit: usize },
    NeedsApproval(CallParts),
    AnyNeedsApproval,
    Prompt(Option<String>),
    Declarations { format: FormatName, strict: bool },
    Calls { format: FormatName, reply: Value },
    Results { format: FormatName, results: Vec<(CallParts, wire::Outcome)> },
    Register(Vec<(u32, Definition)>),
    Unregister(String),
    InstallHooks,
    CacheResults { max_bytes: usize, lifetime: f64 },
    Plugins,
    Problems,
    Warnings,
}

/// A request that becomes a [`Job`].
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Work {
    Open(Settings),
    Batch { calls: Vec<CallParts>, options: Options },
    Dispatch { format: FormatName, reply: Value, options: Options },
    Reload,
    DeleteSession { session: String, user: Option<GivenUser> },
    Changes,
    Log,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Filter {
    only: Option<Vec<String>>,
    capabilities: Option<Vec<String>>,
    exclude_capabilities: Option<Vec<String>>,
    #[serde(default)]
    search: bool,
    #[serde(default)]
    scripts: bool,
    user: Option<GivenUser>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CallParts {
    id: Option<String>,
    name: String,
    #[serde(default)]
    arguments: Value,
}

impl From<CallParts> for ToolCall {
    fn from(CallParts { id, name, arguments }: CallParts) -> ToolCall {
        ToolCall::new(id.unwrap_or_default(), name, arguments)
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum FormatName {
    Openai,
    OpenaiResponses,
    Anthropic,
    Gemini,
    GeminiLive,
    Portable,
    PortableText,
}

impl FormatName {
    fn format(self) -> Box<dyn Format> {
        match self {
            FormatName::Openai => Box::new(OpenAi::default()),
            FormatName::OpenaiResponses => Box::new(OpenAiResponses::default()),
            FormatName::Anthropic => Box::new(Anthropic::default()),
            FormatName::Gemini => Box::new(Gemini::default()),
            FormatName::GeminiLive => Box::new(GeminiLive::default()),
            FormatName::Portable => Box::new(Portable::default()),
            FormatName::PortableText => Box::new(Portable::default().text_only()),
        }
    }

    fn strict_format(self) -> Result<Box<dyn Format>, Message> {
        match self {
            FormatName::Openai => Ok(Box::new(OpenAi::default().strict())),
            FormatName::OpenaiResponses => Ok(Box::new(OpenAiResponses::default().strict())),
            FormatName::Anthropic => Ok(Box::new(Anthropic::default().strict())),
            _ => Err(Message::invalid("only openai, openai-responses and anthropic have a strict mode")),
        }
    }
}

/// A registry, or a view of one. When the last is dropped, the registry closes.
pub struct Handle(Unforked<Viewed>);

struct Viewed {
    host: Arc<Host>,
    view: u64,
}

impl Drop for Viewed {
    fn drop(&mut self) {
        let _ = self.host.while_open(|open| {
            open.remove_view(self.view);
            Ok(())
        });
    }
}

impl Handle {
    /// Creates an empty registry. The job `open` then applies its settings.
    pub fn new() -> Result<Handle, Message> {
        let host = Arc::new(Host::new()?);
        let view = host.while_open(|open| Ok(open.add_view(open.registry.clone())))?;
        Ok(Handle(Unforked::new(Viewed { host, view })))
    }

    fn with<T>(&self, work: impl FnOnce(&Open, Registry) -> Result<T, Message>) -> Result<T, Message> {
        let Viewed { host, view } = self.0.get()?;
        host.while_open(|open| work(open, open.view(*view)))
    }

    pub fn view(&self, filter: &Value) -> Result<Handle, Message> {
        let Filter { only, capabilities, exclude_capabilities, search, scripts, user } = wire::read(filter)?;
        let mut view = View::new().exclude(exclude_capabilities.unwrap_or_default());
        if let Some(names) = only {
            view = view.only(names);
        }
        if let Some(capabilities) = capabilities {
            view = view.include(capabilities);
        }
        let view = self.with(|open, registry| {
            let narrowed = match user {
                Some(GivenUser(user)) if registry.user().is_some_and(|own| own.id() != user.id()) => {
                    return Err(Message::invalid(
                        "this view belongs to another user; start from the registry",
                    ));
                }
                Some(GivenUser(user)) => registry.for_user(user),
                None => registry.view(view),
            };
            Ok(open.add_view(match (search, scripts) {
                (true, _) => narrowed.with_search(),
                (_, true) => narrowed.with_scripts(),
                _ => narrowed,
            }))
        })?;
        Ok(Handle(Unforked::new(Viewed { host: self.0.get()?.host.clone(), view })))
    }

    /// Starts one call, which ends with its outcome.
    pub fn call(&self, name: String, arguments: Value, options: &Value) -> Result<Job, Message> {
        self.with(|open, registry| {
            let link = Link::new();
            let calls = Calls::new(registry, link.clone(), wire::read(options)?, 1)?;
            let (job, task) = link.task(calls.one(name, arguments));
            open.relay.run(&open.runtime, Box::pin(task));
            Ok(job)
        })
    }

    /// Like [`call`](Handle::call), but starts it on this thread. If that is enough to finish it, with no
    /// message but the last, it returns that message in place of a job.
    pub fn call_here(&self, name: String, arguments: Value, options: &Value) -> Result<Message, Job> {
        let started = self.with(|open, registry| {
            let link = Link::new();
            let calls = Calls::new(registry, link.clone(), wire::read(options)?, 1)?;
            Ok(link.run_or_spawn(&open.runtime, calls.one(name, arguments)))
        });
        started.unwrap_or_else(Ok)
    }

    pub fn query(&self, query: &Value) -> Result<Value, Message> {
        let query = wire::read(query)?;
        self.with(|open, registry| answer(query, open, &registry))
    }

    pub fn start(&self, work: &Value) -> Result<Job, Message> {
        let work = wire::read(work)?;
        self.with(|open, registry| start(work, open, registry))
    }

    /// Stops the servers, writes the journal and cancels every job. It does nothing in a forked process.
    pub fn close(&self) -> Job {
        self.0.get().map_or_else(|_| Job::ended(Message::done(Value::Null)), |viewed| viewed.host.close())
    }
}

fn answer(query: Query, open: &Open, registry: &Registry) -> Result<Value, Message> {
    let applied = open.applied.get();
    let problems = |list: fn(&Applied) -> Vec<Problem>| {
        applied.map(list).unwrap_or_default().iter().map(wire::problem).collect()
    };
    Ok(match query {
        Query::Tools => registry.tools().iter().map(wire::tool).collect(),
        Query::Get(name) => registry.get(&name).as_ref().map(wire::tool).into(),
        Query::Search { query, limit } => registry.search(&query, limit).iter().map(wire::tool).collect(),
        Query::NeedsApproval(call) => registry.needs_approval(&call.name, &call.arguments).into(),
        Query::AnyNeedsApproval => {
            open.registry.names().iter().any(|name| open.registry.needs_approval(name, &Value::Null)).into()
        }
        Query::Prompt(header) => {
            header.map_or_else(|| registry.prompt(), |text| registry.prompt_under(&text)).into()
        }
        Query::Declarations { format, strict } => {
            let declared = if strict { format.strict_format()? } else { format.format() }.tools(registry);
            for problem in declared.left_out.iter().chain(&declared.too_many) {
                tracing::warn!(target: "toolcrib", "{problem:#}");
            }
            declared.tools
        }
        Query::Calls { format, reply } => {
            let calls = format.format().calls(registry, &reply)?.into_iter();
            calls.map(|call| json!({"id": call.id, "name": call.name, "arguments": call.arguments})).collect()
        }
        Query::Results { format, results } => {
            let result = |(call, outcome): (CallParts, wire::Outcome)| {
                ToolResult::new(call.id.unwrap_or_default(), call.name, outcome.into())
            };
            format.format().results(registry, &results.into_iter().map(result).collect::<Vec<_>>())
        }
        Query::Register(functions) => {
            let tools = functions.into_iter().map(|(key, definition)| hooks::function(key, definition));
            registry.register_all(tools)?.into()
        }
        Query::Unregister(name) => registry.unregister(&name).is_some().into(),
        Query::InstallHooks => {
            open.hooks_installed.call_once(|| hooks::install(registry));
            Value::Null
        }
        Query::CacheResults { max_bytes, lifetime } => {
            let lifetime = Duration::try_from_secs_f64(lifetime).map_err(Message::invalid)?;
            registry.cache_results(max_bytes, lifetime);
            Value::Null
        }
        Query::Plugins => {
            applied.map(Applied::plugins).unwrap_or_default().iter().map(wire::plugin).collect()
        }
        Query::Problems => problems(Applied::problems),
        Query::Warnings => problems(Applied::warnings),
    })
}

fn start(work: Work, open: &Open, registry: Registry) -> Result<Job, Message> {
    let (link, runtime) = (Link::new(), &open.runtime);
    let ended =
        |outcome: Result<(), Problem>| outcome.map_or_else(Into::into, |()| Message::done(Value::Null));
    Ok(match work {
        Work::Open(settings) => {
            let place = open.applied.clone();
            link.spawn(runtime, async move {
                ended(settings.apply(&registry).await.map(|it| drop(place.set(it))))
            })
        }
        Work::Batch { calls, options } => {
            let runner = Calls::new(registry, link.clone(), options, calls.len())?;
            link.spawn(runtime, async move {
                let results = runner.batch(calls.into_iter().map(Into::into).collect()).await.into_iter();
                Message::done(
                    results.map(|(id, result)| json!([id, wire::outcome(result.outcome)])).collect(),
                )
            })
        }
        Work::Dispatch { format, reply, options } => {
            let calls = format.format().calls(&registry, &reply)?;
            let runner = Calls::new(registry.clone(), link.clone(), options, calls.len())?;
            link.spawn(runtime, async move {
                let results: Vec<_> =
                    runner.batch(calls).await.into_iter().map(|(_, result)| result).collect();
                Message::done(format.format().results_for(&registry, &reply, &results))
            })
        }
        Work::Reload => {
            let applied = open.applied.clone();
            link.spawn(runtime, async move {
                ended(if let Some(applied) = applied.get() { applied.reload().await } else { Ok(()) })
            })
        }
        Work::DeleteSession { session, user } => {
            let session = user.map(|GivenUser(user)| user.stored_session(&session)).unwrap_or(session);
            let no_store =
                || Problem::new(ProblemKind::Storage, "there is no data directory to keep state in");
            let store = open.applied.get().and_then(Applied::state).ok_or_else(no_store)?;
            link.spawn(runtime, async move { ended(store.delete_session(&session).await) })
        }
        // The next two wait for each answer, so a slow callback gets fewer, larger messages.
        Work::Changes => {
            let mut changes = registry.subscribe();
            link.clone().spawn(runtime, async move {
                loop {
                    let Change { added, updated, removed, .. } = changes.next().await;
                    link.ask("change", json!({"added": added, "updated": updated, "removed": removed})).await;
                }
            })
        }
        Work::Log => link.clone().spawn(runtime, async move {
            loop {
                log::arrival().await;
                link.ask("log", json!({})).await;
            }
        }),
    })
}
