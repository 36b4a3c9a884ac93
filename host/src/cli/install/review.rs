//! Loads a plugin that is about to be installed, describes it, and gets consent if it asks for more than before.

use anyhow::Result;
use toolcrib::install::{Candidate, Changes, Locked, Slot, Source};
use toolcrib::text::one_line;
use toolcrib::{AnyTool, Need, Plugin};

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
}

/// Whether `candidate` is what the lock records already. Two builds of a server never have the same bytes.
pub fn is_locked_version(slot: &Slot, candidate: &Candidate) -> bool {
    let new = &candidate.locked;
    slot.locked.as_ref().is_some_and(|old| {
        *new == Locked { digest: new.build.as_ref().map_or(old.digest, |_| new.digest), ..old.clone() }
    })
}

impl Review {
    pub async fn new(session: &Session, slot: Slot, source: Source, candidate: Candidate) -> Result<Review> {
        let is_current = slot.is_intact && is_locked_version(&slot, &candidate);
        if !is_current {
            session.installer.is_pinned(&slot.id, candidate.locked.digest)?;
        }
        let plugin = session.builder().await?.load(&slot.id, candidate.bytes()?).await?;
        plugin.warnings().iter().for_each(|warning| terminal::warning(&format!("{warning:#}")));
        let mut changes = None;
        if let Some(old) = slot.locked.as_ref().filter(|_| session.installer.has_origin(&slot, &source)) {
            let is_same = old.digest == candidate.locked.digest || is_locked_version(&slot, &candidate);
            let old_plugin = if is_same { Some(plugin.clone()) } else { old_version(session, &slot).await };
            changes = Some(Changes::between(old_plugin.as_ref(), &plugin, [old, &candidate.locked]));
        }
        Ok(Review { slot, source, candidate, tools: summaries(&plugin), needs: plugin.needs(), changes })
    }

    /// Prints what a new version would change.
    pub fn show_changes(&self) -> Result<()> {
        let Some(Changes { tools, more_needs, fewer_needs, dependencies }) = &self.changes else {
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
        if !dependencies.is_empty() {
            report += &field("packages", dependencies.clone());
        }
        terminal::print(&report)
    }

    /// Returns whether the plugin is now installed.
    pub async fn apply(&self, session: &Session, consent: &Consent) -> Result<bool> {
        let Review { slot, source, candidate, .. } = self;
        self.show_changes()?;
        if !self.has_consent(consent).await {
            return Ok(false);
        }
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
        offer::grants(session, &slot.id, needs.unwrap_or(&self.needs)).await.map(|()| true)
    }

    async fn has_consent(&self, consent: &Consent) -> bool {
        let id = &self.slot.id;
        if consent.accept_needs || self.changes.as_ref().is_none_or(|changes| changes.more_needs.is_empty()) {
            return true;
        }
        if !keyboard::is_attended() {
            terminal::error(&format!(
                "`{id}` was not updated, because its new version asks for more\n  help: run this at a terminal, or pass --accept-needs"
            ));
            return false;
        }
        let agrees =
            keyboard::confirm(&format!("The new version of `{id}` asks for more. Install it?")).await;
        if !agrees {
            terminal::note(&format!("`{id}` was not updated"));
        }
        agrees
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
