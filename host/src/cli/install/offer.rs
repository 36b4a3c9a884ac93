//! Offers, one by one, to write the grants that a plugin asks for. The plugin chose the text of each need.

use std::path::{Path, PathBuf};

use anyhow::Result;
use toolcrib::install::Recipe;
use toolcrib::{Config, Dir, Need, units};

use super::session::{Session, USUAL_CONFIG};
use crate::keyboard::{self, ask, confirm};
use crate::{exit, needs, terminal};

/// The fields of a grant that the user supplied.
type Answers = Vec<(String, String)>;

/// Whatever is not written is printed.
pub async fn grants(session: &Session, id: &str, needs: &[Need], recipe: Option<&Recipe>) -> Result<()> {
    let own_dirs = recipe.map(named_dirs).unwrap_or_default();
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
            if let Need::Dir { guest, .. } = &need
                && own_dirs.contains(guest)
            {
                terminal::note(&format!(
                    "You gave the server a path in {guest}, so that is likely the directory to grant."
                ));
            }
            if is_for_declined_host(&need, &declined) || !offer(session, &config, id, &need).await {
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
    terminal::print(&needs::how_to_grant(id, &missing, &own_dirs, "that"))?;
    if missing.iter().any(|need| matches!(need, Need::Secret { host: None, .. })) {
        terminal::note("  Make a call first: it logs the real host and header for each secret.");
    }
    Ok(())
}

/// The directories on this machine that a server's arguments and variables name, or name a file in.
fn named_dirs(Recipe { arguments, env, .. }: &Recipe) -> Vec<String> {
    let values =
        arguments.iter().chain(env).map(|text| Path::new(text.split_once('=').map_or(&**text, |(_, it)| it)));
    let dirs = values
        .filter(|path| path.is_absolute())
        .filter_map(|path| path.ancestors().take(2).find(|it| it.is_dir()));
    // A path such as `/notes` is meant for inside the sandbox, and does not name the root.
    dirs.filter(|dir| dir.parent().is_some())
        .map(|dir| dir.components().collect::<PathBuf>().display().to_string())
        .collect()
}

fn is_for_declined_host(need: &Need, declined: &[Need]) -> bool {
    let Need::Secret { host: Some(wanted), .. } = need else { return false };
    declined.iter().any(|other| matches!(other, Need::Host { host, .. } if host == wanted))
}

/// Returns whether the grant was written.
async fn offer(session: &Session, config: &Config, id: &str, need: &Need) -> bool {
    while let Some(answers) = question(session, id, need).await {
        let Err(error) = write(session, config, id, need, answers).await else { return true };
        terminal::error(&exit::explain(&error));
        // Only a path is likely to be right the next time.
        if !matches!(need, Need::Dir { .. }) {
            break;
        }
    }
    false
}

async fn write(
    session: &Session,
    config: &Config,
    id: &str,
    need: &Need,
    mut answers: Answers,
) -> Result<()> {
    if let (Need::Dir { guest, .. }, [(_, host)]) = (need, &mut answers[..]) {
        *host = for_config(host, guest, config.named_file().unwrap_or(Path::new("")))?;
    }
    let answers = Vec::from_iter(answers.iter().map(|(name, value)| (name.as_str(), value.as_str())));
    let sandbox = &session.builder().await?.sandbox;
    session.installer.exclusively(|| config.write_grant(id, need, &answers, sandbox))?;
    let Need::Secret { from_env, .. } = need else { return Ok(()) };
    let variable = from_env.as_deref().or(answers.first().map(|(_, name)| *name));
    if let Some(name) = variable.filter(|name| std::env::var_os(name).is_none()) {
        terminal::warning(&format!(
            "{name} is not set here, and toolcrib does not start with this configuration unless it is"
        ));
    }
    Ok(())
}

/// Returns `None` if the user declines, or if the need leaves too much open to ask about.
async fn question(session: &Session, id: &str, need: &Need) -> Option<Answers> {
    let asks = format!("`{id}` asks for {}.", needs::describe(need));
    let answer = async |field: &str, question: &str| {
        let typed = ask(&format!("{asks}\n  {question}")).await;
        (!typed.is_empty()).then(|| (field.to_owned(), typed))
    };
    match need {
        Need::Secret { host: None, .. } | Need::Secret { header: None, query: None, .. } => None,
        Need::Secret { from_env: None, .. } => {
            Some(vec![answer("from_env", "The name of the variable that has it:").await?])
        }
        Need::Dir { guest, .. } => {
            let present = session.installer.granted_dir(id, guest);
            let present = present
                .map(|dir| format!("It may read {} there now, and a path replaces that. ", dir.display()));
            Some(vec![answer("host", &format!("{}Its path:", present.unwrap_or_default())).await?])
        }
        Need::Variable { name, .. } => {
            Some(vec![answer(name, "Its value, which is saved as plain text:").await?])
        }
        _ => confirm(&format!("{asks}\n  Grant it?")).await.then(Vec::new),
    }
}

/// Checks a typed path. A relative one stays relative, but in the configuration `file` it starts at that file's
/// directory and not here.
fn for_config(typed: &str, guest: &str, file: &Path) -> Result<String> {
    let typed = &keyboard::path_in(typed);
    let path = units::expand_home(Path::new(typed));
    let dir = Dir::new(&path, guest)?;
    if path.is_absolute() {
        return Ok(typed.to_owned());
    }
    let base = std::path::absolute(file)?.with_file_name("").canonicalize()?;
    let relative = pathdiff::diff_paths(dir.host(), base).unwrap_or_else(|| dir.host().to_owned());
    Ok(if relative.as_os_str().is_empty() { ".".to_owned() } else { relative.display().to_string() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_directory_that_the_user_named_is_suggested_from_the_host() {
        let folder = tempfile::tempdir().unwrap();
        let own = folder.path().display().to_string();
        let (arguments, env) = (vec!["/absent".into(), ".".into()], vec![format!("FILE={own}/memory.jsonl")]);
        assert_eq!(named_dirs(&Recipe { arguments, env, ..Recipe::default() }), [own]);
    }
}
