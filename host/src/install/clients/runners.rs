//! Finds the package in a command line that uses `npx` or `uvx`.

use toolcrib_builder::{PLACEHOLDER_PREFIX, Package, ServerOptions};

use super::values::Value;

/// Packages that only start or reach some other server, which a plugin could not do.
const GO_BETWEENS: [&str; 7] =
    ["@smithery/cli", "envmcp", "mcp-proxy", "mcp-remote", "supergateway", "ts-node", "tsx"];
/// The runners' flags that change nothing about what is run.
const SWITCHES: [&str; 13] = [
    "--",
    "--isolated",
    "--native-tls",
    "--no-cache",
    "--no-progress",
    "--prefer-offline",
    "--prefer-online",
    "--quiet",
    "--refresh",
    "--silent",
    "--yes",
    "-q",
    "-y",
];

/// A server that can be built into a plugin.
#[derive(Debug, PartialEq)]
pub struct Buildable {
    /// `npm:…` or `pypi:…`.
    pub package: String,
    /// How to start it. Each secret is a placeholder.
    pub options: ServerOptions,
}

pub(super) fn buildable(words: &[Value], env: &[(String, Value)]) -> Result<Buildable, String> {
    let words = Vec::from_iter(words.iter().map(with_placeholder));
    let (registry, mut rest) = runner(&words).ok_or("it is not a package that npx or uvx runs")?;
    let mut from = None;
    let first = loop {
        let Some((word, after)) = rest.split_first() else { return Err("it names no package".into()) };
        rest = after;
        let (flag, mut value) =
            word.split_once('=').map_or((&**word, None), |(flag, value)| (flag, Some(value)));
        let mut take_value = || value.take().or_else(|| Some(rest.split_off_first()?.as_str()));
        match (registry, flag) {
            _ if !word.starts_with('-') => break word,
            _ if SWITCHES.contains(&flag) => {}
            ("npm", "--package" | "-p") | ("pypi", "--from") if from.is_none() => from = take_value(),
            // A plugin has the sandbox's Python.
            ("pypi", "--python" | "-p") => _ = take_value(),
            _ => return Err(format!("a build has nothing like the flag {flag}")),
        }
    };
    let package = format!("{registry}:{}", from.unwrap_or(first));
    let Some(Ok((Package { name, .. }, _))) = Package::parse(&package) else {
        return Err("its package is not from a registry".into());
    };
    if GO_BETWEENS.contains(&&*name) {
        return Err(format!("{name} only starts or reaches another server"));
    }
    let variable = |(name, value): &(String, Value)| match value {
        Value::Variable { prefix, .. } if prefix.is_empty() => (name.clone(), None),
        _ => (name.clone(), Some(with_placeholder(value))),
    };
    let options = ServerOptions {
        entry: from.map(|_| first.clone()),
        arguments: rest.to_vec(),
        variables: env.iter().map(variable).collect(),
        ..ServerOptions::default()
    };
    Ok(Buildable { package, options })
}

/// Whether `words` are a runner and its flags so far.
pub(super) fn awaits_package(words: &[Value]) -> bool {
    let words = Vec::from_iter(words.iter().map(with_placeholder));
    runner(&words).is_some_and(|(_, rest)| rest.iter().all(|word| word.starts_with('-')))
}

/// Mounting it would start copies without end.
pub(super) fn starts_toolcrib(words: &[Value]) -> bool {
    let words = Vec::from_iter(words.iter().map(with_placeholder));
    let is_toolcrib = |word: &String| program_name(word).split(['@', '=']).next() == Some("toolcrib");
    words.iter().position(is_toolcrib).is_some_and(|index| words[index..].iter().any(|word| word == "serve"))
}

/// The registry, and the runner's own arguments.
fn runner(words: &[String]) -> Option<(&'static str, &[String])> {
    let (program, rest) = words.split_first()?;
    match (&*program_name(program), rest) {
        // Windows needs a shell to start `npx`.
        ("cmd", [flag, rest @ ..]) if flag.eq_ignore_ascii_case("/c") => runner(rest),
        ("npx", _) => Some(("npm", rest)),
        ("uvx", _) => Some(("pypi", rest)),
        ("uv", [tool, run, rest @ ..]) if tool == "tool" && run == "run" => Some(("pypi", rest)),
        _ => None,
    }
}

/// The list may have been written on another system, so both kinds of slash count.
fn program_name(program: &str) -> String {
    let name = program.rsplit(['/', '\\']).next().unwrap_or(program).to_ascii_lowercase();
    name.trim_end_matches(".exe").trim_end_matches(".cmd").to_owned()
}

fn with_placeholder(value: &Value) -> String {
    match value {
        Value::Plain(text) => text.clone(),
        Value::Variable { prefix, name } => format!("{prefix}{PLACEHOLDER_PREFIX}{name}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<Value> {
        line.split(' ').map(|word| Value::Plain(word.into())).collect()
    }

    #[test]
    fn the_package_its_script_and_its_arguments_are_found() {
        for (line, package, entry, arguments) in [
            ("npx -y @a/b@1.2 -y /x", "npm:@a/b@1.2", None, "-y /x"),
            (r"cmd /c C:\node\NPX.cmd --yes b", "npm:b", None, ""),
            ("npx --package=a -y -- run --x", "npm:a", Some("run"), "--x"),
            ("/opt/bin/uvx -p 3.12 time==1.2 --zone utc", "pypi:time==1.2", None, "--zone utc"),
            ("uv tool run --from a[x]==2 run", "pypi:a[x]==2", Some("run"), ""),
        ] {
            let found = buildable(&words(line), &[]).unwrap();
            let ServerOptions { entry: script, arguments: rest, .. } = found.options;
            assert_eq!((&*found.package, script.as_deref(), &*rest.join(" ")), (package, entry, arguments));
        }
    }

    #[test]
    fn what_cannot_be_built_says_why() {
        for (line, cause) in [
            ("node server.js", "not a package that"),
            ("npx -y", "names no package"),
            ("uvx --with extra a", "--with"),
            ("uvx --from git+https://a.test/b run", "not from a registry"),
            ("npx mcp-remote@latest https://a.test", "another server"),
        ] {
            assert!(buildable(&words(line), &[]).unwrap_err().contains(cause), "{line}");
        }
    }

    #[test]
    fn toolcrib_is_recognised_however_it_is_started() {
        let starts = |line| starts_toolcrib(&words(line));
        assert!(
            ["/a/toolcrib serve", "npx -y toolcrib@1 serve", "toolcrib.exe --dir a serve"]
                .into_iter()
                .all(starts)
        );
        assert!(!starts("npx files /home/toolcrib"));
    }
}
