//! Chooses a version of each dependency, for the plugin's Python and platform.
//!
//! uv has no WASI platform. So it resolves for all platforms, with each requirement under a marker that
//! only the plugin satisfies. Any wheel then counts, which keeps a package with native code from being
//! replaced by some old version that had none.

use std::process::Command;

use anyhow::{Context, Result, anyhow};
use toml::{Table, Value};

use super::requirement::Requirement;
use super::uv::{Uv, forbid_builds};

/// The Python version inside componentize-py, and the older ones whose wheels may supply Python files.
pub const PYTHONS: [&str; 6] = ["3.14", "3.13", "3.12", "3.11", "3.10", "3.9"];
/// The platform whose extension modules `native` can adapt.
pub const WASM_PLATFORM: &str = "wasm32-pyemscripten_2026_0";
/// The platform whose wheels supply the Python files of any other package with native code.
pub const OTHER_PLATFORM: &str = "x86_64-manylinux_2_40";
/// How the names of wheels end.
pub const PURE_WHEEL: &str = "-none-any.whl";
pub const WASM_WHEEL: &str = "_wasm32.whl";
const PLUGIN: &str = "python_full_version == '3.14.0' and sys_platform == 'wasi' and platform_system == 'wasi' \
    and os_name == 'posix' and platform_machine == 'wasm32' and implementation_name == 'cpython' \
    and platform_python_implementation == 'CPython'";
/// The lines that are shown from each end of a long explanation.
const EXPLANATION_ENDS: usize = 5;

#[derive(Clone, Debug)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub source: Source,
    /// The SHA-256 digests of the wheels that may be installed. It is empty if they are not locked.
    pub required_hashes: Vec<String>,
    /// The name and the SHA-256 digest of each wheel, as far as the registry gives them.
    pub wheels: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    PureWheel,
    WasmWheel,
    /// It has wheels only for other platforms. `with_wasm` is a version that has a WebAssembly one.
    OtherPlatform {
        with_wasm: Option<String>,
    },
    /// The project names its location.
    Direct,
}

impl Package {
    pub fn pin(&self) -> String {
        format!("{}=={}", self.name, self.version)
    }

    /// The pin as a line of a requirements file, with any hashes for uv to check.
    pub fn line(&self) -> String {
        self.required_hashes.iter().fold(self.pin(), |line, hash| format!("{line} --hash=sha256:{hash}"))
    }

    fn major(&self) -> Option<u64> {
        self.version.split('.').next()?.parse().ok()
    }
}

pub fn resolve(uv: &Uv, requirements: &[Requirement], advice: &str) -> Result<Vec<Package>> {
    let mut requirements = requirements.to_vec();
    let mut packages = solve(uv, &requirements, &[]).map_err(|error| explain(error, advice))?;
    note_old_versions(uv, &requirements, &packages);

    // The makers' WebAssembly wheel may be for another version than the newest, or for a pre-release.
    let mut checked: Vec<Package> = Vec::new();
    let was_checked = |checked: &[Package], it: &Package| checked.iter().any(|other| other.pin() == it.pin());
    while let Some(package) = packages.iter().find(|it| {
        it.source != Source::PureWheel && it.source != Source::Direct && !was_checked(&checked, it)
    }) {
        // A WebAssembly wheel among those for all platforms may be for another Python.
        let mut package = Package { source: Source::OtherPlatform { with_wasm: None }, ..package.clone() };
        if let Some(with_wasm) = with_wasm_wheel(uv, &package.pin()) {
            package = with_wasm;
        } else if let Some(other) = with_wasm_wheel(uv, &package.name) {
            let changed = [&requirements[..], &[Requirement::parse(&other.pin())]].concat();
            match solve(uv, &changed, &[]) {
                Ok(solution) if fell_back(&packages, &solution).next().is_none() => {
                    (requirements, packages) = (changed, solution)
                }
                _ => package.source = Source::OtherPlatform { with_wasm: Some(other.version) },
            }
        }
        checked.push(package);
    }
    let final_form =
        |package: Package| checked.iter().find(|it| it.pin() == package.pin()).cloned().unwrap_or(package);
    Ok(packages.into_iter().map(final_form).collect())
}

fn solve(uv: &Uv, requirements: &[Requirement], options: &[&str]) -> Result<Vec<Package>> {
    let mut command = uv.pip("compile", None);
    command.arg(uv.input("requirements.in", requirements.iter().map(|it| it.line(Some(PLUGIN))))?);
    command.args(["--universal", "--python-version", PYTHONS[PYTHONS.len() - 1]]).args(options);
    uv.exclude_sdk(&mut command)?;
    forbid_builds(&mut command, requirements);
    lock(uv, &mut command)
}

