//! Which tool holds each name. Every claim to a name is kept, so the outcome does not depend on the
//! order of loading, and a hidden tool returns when the winner leaves.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;

use super::{AnyTool, Note, Provider, search};

/// How far a source is trusted. The first wins a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    Code,
    ConfiguredFile,
    #[cfg_attr(not(feature = "mcp"), expect(dead_code))]
    Server,
    File,
}

/// Keeps one folder's or server's provider ids apart from another's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Scope(u64);

impl Scope {
    pub(super) const CODE: Scope = Scope(0);
}

/// Where a scope's providers come from.
struct Origin {
    place: PathBuf,
    /// Whether anyone still keeps them current.
    is_kept: bool,
}

type ProviderKey = (Scope, Arc<str>);
/// When the source came, then the provider's id, then the place within the provider.
type Position = (u64, Option<Arc<str>>, usize);

struct Claim {
    tool: AnyTool,
    rank: Rank,
    provider: Option<ProviderKey>,
    position: Position,
}

impl Claim {
    fn precedence(&self) -> (Rank, Option<(&str, Scope)>) {
        (self.rank, self.provider.as_ref().map(|(scope, id)| (&**id, *scope)))
    }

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
    /// For each provider, when it came and the names that it claimed.
    providers: BTreeMap<ProviderKey, (u64, Vec<String>)>,
    /// The open scopes, the oldest first.
    scopes: BTreeMap<Scope, Option<Origin>>,
    clock: u64,
    notes: Vec<Note>,
    retired: Vec<AnyTool>,
}

/// The winners at one moment.
pub(super) struct Snapshot {
    pub tools: IndexMap<String, AnyTool>,
    pub index: OnceLock<search::Index>,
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

    pub fn set_origin(&mut self, scope: Scope, place: &Path, is_kept: bool) {
        let Some(origin) = self.scopes.get_mut(&scope) else { return };
        *origin = Some(Origin { place: place.to_owned(), is_kept });
        let of_place = self.scopes.iter().filter_map(|(scope, origin)| {
            origin.as_ref().filter(|origin| origin.place == place).map(|origin| (*scope, origin.is_kept))
        });
        let mut of_place: Vec<_> = of_place.collect();
        if of_place.iter().all(|(_, is_kept)| !is_kept) {
            of_place.pop();
        }
        of_place.into_iter().filter(|(_, is_kept)| !is_kept).for_each(|(scope, _)| self.close_scope(scope));
    }

    fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    pub fn add_tool(&mut self, tool: AnyTool) {
        let position = (self.tick(), None, 0);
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
        let earlier = self.providers.get(&key).map(|(came, _)| *came);
        let came = earlier.unwrap_or_else(|| if scope == Scope::CODE { self.tick() } else { scope.0 });
        self.remove_provider(scope, &provider.id);
        self.providers
            .insert(key.clone(), (came, provider.tools.iter().map(|tool| tool.name().to_owned()).collect()));
        for (place, tool) in provider.tools.into_iter().enumerate() {
            let (tool, position) =
                (tool.provided_by(Some(key.1.clone())), (came, Some(key.1.clone()), place));
            self.add(Claim { tool, rank, provider: Some(key.clone()), position });
        }
    }

    pub fn remove_provider(&mut self, scope: Scope, id: &str) -> bool {
        let Some((key, (_, names))) = self.providers.remove_entry(&(scope, id.into())) else { return false };
        for name in names {
            let Some(claims) = self.claims.get_mut(&name) else { continue };
            let own = claims.extract_if(.., |claim| claim.provider.as_ref() == Some(&key));
            self.retired.extend(own.map(|claim| claim.tool));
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
        // Within code, or within one provider, the later tool replaces the earlier for good.
        let same_source = |other: &Claim| {
            other.rank == claim.rank && (claim.rank == Rank::Code || other.provider == claim.provider)
        };
        if let Some(at) = claims.iter().position(same_source) {
            note(&claim, &claims[at]);
            claim.position = claims[at].position.clone();
            self.retired.push(std::mem::replace(&mut claims[at], claim).tool);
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

    /// The notes made and the tools let go since the last time.
    pub fn take_effects(&mut self) -> (Vec<Note>, Vec<AnyTool>) {
        (std::mem::take(&mut self.notes), std::mem::take(&mut self.retired))
    }

    pub fn providers(&self) -> Vec<String> {
        let mut ids: Vec<_> = self.providers.iter().map(|((_, id), (came, _))| (came, id)).collect();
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
