//! A mounted server's entry in the registry, and its current problems.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use tokio_util::sync::CancellationToken;

use super::failure::mcp_problem;
use crate::registry::{Loading, Overrides, Pending, Provider, Rank, Registry, Scope};
use crate::telemetry::counts::SERVER_FAILURES;
use crate::tool::{Problem, lock};

pub struct Registration {
    pub id: String,
    /// Cancelled when the mount is dropped or stopped.
    pub closed: CancellationToken,
    registry: Registry,
    scope: Scope,
    state: Mutex<State>,
}

struct State {
    /// Keeps `Registry::ready` waiting until the server has first answered or failed.
    loading: Option<[Loading; 2]>,
    /// Why the server is not running.
    down: Option<Problem>,
    tool_problems: Vec<Problem>,
}

impl Registration {
    pub fn new(id: &str, overrides: Overrides, registry: &Registry) -> Registration {
        let label = format!("server `{id}`");
        let pending = [Pending::Start, Pending::Source { label, rank: Rank::Server, overrides }];
        let state = Mutex::new(State {
            loading: Some(pending.map(|pending| registry.begin_loading(pending))),
            down: None,
            tool_problems: Vec::new(),
        });
        let (scope, closed) = (registry.new_scope(), CancellationToken::new());
        Registration { id: id.to_owned(), closed, registry: registry.clone(), scope, state }
    }

    pub fn problems(&self) -> Vec<Problem> {
        let state = lock(&self.state);
        let starting =
            state.loading.as_ref().map(|_| self.with_server_name(mcp_problem("has not answered yet".into())));
        starting.iter().chain(&state.down).chain(&state.tool_problems).cloned().collect()
    }

    pub fn is_running(&self) -> bool {
        let state = lock(&self.state);
        state.loading.is_none() && state.down.is_none()
    }

    /// Replaces the server's tools, or removes them if `provider` is `None`. Logs each new problem.
    pub fn set_tools(&self, provider: Option<Provider>, problems: Vec<Problem>) {
        match provider {
            Some(provider) => self.registry.update(self.scope, vec![(provider, Rank::Server)], &[]),
            None => self.registry.update(self.scope, Vec::new(), std::slice::from_ref(&self.id)),
        }
        let problems: Vec<_> = problems.into_iter().map(|problem| self.with_server_name(problem)).collect();
        let known = std::mem::replace(&mut lock(&self.state).tool_problems, problems.clone());
        for problem in problems.iter().filter(|problem| !known.contains(problem)) {
            tracing::warn!("{problem:#}");
        }
    }

    /// Records why the server is down, or that it is up. Either ends the wait for its first tools.
    pub fn set_down(&self, problem: Option<Problem>) {
        let problem = problem.map(|problem| self.with_server_name(problem));
        let mut state = lock(&self.state);
        match &problem {
            _ if problem == state.down => {}
            Some(problem) => {
                SERVER_FAILURES.fetch_add(1, Relaxed);
                tracing::warn!("{problem:#}");
            }
            None => tracing::info!("server `{}` is running again", self.id),
        }
        state.down = problem;
        state.loading = None;
    }

    pub fn close(&self) {
        self.closed.cancel();
        self.registry.close_scope(self.scope);
        lock(&self.state).loading = None;
    }

    fn with_server_name(&self, problem: Problem) -> Problem {
        problem.with_prefix(format_args!("server `{}`:", self.id))
    }
}
