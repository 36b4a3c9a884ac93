//! The targets for what clients, servers, registries and operators send to the host.

use std::io::{Cursor, Read, Seek};
use std::sync::LazyLock;

use serde_json::Value;
use tokio::runtime::{Builder, Runtime};
use toolcrib::fuzzing::{self as private, Schema};
use toolcrib::storage::{Database, Existing, Selection};
use toolcrib::text;
use wildmatch::WildMatch;

/// An MCP client's message. Plain JSON keeps its meaning, and a message's id is found without parsing all of it.
pub fn messages(input: &[u8]) -> Option<()> {
    let id = private::id_of_message(input);
    let plain: Value = serde_json::from_slice(input).ok()?;
    let mended = text::parse_json(str::from_utf8(input).unwrap()).unwrap();
    assert!(mended == plain || mended.to_string().contains("toolcrib/number"), "changed to {mended}");
    // The outline keeps only the start of a long message.
    if input.len() < 1000 && plain["id"].as_i64().is_some() {
        assert_eq!(id.as_ref(), Some(&plain["id"]));
    }
    Some(())
}

/// `[tool, result]` from an MCP server. A mended schema allows whatever a valid one did, and a result's
/// structured content is kept.
pub fn servers(input: &[u8]) -> Option<()> {
    let (tool, result): (Value, Value) = serde_json::from_slice(input).ok()?;
    if let Ok(output) = private::read_result(result.clone()) {
        assert!(output.data.is_some() || result["structuredContent"].is_null(), "its data was lost");
    }
    let definition = private::read_tool(tool.clone());
    if let Some(schema) = &definition.traits.output_schema {
        Schema::compile(schema).expect("an output schema that was kept does not compile");
    }
    let sample = &result["structuredContent"];
    Schema::compile(&tool["inputSchema"])?.check(sample).ok()?;
    let mended = Schema::compile(&definition.schema).expect("mending broke the schema");
    assert!(!sample.is_object() || mended.check(sample).is_ok(), "mended to {}", definition.schema);
    Some(())
}

/// Two lines: a schema's pattern, and a text. Rewriting never breaks a pattern that works.
pub fn patterns(input: &[u8]) -> Option<()> {
    let (pattern, text) = str::from_utf8(input).ok()?.split_once('\n')?;
    let compile = |pattern| Schema::compile(&serde_json::json!({"pattern": pattern}));
    let fits = compile(pattern.to_owned())?.check(&text.into()).is_ok();
    let plain = private::normalise_pattern(pattern);
    let again = compile(plain.clone()).unwrap_or_else(|| panic!("{plain} does not compile"));
    assert_eq!(again.check(&text.into()).is_ok(), fits, "{plain} differs");
    Some(())
}

/// Two lines: a grant's exclusion, and a path. The host agrees with a slow, obvious matcher.
pub fn exclusions(input: &[u8]) -> Option<()> {
    fn matches_start(steps: &[&str], names: &[&str]) -> bool {
        match (steps, names) {
            ([], _) | (["**"], [_, ..]) => true,
            (_, []) => false,
            (["**", rest @ ..], _) => (0..names.len()).any(|skipped| matches_start(rest, &names[skipped..])),
            ([step, steps @ ..], [name, names @ ..]) => {
                WildMatch::new(step).matches(name) && matches_start(steps, names)
            }
        }
    }
    let (pattern, path) = str::from_utf8(input).ok()?.split_once('\n')?;
    let names = Vec::from_iter(path.split('/').take(8));
    let is_excluded = private::is_excluded(pattern, &names)?;
    let shouted = Vec::from_iter(names.iter().map(|name| name.to_ascii_uppercase()));
    assert_eq!(
        private::is_excluded(pattern, &Vec::from_iter(shouted.iter().map(String::as_str))),
        Some(is_excluded)
    );

    // The slow matcher knows only lower-case ASCII, and takes exponential time in the number of `**`.
    let is_plain = input.iter().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase() && *byte != b'\\');
    (is_plain && pattern.matches("**").count() < 6).then_some(())?;
    let mut steps = Vec::from_iter(pattern.trim().split('/').filter(|step| !matches!(*step, "" | ".")));
    if !pattern.trim().trim_end_matches('/').contains('/') {
        steps.insert(0, "**");
    }
    assert_eq!(matches_start(&steps, &names), is_excluded);
    Some(())
}

/// An OCI manifest or a signature. A plugin's layer is one that the manifest lists, and a signature
/// approves only what its signed bytes name.
pub fn artifacts(input: &[u8]) -> Option<()> {
    if let Some(digest) = private::plugin_layer(input) {
        let manifest: Value = serde_json::from_slice(input).ok()?;
        assert!(manifest.to_string().to_lowercase().contains(&digest.to_string()), "{digest} is not listed");
    }
    let (message, subjects) = private::read_signature(input)?;
    // Without escapes, a digest appears in the JSON as it is.
    let message = String::from_utf8_lossy(&message).to_lowercase();
    for subject in subjects.iter().filter(|_| !message.contains('\\')) {
        assert!(
            message.contains(subject.to_string().trim_start_matches("sha256:")),
            "{subject} was not signed"
        );
    }
    Some(())
}

/// Three lines: the start and the end of a password, and the rest of a database's URL. No message shows it.
pub fn addresses(input: &[u8]) -> Option<()> {
    let mut lines = str::from_utf8(input).ok()?.splitn(3, '\n');
    let (start, end, rest) = (lines.next()?, lines.next()?, lines.next()?);
    // After `?NAME=` or an `@`, a URL can be valid and mean something else, such as a host.
    (!start.contains(['=', '@']) && !end.contains('=') && ![start, end, rest].concat().contains("SECRET"))
        .then_some(())?;
    let shown = private::describe_database(&format!("postgres://ada:{start}SECRET{end}@{rest}"));
    assert!(!shown.contains("SECRET"), "{shown}");
    Some(())
}

/// An export of state. What is imported is exported in a form that imports as the same.
pub fn exports(input: &[u8]) -> Option<()> {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());
    let round_trip = async |lines: Vec<u8>| {
        let (folder, all) = (tempfile::tempdir().unwrap(), Selection::default());
        let database = Database::sqlite(folder.path());
        let imported = database.import(&all, Cursor::new(lines), Existing::Refuse).await.ok()?.keys;
        let (mut file, mut written) = (tempfile::tempfile().unwrap(), Vec::new());
        assert_eq!(
            database.export(&all, file.try_clone().unwrap()).await.unwrap().keys,
            imported,
            "keys were lost"
        );
        file.rewind().and_then(|()| file.read_to_end(&mut written)).unwrap();
        Some(written)
    };
    // A database takes milliseconds to make, so only what parses gets one.
    private::is_export(input).then_some(())?;
    let first = RUNTIME.block_on(round_trip(input.to_vec()))?;
    let second = RUNTIME.block_on(round_trip(first.clone())).expect("its own export was refused");
    assert_eq!(String::from_utf8(second), String::from_utf8(first));
    Some(())
}
