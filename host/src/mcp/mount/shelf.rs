//! A server's place in the registry, and what is wrong with it.

use std::sync::Mutex;

use tokio_util::sync::CancellationToken;

use crate::registry::{Loading, Provider, Rank, Registry, Scope};
use crate::tool::{Problem, lock};

pub struct Shelf {
    pub id: String,
    pub closed: CancellationToken,
    registry: Registry,
    scope: Scope,
    state: Mutex<State>,
}

struct State {
    loading: Option<Loading>,
    down: Option<Problem>,
    of_tools: Vec<Problem>,
}

impl Shelf {
    pub fn new(id: &str, registry: &Registry) -> Shelf {
        let state =
            Mutex::new(State { loading: Some(registry.begin_loading()), down: None, of_tools: Vec::new() });
        let (scope, closed) = (registry.new_scope(), CancellationToken::new());
        Shelf { id: id.to_owned(), closed, registry: registry.clone(), scope, state }
    }

    pub fn problems(&self) -> Vec<Problem> {
        let state = lock(&self.state);
        let starting = state
            .loading
            .as_ref()
            .map(|_| self.named(super::connection::problem("has not answered yet".into())));
        starting.iter().chain(&state.down).chain(&state.of_tools).cloned().collect()
    }

    pub fn set_tools(&self, provider: Option<Provider>, problems: Vec<Problem>) {
        match provider {
            Some(provider) => self.registry.update(self.scope, vec![(provider, Rank::Server)], &[]),
            None => self.registry.update(self.scope, Vec::new(), std::slice::from_ref(&self.id)),
        }
        let problems: Vec<_> = problems.into_iter().map(|problem| self.named(problem)).collect();
        let known = std::mem::replace(&mut lock(&self.state).of_tools, problems.clone());
        problems
            .iter()
            .filter(|problem| !known.contains(problem))
            .for_each(|problem| tracing::warn!("{problem:#}"));
    }

    /// Records why the server is down, or that it is up. Either ends the wait for its first tools.
    pub fn set_down(&self, problem: Option<Problem>) {
        let problem = problem.map(|problem| self.named(problem));
        let mut state = lock(&self.state);
        match &problem {
            _ if problem == state.down => {}
            Some(problem) => tracing::warn!("{problem:#}"),
            None => tracing::info!("server `{}` is running again", self.id),
        }
        (state.down, state.loading) = (problem, None);
    }

    pub fn close(&self) {
        self.closed.cancel();
        self.registry.close_scope(self.scope);
        lock(&self.state).loading = None;
    }

    fn named(&self, problem: Problem) -> Problem {
        problem.with_prefix(format_args!("server `{}`:", self.id))
    }
}
