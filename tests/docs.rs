//! Checks the manual's commands, configurations and links. Its Rust code runs as doc tests, `sdks` follows its SDK
//! guides, `interop::manual` runs what needs other programs, and tests/bindings runs what embeds the host.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use toolcrib::Config;

use crate::setup::with_package;
use crate::support::scratch::{Scratch, run};
use crate::support::{assert_has, repository};

/// Returns the language and the text of each fenced code block.
pub fn blocks(page: &str) -> Vec<(&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()).collect()
}

/// The path and text of each page in `docs/`, and of the READMEs.
fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let manual = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let plugins = fs::read_dir(repository().join("plugins")).unwrap();
    manual
        .chain(plugins.map(|entry| entry.unwrap().path().join("README.md")).filter(|page| page.exists()))
        .chain(["README.md", "CONTRIBUTING.md", "plugins/README.md"].map(|page| repository().join(page)))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
}

/// The text of the one block of a page that contains `words`.
pub fn block(page: &str, words: &str) -> String {
    let page = fs::read_to_string(repository().join(page)).unwrap();
    let found = Vec::from_iter(blocks(&page).into_iter().filter(|(_, text)| text.contains(words)));
    assert_eq!(found.len(), 1, "blocks with `{words}`");
    found[0].1.to_owned()
}

/// The commands of a `sh` or `console` block, one to a line, and the output that it shows.
fn commands_and_output(block: &str) -> (Vec<&str>, Vec<&str>) {
    let has_prompts = block.starts_with("$ ");
    let (commands, output): (Vec<_>, _) =
        block.lines().partition(|line| !has_prompts || line.starts_with("$ "));
    (commands.into_iter().map(|line| line.trim_start_matches("$ ")).collect(), output)
}

/// Runs a block in a shell, where every command must succeed and the output that it shows must appear. A server
/// on HTTP would never end, so it is left out. Returns what was printed.
pub fn replay(shell: &mut Command, block: &str) -> String {
    let (mut commands, output) = commands_and_output(block);
    commands.retain(|command| !command.contains("serve --http"));
    let script = format!("toolcrib() {{ \"$0\" \"$@\"; }}\n{}", commands.join("\n"));
    let printed = run(shell.args(["-ec", &script, env!("CARGO_BIN_EXE_toolcrib")]), b"").exits(0).stdout;
    assert_has(&printed, &output);
    printed
}

#[test]
fn every_configuration_example_is_valid() {
    let (scratch, mut checked) = (Scratch::new(), 0);
    let others = ["version = ", "[tool.toolcrib]", "dependencies = "];
    let is_configuration =
        |(kind, toml): &(&str, &str)| *kind == "toml" && !others.iter().any(|it| toml.starts_with(it));
    for (path, page) in pages() {
        for (_, toml) in blocks(&page).into_iter().filter(is_configuration) {
            Config::new()
                .file(scratch.write("c.toml", toml))
                .places()
                .unwrap_or_else(|problem| panic!("{}: {problem}", path.display()));
            checked += 1;
        }
    }
    assert!(checked >= 3);
}

/// What `docker run` starts in the manual's image, which is called `tools`. Any other line is unchanged.
fn without_docker(line: &str) -> String {
    let Some((options, arguments)) = line.strip_prefix("docker run").and_then(|it| it.split_once(" tools "))
    else {
        return line.to_owned();
    };
    let (_, entrypoint) = include_str!("../deploy/Dockerfile").split_once("ENTRYPOINT").unwrap();
    let entrypoint = serde_json::from_str::<Vec<String>>(entrypoint).unwrap().join(" ");
    format!(
        "{} {arguments}",
        if options.contains("--entrypoint toolcrib") { "toolcrib" } else { &entrypoint }
    )
}

/// This covers the commands that need a registry, a collector or minutes of building, and so are not replayed.
#[test]
fn every_command_in_the_manual_has_real_flags() {
    let (scratch, mut checked) = (Scratch::new(), 0);
    for (path, page) in pages() {
        for (_, block) in blocks(&page).into_iter().filter(|(kind, _)| matches!(*kind, "sh" | "console")) {
            let block = block.replace("\\\n", "");
            let commands = commands_and_output(&block).0.into_iter().map(without_docker);
            for words in commands.filter_map(|line| shlex::split(&line)) {
                let Some(start) = words.iter().position(|word| word == "toolcrib") else { continue };
                // The arguments are read in order, so a wrong one is refused before `--help` is reached.
                let arguments =
                    words[start + 1..].iter().take_while(|word| !matches!(word.as_str(), "--" | ">"));
                let ran = run(scratch.command(&[]).args(arguments).arg("--help"), b"");
                assert_eq!(ran.status, 0, "{}: {words:?}: {}", path.display(), ran.stderr);
                checked += 1;
            }
        }
    }
    assert!(checked > 40, "only {checked} commands were found");
}

#[test]
fn the_examples_of_setting_up_run() {
    for (page, words) in [("README.md", "toolcrib init  "), ("docs/setup.md", "toolcrib init ~")] {
        let scratch = with_package();
        scratch.write(".cursor/mcp.json", r#"{"mcpServers": {"wiki": {"url": "https://wiki.test/mcp"}}}"#);
        let mut shell = scratch.program("bash");
        shell.env("HOME", scratch.path("")).env("TOOLCRIB_STANDARD_PLUGINS", scratch.path("package"));
        assert_has(&replay(&mut shell, &block(page, words)), &["mcpServers", "mounted as [mcp.wiki]"]);
    }
}

#[tokio::test]
async fn the_examples_of_users_and_stored_data_run_and_move_to_postgres() {
    let scratch = Scratch::with(&["notes"]);
    scratch.write(
        "toolcrib.toml",
        format!("dir = 'plugins'\njournal = true\n{}", block("docs/users.md", "[users.support]")),
    );
    let replay = |block: String| {
        let tokens = [("ADA_TOKEN", "a".repeat(32)), ("SUPPORT_TOKEN", "s".repeat(32))];
        replay(scratch.program("bash").envs(tokens), &block)
    };
    assert_eq!(replay(block("docs/users.md", "toolcrib call remember")).matches("Plans").count(), 1);
    replay(block("docs/storage.md", "toolcrib state export"));
    assert_has(&scratch.read("ada.jsonl"), &["Lunch"]);
    replay(block("docs/storage.md", "toolcrib calls --user"));
    replay(block("docs/storage.md", "toolcrib backup backups"));

    let target = Scratch::on_postgres().await;
    let url = format!("'{}'", target.postgres.as_ref().unwrap());
    replay(
        block("docs/storage.md", "toolcrib migrate").replace("postgres://toolcrib@db.internal/tools", &url),
    );
    assert_has(&target.run(&["state", "list"]).exits(0).stdout, &["ada"]);
}

#[test]
fn every_relative_link_points_to_an_existing_file_and_heading() {
    let anchor = |heading: &str| {
        let is_kept = |c: &char| c.is_alphanumeric() || " -_".contains(*c);
        String::from_iter(heading.trim_start_matches('#').trim().chars().filter(is_kept))
            .to_lowercase()
            .replace(' ', "-")
    };
    let mut checked = 0;
    for (path, page) in pages() {
        let prose: String = page.split("```").step_by(2).collect();
        let links = prose.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading =
                |text: String| text.lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            let is_there = if heading.is_empty() {
                target.exists()
            } else {
                fs::read_to_string(target).is_ok_and(has_heading)
            };
            assert!(is_there, "{} links to {link}", path.display());
            checked += 1;
        }
    }
    assert!(checked > 0, "no links were found");
}
