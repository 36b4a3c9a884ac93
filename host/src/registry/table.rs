//! Decides which tool wins each name. Every tool that claims a name is kept, so the outcome does not
//! depend on the order of loading, and a hidden tool comes back when the winner is removed.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;

use super::{AnyTool, Note, Provider, search};

/// How much a source is trusted. In a name conflict, the variant that is listed first wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    /// Registered by the embedding program.
    Code,
    /// A plugin that has settings of its own.
    ConfiguredFile,
    /// A mounted MCP server.
    #[cfg_attr(not(feature = "mcp"), expect(dead_code))]
    Server,
    /// Any other plugin in a folder.
    File,
}

/// Keeps one folder's or server's provider ids apart from another's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Scope(u64);

impl Scope {
    pub(super) const CODE: Scope = Scope(0);
}

/// The folder that a scope's providers come from.
struct Origin {
    folder: PathBuf,
    /// Whether a watch still keeps them up to date.
    is_watched: bool,
}

type ProviderKey = (Scope, Arc<str>);

/// A tool's position in the listing, compared field by field.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    /// When its source was added, by [`Table::clock`].
    added: u64,
    provider: Option<Arc<str>>,
    /// Its index within the provider.
    index: usize,
}

struct ProviderEntry {
    /// When it was first added, by [`Table::clock`]. A folder's providers share their scope's time.
    added: u64,
    /// The names of its tools.
    names: Vec<String>,
}

/// One tool's claim to its name.
struct Claim {
    tool: AnyTool,
    rank: Rank,
    provider: Option<ProviderKey>,
    position: Position,
}

impl Claim {
    /// The claim with the lowest value wins.
    fn precedence(&self) -> (Rank, Option<(&str, Scope)>) {
        (self.rank, self.provider.as_ref().map(|(scope, id)| (&**id, *scope)))
    }

    /// Where the tool came from, in words for a [`Note`].
    fn source(&self) -> String {
        match (&self.provider, self.rank) {
            (None, _) => "code".to_owned(),
            (Some((_, id)), Rank::Code) => format!("provider `{id}`"),
            (Some((_, id)), Rank::Server) => format!("server `{id}`"),
            (Some((_, id)), Rank::ConfiguredFile | Rank::File) => format!("plugin `{id}`"),
        }
    }
}

#[derive(Default)]
pub(super) struct Table {
    /// For each name its claims, the winner first.
    claims: HashMap<String, Vec<Claim>>,
    providers: BTreeMap<ProviderKey, ProviderEntry>,
    /// The open scopes, the oldest first.
    scopes: BTreeMap<Scope, Option<Origin>>,
    /// A counter that orders additions.
    clock: u64,
    /// The notes that have not been published yet.
    notes: Vec<Note>,
    /// Removed tools, to be dropped once the table is unlocked.
    removed: Vec<AnyTool>,
}

/// The tool that wins each name at one moment, in listing order.
pub(super) struct Snapshot {
    pub tools: IndexMap<String, AnyTool>,
    index: OnceLock<search::Index>,
}

impl Snapshot {
    /// The tools that match `query`, the best first. A tool whose name is the whole query comes first.
    pub fn search(&self, query: &str) -> impl Iterator<Item = &AnyTool> {
        let index =
            self.index.get_or_init(|| search::Index::of(self.tools.values().map(AnyTool::definition)));
        let mut scores = index.scores(query);
        if let Some(named) = self.tools.get_index_of(query.trim()) {
            scores[named] = f32::INFINITY;
        }
        let mut found: Vec<_> =
            scores.into_iter().zip(self.tools.values()).filter(|(score, _)| *score > 0.0).collect();
        found.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        found.into_iter().map(|(_, tool)| tool)
    }
}

impl Table {
    pub fn new_scope(&mut self) -> Scope {
        let scope = Scope(self.tick());
        self.scopes.insert(scope, None);
        scope
    }

    pub fn is_open(&self, scope: Scope) -> bool {
        self.scopes.contains_key(&scope)
    }

    pub fn close_scope(&mut self, scope: Scope) {
        self.scopes.remove(&scope);
        let ids: Vec<_> =
            self.providers.keys().filter(|key| key.0 == scope).map(|key| key.1.clone()).collect();
        for id in ids {
            self.remove_provider(scope, &id);
        }
    }

