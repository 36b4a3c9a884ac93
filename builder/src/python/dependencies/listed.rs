//! Finds where an MCP server's folder lists its dependencies.

use std::path::Path;

use anyhow::{Context, Result, bail};
use toml::Table;

use super::requirement::{self, Requirement};
use crate::{files, sources};

const REQUIREMENTS: &str = "requirements.txt";

/// They are in `pyproject.toml`, or else in `requirements.txt`, or else at the top of a script.
pub fn of_server(folder: &Path) -> Result<Vec<Requirement>> {
    let mut listed = requirement::of_plugin(folder)?;
    if listed.is_empty() && folder.join(REQUIREMENTS).is_file() {
        listed = in_requirements_file(&files::read_text(&folder.join(REQUIREMENTS))?)?;
    }
    if listed.is_empty() {
        for script in sources::entries(folder).filter(|file| file.extension().is_some_and(|it| it == "py")) {
            let text = files::read_text(&script).unwrap_or_default();
            listed.extend(in_script(&text).with_context(|| format!("cannot read {}", script.display()))?);
        }
    }
    if listed.is_empty() {
        bail!(
            "it lists no dependencies that can be read without running its code\n  help: list them under \
             `dependencies` in the [project] table of pyproject.toml, or in {REQUIREMENTS}"
        );
    }
    Ok(listed)
}

fn in_requirements_file(text: &str) -> Result<Vec<Requirement>> {
    let mut listed = Vec::new();
    for line in text.replace("\r\n", "\n").replace('\r', "\n").replace("\\\n", " ").replace('\t', " ").lines()
    {
        let line = format!(" {line}");
        match line.split(" #").flat_map(|code| code.split(" --hash")).next().unwrap_or_default().trim() {
            // The last two stand for the server itself.
            "" | "." | "-e ." => {}
            option if option.starts_with('-') => bail!(
                "{REQUIREMENTS} has the option `{option}`\n  help: list only packages there; a registry \
                 goes in pip's own settings"
            ),
            requirement => listed.push(Requirement::parse(requirement)),
        }
    }
    Ok(listed)
}

/// Reads the comment that PEP 723 defines.
fn in_script(text: &str) -> Result<Vec<Requirement>> {
    let block = text.lines().map(str::trim_end).skip_while(|line| *line != "# /// script").skip(1);
    let lines = block.take_while(|line| *line != "# ///").map_while(|line| line.strip_prefix('#'));
    let mut metadata: Table = Vec::from_iter(lines).join("\n").parse()?;
    let listed: Option<Vec<String>> = metadata.remove("dependencies").map(|it| it.try_into()).transpose()?;
    Ok(listed.iter().flatten().map(|text| Requirement::parse(text)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wanted(listed: Result<Vec<Requirement>>) -> Vec<String> {
        listed.unwrap().into_iter().map(|it| it.wanted).collect()
    }

    #[test]
    fn a_requirements_file_is_read_as_people_and_lockers_write_it() {
        let text = "# tools\r\n-e .\r\nmcp[cli] >= 1.2\t# the SDK\r\n\r\nidna==3.7 \\\r\n  --hash=sha256:ab\r\n  # via x";
        assert_eq!(wanted(in_requirements_file(text)), ["mcp[cli] >= 1.2", "idna==3.7"]);
        assert_eq!(wanted(in_requirements_file("# old Mac\rmcp\r")), ["mcp"]);
        let refused = in_requirements_file("--no-binary :all:").unwrap_err();
        assert!(refused.to_string().contains("`--no-binary :all:`"));
    }

    #[test]
    fn a_script_may_list_its_own() {
        let text =
            "#!/usr/bin/env uv\n# /// script\n# dependencies = [\n#   \"mcp<2\",\n#\n# ]\n# ///\n# more";
        assert_eq!(wanted(in_script(text)), ["mcp<2"]);
        assert_eq!(in_script("import mcp").unwrap(), []);
    }
}