/// The newest version that matches `wanted` and runs on WebAssembly, if it has native code.
fn with_wasm_wheel(uv: &Uv, wanted: &str) -> Option<Package> {
    let mut command = one_package(uv, wanted, PYTHONS[0], WASM_PLATFORM)?;
    let attempt =
        |command: &mut Command| lock(uv, command).ok()?.pop().filter(|it| it.source == Source::WasmWheel);
    attempt(&mut command).or_else(|| attempt(command.arg("--prerelease=allow")))
}

/// Adds the wheels of a package that will come from another platform. Resolving for the plugin leaves those out.
pub fn with_wheels(uv: &Uv, package: Package) -> Package {
    if !matches!(package.source, Source::OtherPlatform { .. }) {
        return package;
    }
    let for_python =
        |python| lock(uv, &mut one_package(uv, &package.pin(), python, OTHER_PLATFORM)?).ok()?.pop();
    let wheels = PYTHONS.into_iter().find_map(for_python).map(|found| found.wheels).unwrap_or_default();
    Package { wheels, ..package }
}

fn one_package(uv: &Uv, wanted: &str, python: &str, platform: &str) -> Option<Command> {
    let mut command = uv.pip("compile", None);
    command.arg(uv.input("requirements.in", [wanted.to_owned()]).ok()?);
    command.args([
        "--no-deps",
        "--only-binary=:all:",
        "--python-version",
        python,
        "--python-platform",
        platform,
    ]);
    Some(command)
}

fn lock(uv: &Uv, compile: &mut Command) -> Result<Vec<Package>> {
    let lock = uv.run("resolving dependencies", compile.arg("--format=pylock.toml"))?;
    let lock: Table = lock.parse().context("uv printed an invalid lock file")?;
    Ok(items(lock.get("packages")).iter().map(package).collect())
}

fn package(entry: &Value) -> Package {
    let text = |table: &Value, key| table.get(key).and_then(Value::as_str).unwrap_or_default().to_owned();
    let wheel = |wheel: &Value| {
        let name =
            ["name", "url", "path"].map(|key| text(wheel, key)).into_iter().find(|it| it.ends_with(".whl"));
        (
            name.unwrap_or_default(),
            wheel.get("hashes").map(|hashes| text(hashes, "sha256")).unwrap_or_default(),
        )
    };
    let wheels = Vec::from_iter(items(entry.get("wheels")).iter().map(wheel));
    let has_wheel = |ending| wheels.iter().any(|(name, _)| name.ends_with(ending));
    let source = if ["archive", "directory", "vcs"].iter().any(|key| entry.get(key).is_some()) {
        Source::Direct
    } else if has_wheel(PURE_WHEEL) {
        Source::PureWheel
    } else if has_wheel(WASM_WHEEL) {
        Source::WasmWheel
    } else {
        Source::OtherPlatform { with_wasm: None }
    };
    Package {
        name: text(entry, "name"),
        version: text(entry, "version"),
        source,
        required_hashes: Vec::new(),
        wheels,
    }
}

fn items(list: Option<&Value>) -> &[Value] {
    list.and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// The packages whose major version is lower in `after`.
fn fell_back<'a>(
    before: &'a [Package],
    after: &'a [Package],
) -> impl Iterator<Item = (&'a Package, &'a Package)> {
    let pairs = before.iter().filter_map(|old| Some((old, after.iter().find(|new| new.name == old.name)?)));
    pairs.filter(|(old, new)| new.major() < old.major())
}

/// A resolver goes back through a package's versions without a word, until one's dependencies can be had.
fn note_old_versions(uv: &Uv, requirements: &[Requirement], packages: &[Package]) {
    let newest = solve(uv, requirements, &["--no-deps"]).unwrap_or_default();
    for (Package { name, version: newest, .. }, chosen) in fell_back(&newest, packages) {
        let chosen = &chosen.version;
        uv.job
            .host
            .note(&format!("using {name} {chosen}, not {newest}; require `{name}>={newest}` to see why"));
    }
}

/// Shortens uv's explanation, which repeats the plugin's marker and may go through every version.
fn explain(error: anyhow::Error, advice: &str) -> anyhow::Error {
    let mut text = format!("{error:#}");
    while let Some((start, end)) =
        text.find("{python_full_version").and_then(|start| Some((start, start + text[start..].find('}')?)))
    {
        text.replace_range(start..=end, "");
    }
    // These lines are about flags that the author did not pass.
    let is_noise = |line: &str| {
        ["for split (markers", "--no-build", "active Python version"].iter().any(|it| line.contains(it))
    };
    let mut lines: Vec<_> = text.lines().filter(|line| !line.is_empty() && !is_noise(line)).collect();
    if lines.len() > 2 * EXPLANATION_ENDS {
        lines.splice(EXPLANATION_ENDS..lines.len() - EXPLANATION_ENDS, ["         …"]);
    }
    let help = format!(
        "  help: source packages are not built, since that would run their code outside the sandbox;\n        {advice}"
    );
    if text.contains("no usable wheels") {
        lines.push(&help);
    }
    anyhow!(lines.join("\n"))
}