    pub fn set_origin(&mut self, scope: Scope, folder: &Path, is_watched: bool) {
        let Some(origin) = self.scopes.get_mut(&scope) else { return };
        *origin = Some(Origin { folder: folder.to_owned(), is_watched });
        let mut unwatched = Vec::new();
        let mut has_watch = false;
        for (scope, origin) in &self.scopes {
            match origin.as_ref().filter(|origin| origin.folder == folder) {
                Some(origin) if origin.is_watched => has_watch = true,
                Some(_) => unwatched.push(*scope),
                None => {}
            }
        }
        // With no watch left, the newest scope keeps serving the folder's tools.
        if !has_watch {
            unwatched.pop();
        }
        for scope in unwatched {
            self.close_scope(scope);
        }
    }

    fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    pub fn add_tool(&mut self, tool: AnyTool) {
        let position = Position { added: self.tick(), provider: None, index: 0 };
        self.add(Claim { tool: tool.provided_by(None), rank: Rank::Code, provider: None, position });
    }

    pub fn remove_tool(&mut self, name: &str) -> Option<AnyTool> {
        let claims = self.claims.get_mut(name)?;
        let winner = claims.remove(0);
        if claims.is_empty() {
            self.claims.remove(name);
        }
        Some(winner.tool)
    }

    pub fn set_provider(&mut self, scope: Scope, provider: Provider, rank: Rank) {
        let key = (scope, provider.id.clone());
        let earlier = self.providers.get(&key).map(|entry| entry.added);
        let added = earlier.unwrap_or_else(|| if scope == Scope::CODE { self.tick() } else { scope.0 });
        self.remove_provider(scope, &provider.id);
        let names = provider.tools.iter().map(|tool| tool.name().to_owned()).collect();
        self.providers.insert(key.clone(), ProviderEntry { added, names });
        for (index, tool) in provider.tools.into_iter().enumerate() {
            let tool = tool.provided_by(Some(provider.id.clone()));
            let position = Position { added, provider: Some(provider.id.clone()), index };
            self.add(Claim { tool, rank, provider: Some(key.clone()), position });
        }
    }

    pub fn remove_provider(&mut self, scope: Scope, id: &str) -> bool {
        let Some((key, entry)) = self.providers.remove_entry(&(scope, id.into())) else { return false };
        for name in entry.names {
            let Some(claims) = self.claims.get_mut(&name) else { continue };
            let own = claims.extract_if(.., |claim| claim.provider.as_ref() == Some(&key));
            self.removed.extend(own.map(|claim| claim.tool));
            if claims.is_empty() {
                self.claims.remove(&name);
            }
        }
        true
    }

    fn add(&mut self, mut claim: Claim) {
        let claims = self.claims.entry(claim.tool.name().to_owned()).or_default();
        let mut note = |winner: &Claim, loser: &Claim| {
            self.notes.push(Note {
                name: winner.tool.name().to_owned(),
                winner: winner.source(),
                loser: loser.source(),
            });
        };
        // Among tools from code, or within one provider, a later tool permanently replaces an earlier
        // one.
        let same_source = |other: &Claim| {
            other.rank == claim.rank && (claim.rank == Rank::Code || other.provider == claim.provider)
        };
        if let Some(at) = claims.iter().position(same_source) {
            note(&claim, &claims[at]);
            claim.position = claims[at].position.clone();
            self.removed.push(std::mem::replace(&mut claims[at], claim).tool);
            return;
        }
        let at = claims.partition_point(|other| other.precedence() < claim.precedence());
        match claims.first() {
            Some(loser) if at == 0 => note(&claim, loser),
            Some(winner) => note(winner, &claim),
            None => claims.reserve_exact(1),
        }
        claims.insert(at, claim);
    }

    /// Takes the notes and the removed tools that have accumulated since the last call.
    pub fn take_effects(&mut self) -> (Vec<Note>, Vec<AnyTool>) {
        (std::mem::take(&mut self.notes), std::mem::take(&mut self.removed))
    }

    /// The rank of the source whose tool has this name.
    pub fn rank_of(&self, name: &str) -> Option<Rank> {
        Some(self.claims.get(name)?.first()?.rank)
    }

    pub fn providers(&self) -> Vec<String> {
        let mut ids: Vec<_> = self.providers.iter().map(|((_, id), entry)| (entry.added, id)).collect();
        ids.sort();
        ids.into_iter().map(|(_, id)| id.to_string()).collect()
    }

    pub fn snapshot(&self) -> Snapshot {
        let mut winners: Vec<_> =
            self.claims.iter().filter_map(|(name, claims)| Some((name, claims.first()?))).collect();
        winners.sort_unstable_by(|a, b| (&a.1.position, a.0).cmp(&(&b.1.position, b.0)));
        let tools = winners.into_iter().map(|(name, claim)| (name.clone(), claim.tool.clone())).collect();
        Snapshot { tools, index: OnceLock::new() }
    }
}
