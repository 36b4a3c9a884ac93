//! Offers, one by one, to write the grants that a plugin asks for. The plugin chose the text of each need.

use std::path::Path;

use anyhow::Result;
use toolcrib::{Config, Dir, HostGrant, Need, units};

use super::session::{Session, USUAL_CONFIG};
use crate::keyboard::{self, ask, confirm};
use crate::{exit, needs, terminal};

/// The fields of a grant that the user supplied.
type Answers = Vec<(String, String)>;

/// Whatever is not written is printed.
pub async fn grants(session: &Session, id: &str, needs: &[Need]) -> Result<()> {
    let mut missing = session.installer.unmet(id, needs);
    // A file that exists but was not named may be for some other folder.
    let config = match session.config.named_file() {
        Some(_) => Some(session.config.clone()),
        None => Some(session.config.clone().file(USUAL_CONFIG)).filter(|_| session.may_create_config),
    };
    if let Some(config) = config.filter(|_| keyboard::is_attended() && !missing.is_empty()) {
        let file = config.named_file().unwrap_or(Path::new("")).display().to_string();
        terminal::advice(&format!("What you grant is written to {file}. Press Enter to grant nothing."));
        let (asked, mut declined) = (missing.len(), Vec::new());
        for need in missing {
            if !offer(session, &config, id, &need).await {
                declined.push(need);
            }
        }
        if declined.len() < asked {
            let flag = if session.config.named_file().is_some() {
                String::new()
            } else {
                format!("; commands read it only with --config {file}")
            };
            terminal::note(&format!("wrote {} of {asked} to {file}{flag}", asked - declined.len()));
        }
        missing = declined;
    }
    if missing.is_empty() {
        return Ok(());
    }
    terminal::print(&needs::how_to_grant(id, &missing, "that"))?;
    if missing.iter().any(|need| matches!(need, Need::Secret { host: None, .. })) {
        terminal::note("  Make a call first: it logs the real host and header for each secret.");
    }
    Ok(())
}

/// Returns whether the grant was written.
async fn offer(session: &Session, config: &Config, id: &str, need: &Need) -> bool {
    while let Some(answers) = question(id, need).await {
        let Err(error) = write(session, config, id, need, &answers).await else { return true };
        terminal::error(&exit::explain(&error));
        // Only a path is likely to be right the next time.
        if !matches!(need, Need::Dir { .. }) {
            break;
        }
    }
    false
}

async fn write(session: &Session, config: &Config, id: &str, need: &Need, answers: &Answers) -> Result<()> {
    if let (Need::Dir { guest, .. }, [(_, host)]) = (need, &answers[..]) {
        Dir::new(units::expand_home(Path::new(host)), guest)?;
    }
    let answers = Vec::from_iter(answers.iter().map(|(name, value)| (name.as_str(), value.as_str())));
    let sandbox = &session.builder().await?.sandbox;
    session.installer.exclusively(|| config.write_grant(id, need, &answers, sandbox))?;
    let variable =
        answers.iter().find(|(name, _)| matches!(need, Need::Secret { .. }) && *name == "from_env");
    if let Some((_, name)) = variable.filter(|(_, name)| std::env::var_os(name).is_none()) {
        terminal::warning(&format!(
            "{name} is not set here, and toolcrib does not start with this configuration unless it is"
        ));
    }
    Ok(())
}

/// Returns `None` if the user declines, or if the need leaves too much open to ask about.
async fn question(id: &str, need: &Need) -> Option<Answers> {
    let yes_or_no = async |question: String| confirm(&question).await.then(Vec::new);
    let text = async |question: String| Some(ask(&question).await).filter(|answer| !answer.is_empty());
    match need {
        Need::Host { host, methods, paths, .. } => {
            // As the host reads it, so that the question cannot be made to say something else.
            let host = host.parse::<HostGrant>().ok()?.to_string();
            let host = if host.ends_with('*') { format!("ANY HOST ({host})") } else { host };
            let only = |kind, list: &Option<Vec<String>>| {
                list.as_ref().map(|list| format!(", with the {kind} {list:?}")).unwrap_or_default()
            };
            yes_or_no(format!(
                "Let `{id}` send requests to {host}{}{}?",
                only("methods", methods),
                only("paths", paths)
            ))
            .await
        }
        Need::Dir { guest, write, .. } => {
            let access = if *write { "read and change" } else { "read" };
            let typed = text(format!("Which directory may `{id}` {access}, as {guest:?}?")).await?;
            Some(vec![("host".to_owned(), for_config(&typed))])
        }
        Need::Secret { from_env, host: Some(host), header, query, .. } => {
            let host = host.parse::<HostGrant>().ok()?;
            let place = header
                .as_ref()
                .map(|name| format!("header {name:?}"))
                .or(query.as_ref().map(|name| format!("parameter {name:?}")))?;
            let variable = match from_env {
                Some(name) => {
                    yes_or_no(format!(
                        "Send your variable {name:?} to {host}, in the {place} of `{id}`'s requests?"
                    ))
                    .await?;
                    name.clone()
                }
                None => text(format!(
                    "Which variable has the secret to send to {host}, in the {place} of `{id}`'s requests?"
                ))
                .await?,
            };
            Some(vec![("from_env".to_owned(), variable)])
        }
        Need::Variable { name, .. } => {
            let value = text(format!(
                "What value may `{id}` see in the variable {name:?}? It is saved as plain text:"
            ))
            .await?;
            Some(vec![(name.clone(), value)])
        }
        Need::Call { tools, .. } if tools == "*" => {
            yes_or_no(format!("Let `{id}` call EVERY OTHER TOOL?")).await
        }
        Need::Call { tools, .. } => yes_or_no(format!("Let `{id}` call the tools {tools:?}?")).await,
        Need::Limit { name, amount, .. } => {
            yes_or_no(format!("Raise `{id}`'s limit on {name} to {amount}?")).await
        }
        _ => None,
    }
}

/// In the file, a relative path would start at the file's directory and not here. Dragging a folder to a
/// terminal puts quotes around it.
fn for_config(typed: &str) -> String {
    let unquoted = ['\'', '"']
        .into_iter()
        .find_map(|quote| typed.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(typed);
    let absolute = std::path::absolute(unquoted).ok().filter(|_| !unquoted.starts_with('~'));
    absolute.map_or_else(|| unquoted.to_owned(), |path| path.display().to_string())
}
