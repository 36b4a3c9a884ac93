//! Runs uv, with the registry settings that pip has.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::Result;

use super::requirement::{MANIFEST, Requirement};
use crate::files;
use crate::job::Job;
use crate::python::pip::{self, INSTALL_PYTHON};

/// pip's settings, which uv does not read, and the variables that tell uv the same.
const PIP_SETTINGS: [(&str, &str); 7] = [
    ("index-url", "UV_INDEX_URL"),
    ("extra-index-url", "UV_EXTRA_INDEX_URL"),
    ("find-links", "UV_FIND_LINKS"),
    ("trusted-host", "UV_INSECURE_HOST"),
    ("cert", "SSL_CERT_FILE"),
    ("client-cert", "SSL_CLIENT_CERT"),
    ("proxy", "ALL_PROXY"),
];

pub struct Uv<'a> {
    pub job: &'a Job<'a>,
    programs: PathBuf,
    /// Where its input files are written.
    work: &'a Path,
    variables: Vec<(&'static str, String)>,
    has_no_index: bool,
}

impl<'a> Uv<'a> {
    pub fn new(job: &'a Job, work: &'a Path) -> Result<Uv<'a>> {
        let programs = pip::install_componentizer(job)?;
        let listed = job.run(
            "reading pip's settings",
            pip::pip(job, &programs).args(["config", "list"]),
            INSTALL_PYTHON,
        )?;
        let variables = PIP_SETTINGS.iter().filter(|(_, variable)| env::var_os(variable).is_none());
        let variables = variables
            .filter_map(|(key, variable)| Some((*variable, for_uv(key, &pip_setting(&listed, key)?)?)));
        let is_on = |value: String| ["1", "true", "yes", "on"].contains(&value.to_lowercase().as_str());
        let has_no_index = pip_setting(&listed, "no-index").is_some_and(is_on);
        Ok(Uv { job, programs, work, variables: variables.collect(), has_no_index })
    }

    /// `uv pip SUBCOMMAND`, for the Python at `python` or else the one that uv was installed with.
    pub fn pip(&self, subcommand: &str, python: Option<&Path>) -> Command {
        let mut uv = self.job.command(self.programs.join("uv"));
        uv.args(["pip", subcommand, "--no-python-downloads", "--system-certs", "--color=never", "--quiet"]);
        // As with pip, a later registry may supply a version that the first one lacks.
        uv.args(["--index-strategy=unsafe-first-match"]).args(self.has_no_index.then_some("--no-index"));
        // uv looks for its own settings in the manifest, and stops at one that is in UTF-16.
        if fs::read(self.job.project.join(MANIFEST)).is_ok_and(|bytes| str::from_utf8(&bytes).is_err()) {
            uv.arg("--no-config");
        }
        uv.arg("--python").arg(python.map_or(self.programs.join("python"), Path::to_owned));
        uv.envs(self.variables.iter().cloned());
        uv
    }

    pub fn run(&self, step: &str, command: &mut Command) -> Result<String> {
        self.job.run(step, command, INSTALL_PYTHON)
    }

    /// Writes an input file for a command, and returns its path.
    pub fn input(&self, name: &str, lines: impl IntoIterator<Item = String>) -> Result<PathBuf> {
        let path = self.work.join(name);
        files::write(&path, Vec::from_iter(lines).join("\n")).map(|()| path)
    }

    /// No version matches, so not even a dependency can pull in someone else's package named toolcrib.
    pub fn exclude_sdk(&self, command: &mut Command) -> Result<()> {
        command.arg("--constraints").arg(self.input("constraints.txt", ["toolcrib<0".to_owned()])?);
        Ok(())
    }
}

/// Building a package runs its code outside the sandbox, so that is allowed only for source that the
/// project names by its location.
pub fn forbid_builds(command: &mut Command, requirements: &[Requirement]) {
    command.arg("--only-binary=:all:");
    let sources = requirements.iter().filter(|it| it.is_direct() && !it.wanted.contains(".whl"));
    command.args(sources.map(|source| format!("--no-binary={}", source.name)));
}

/// Finds a value in the output of `pip config list`, whose lines look like `global.index-url='…'`.
fn pip_setting(listed: &str, key: &str) -> Option<String> {
    [":env:", "install", "global"].iter().find_map(|section| {
        let start = format!("{section}.{key}=");
        let value = listed.lines().find_map(|line| line.strip_prefix(&start))?;
        Some(value.trim_matches(['\'', '"']).replace(r"\\", "\0").replace(r"\n", " ").replace('\0', r"\"))
    })
}

fn for_uv(key: &str, value: &str) -> Option<String> {
    // pip ignores a folder of wheels that does not exist, and uv does not.
    let exists = |place: &&str| place.contains("://") || Path::new(place).exists();
    let value = match key {
        "find-links" => Vec::from_iter(value.split_whitespace().filter(exists)).join(","),
        _ => value.trim().to_owned(),
    };
    Some(value).filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::pip_setting;

    #[test]
    fn the_environment_overrides_pips_files() {
        let listed = r":env:.index-url='http://a.test'
global.index-url='http://b.test'
global.extra-index-url='\nhttp://c.test\nhttp://d.test'
install.cert='C:\\new\\ca.pem'";
        let values = ["index-url", "extra-index-url", "cert", "proxy"].map(|key| pip_setting(listed, key));
        let expected =
            [Some("http://a.test"), Some(" http://c.test http://d.test"), Some(r"C:\new\ca.pem"), None];
        assert_eq!(values.each_ref().map(Option::as_deref), expected);
    }
}
