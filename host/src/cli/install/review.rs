//! Loads a plugin that is about to be installed, describes it, and gets consent if it asks for more than before.

use anyhow::Result;
use toolcrib::install::{Candidate, Changes, Locked, Slot, Source};
use toolcrib::text::one_line;
use toolcrib::{AnyTool, Need, Plugin, Problem, ProblemKind};

use super::offer;
use super::session::Session;
use crate::install_flags::Consent;
use crate::terminal::{self, field};
use crate::{keyboard, needs};

/// A plugin that loads. It keeps no code in memory, since `update` may have many of these.
pub struct Review {
    slot: Slot,
    source: Source,
    candidate: Candidate,
    tools: Vec<String>,
    needs: Vec<Need>,
    /// It is `None` unless this is another version of what the slot has.
    changes: Option<Changes>,
    /// Its tools whose names other plugins have too, each with the other's id.
    shared_names: Vec<(String, String)>,
}

/// Whether `candidate` is what the lock records already. Two builds of a server never have the same bytes.
pub fn is_locked_version(slot: &Slot, candidate: &Candidate) -> bool {
    let new = &candidate.locked;
    slot.locked.as_ref().is_some_and(|old| {
        *new == Locked { digest: new.build.as_ref().map_or(old.digest, |_| new.digest), ..old.clone() }
    })
}

/// Shows every change, and then installs the plugins. If one may not be installed, none is, except that a person
/// can decline one and take the rest. Returns whether all were installed.
pub async fn install_all(session: &Session, reviews: &[Review], consent: &Consent) -> Result<bool> {
    reviews.iter().try_for_each(Review::show_changes)?;
    let lacks_consent = |review: &Review| {
        !consent.accept_needs && review.changes.as_ref().is_some_and(|it| !it.more_needs.is_empty())
    };
    for review in reviews {
        let Review { slot, candidate, .. } = review;
        if !(slot.is_intact && is_locked_version(slot, candidate)) {
            session.installer.is_pinned(&slot.id, candidate.locked.digest)?;
        }
        if lacks_consent(review) && !keyboard::is_attended() {
            let message =
                format_args!("nothing was changed, because the new version of `{}` asks for more", slot.id);
            return Err(Problem::new(ProblemKind::Plugin, message)
                .with_help("run this at a terminal, or pass --accept-needs")
                .into());
        }
    }
    let mut installed_all = true;
    for review in reviews {
        let id = &review.slot.id;
        if !lacks_consent(review)
            || keyboard::confirm(&format!("The new version of `{id}` asks for more. Install it?")).await
        {
            review.install(session).await?;
        } else {
            terminal::note(&format!("`{id}` was not updated"));
            installed_all = false;
        }
    }
    Ok(installed_all)
}

impl Review {
    pub async fn new(session: &Session, slot: Slot, source: Source, candidate: Candidate) -> Result<Review> {
        let builder = session.builder().await?;
        let plugin = builder.load(&slot.id, candidate.bytes()?).await?;
        plugin.warnings().iter().for_each(|warning| terminal::warning(&format!("{warning:#}")));
        let mut changes = None;
        if let Some(old) = slot.locked.as_ref().filter(|_| session.installer.has_origin(&slot, &source)) {
            let is_same = old.digest == candidate.locked.digest || is_locked_version(&slot, &candidate);
            let old_plugin = if is_same { Some(plugin.clone()) } else { old_version(session, &slot).await };
            changes = Some(Changes::between(old_plugin.as_ref(), &plugin, [old, &candidate.locked]));
        }
        let shared_names = session.installer.shared_names(&plugin, &builder.sandbox);
        Ok(Review {
            slot,
            source,
            candidate,
            tools: summaries(&plugin),
            needs: plugin.needs(),
            changes,
            shared_names,
        })
    }

    /// Prints what a new version would change.
    pub fn show_changes(&self) -> Result<()> {
        let Some(Changes { tools, more_needs, fewer_needs, dependencies, start }) = &self.changes else {
            return Ok(());
        };
        if is_locked_version(&self.slot, &self.candidate) {
            return Ok(());
        }
        let signed = |sign: &str, needs: &[Need]| {
            Vec::from_iter(needs.iter().map(|need| format!("{sign} {}", needs::describe(need))))
        };
        let or_unchanged =
            |lines: Vec<String>| if lines.is_empty() { vec!["unchanged".to_owned()] } else { lines };
        let mut report = format!("{} changes, at {}\n", self.slot.id, self.source);
        report += &field("tools", or_unchanged(tools.clone()));
        report +=
            &field("asks for", or_unchanged([signed("-", fewer_needs), signed("+", more_needs)].concat()));
        for (label, lines) in
            [("start", start), ("packages", dependencies)].into_iter().filter(|(_, lines)| !lines.is_empty())
        {
            report += &field(label, lines.clone());
        }
        terminal::print(&report)
    }

    async fn install(&self, session: &Session) -> Result<()> {
        let Review { slot, source, candidate, .. } = self;
        let action = match (is_locked_version(slot, candidate), slot.is_intact) {
            (true, true) => "already have",
            (true, false) => session.installer.restore(slot, candidate).map(|()| "restored")?,
            (false, _) => {
                session.installer.install(slot, candidate)?;
                if self.changes.is_some() { "updated" } else { "added" }
            }
        };
        let mut report = format!("{action} {} from {source}\n", slot.id);
        report += &field("file", [slot.file.display().to_string()]);
        if let Some(signer) = &candidate.signer {
            report += &field("signed by", [signer.clone()]);
        }
        // The user has already decided about what the old version asked for.
        let needs = self.changes.as_ref().filter(|_| action == "updated").map(|changes| &changes.more_needs);
        if needs.is_none() {
            report += &field("tools", self.tools.clone());
            report += &field("asks for", self.needs.iter().map(needs::describe));
        }
        terminal::print(&report)?;
        for shared in self.shared_names.chunk_by(|a, b| a.1 == b.1) {
            let tools = Vec::from_iter(shared.iter().map(|(tool, _)| one_line(tool, 256))).join(", ");
            terminal::warning(&format!(
                "`{}` and `{}` both have {tools}, so one hides the other\n  help: give one a `prefix` in the configuration",
                slot.id, shared[0].1
            ));
        }
        // An update takes its arguments from the lock, which someone else may have written.
        let typed = candidate.locked.build.as_ref().filter(|_| self.changes.is_none());
        offer::grants(session, &slot.id, needs.unwrap_or(&self.needs), typed).await
    }
}

async fn old_version(session: &Session, slot: &Slot) -> Option<Plugin> {
    let load = async {
        let bytes =
            if slot.is_intact { std::fs::read(&slot.file)? } else { session.locked(slot).await?.bytes()? };
        session.builder().await?.load(&slot.id, bytes).await
    };
    let warn = |_: &anyhow::Error| {
        terminal::warning(&format!(
            "the locked version of `{}` cannot be loaded, so all of the new one counts as new",
            slot.id
        ));
    };
    load.await.inspect_err(warn).ok()
}

fn summaries(plugin: &Plugin) -> Vec<String> {
    let row = |tool: &AnyTool| {
        let first_paragraph = tool.definition().description.trim().split("\n\n").next().unwrap_or_default();
        [one_line(tool.name(), 256), one_line(first_paragraph, 80)]
    };
    terminal::table(&Vec::from_iter(plugin.tools().iter().map(row))).lines().map(str::to_owned).collect()
}
