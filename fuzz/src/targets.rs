//! The properties that must hold for any input. A target returns `None` if the parser refuses its input.

use std::sync::LazyLock;

use percent_encoding::percent_decode;
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};
use toolcrib::formats::{Anthropic, Format, Gemini, GeminiLive, OpenAi, OpenAiResponses};
use toolcrib::fuzzing::{self as private, Schema};
use toolcrib::install::Source;
use toolcrib::{Context, Definition, HostGrant, Registry, Tool, from_async_fn, text, units};
use url::Url;

/// `[schema, arguments]`. What is accepted is valid, and what was valid keeps its meaning.
pub fn arguments(input: &[u8]) -> Option<()> {
    let (source, sent) = schema_and_value(input)?;
    let schema = Schema::compile_for_arguments(&source)?;
    let sent = private::parse_arguments(sent)?;
    let (mut received, was_valid) = (sent.clone(), schema.check(&sent).is_ok());
    if let Err(error) = schema.accept(&mut received)? {
        assert!(!was_valid || error.message().contains("at most 64 bits"), "valid, but refused: {error}");
        return None;
    }
    assert_eq!(schema.check(&received), Ok(()), "accepted as {received}");
    assert!(!was_valid || means_the_same(&sent, &received), "valid, but changed to {received}");
    // Validating against the original schema checks how its references were rewritten. The validator
    // ignores an empty `$ref`, which means the root, so such a schema is skipped.
    if is_plain_2020_12(&source) && !source.to_string().contains(r#""$ref":"""#) {
        let validator = jsonschema::draft202012::options().offline().build(&source).ok()?;
        assert!(validator.is_valid(&received), "the schema as written refuses {received}");
    }
    Some(())
}

/// `[schema, value]`. Each provider gets a valid schema, and upgrading to 2020-12 does not change what is valid.
pub fn schemas(input: &[u8]) -> Option<()> {
    let (source, value) = schema_and_value(input)?;
    let registry = Registry::from_tools([echo("echo", source.clone())]).ok()?;
    let formats: [(&dyn Format, _); 5] = [
        (&OpenAi::default(), "/0/function/parameters"),
        (&OpenAiResponses::default().strict(), "/0/parameters"),
        (&Anthropic::default(), "/0/input_schema"),
        (&Anthropic::default().strict(), "/0/input_schema"),
        (&Gemini::default(), "/0/functionDeclarations/0/parameters"),
    ];
    for (format, pointer) in formats {
        let declared = format.tools(&registry);
        assert_eq!(declared.tools.as_array().unwrap().len() + declared.left_out.len(), 1);
        if let Some(written) = declared.tools.pointer(pointer) {
            assert_eq!(written["type"], "object", "{written}");
            assert!(jsonschema::draft202012::meta::is_valid(written), "not a schema: {written}");
            assert!(private::references_resolve(written), "a reference dangles: {written}");
        }
    }
    Gemini::default().calls(&registry, &json!({"functionCall": {"name": "echo", "args": value}})).unwrap();
    if is_plain_2020_12(&source) {
        let (upgraded, served) = (private::upgraded_schema(&source), private::mcp_output_schema(&source));
        let fits = |schema| Some(Schema::compile(schema)?.check(&value).is_ok());
        assert_eq!(fits(&source)?, fits(&upgraded)?, "upgraded to {upgraded}");
        assert!(!fits(&source)? || fits(&served)?, "served more strictly, as {served}");
    }
    Some(())
}

/// A model's reply. Each call that a format finds in it gets one answer.
pub fn replies(input: &[u8]) -> Option<()> {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());
    static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
        let schema =
            json!({"properties": {"a": {"type": "integer"}, "b c": {"type": "object"}, "c": {"items": {}}}});
        Registry::from_tools(["echo", "an echo"].map(|name| echo(name, schema.clone()))).unwrap()
    });
    let reply: Value = serde_json::from_slice(input).ok()?;
    let formats: [(&dyn Format, _); 5] = [
        (&OpenAi::default(), ""),
        (&OpenAiResponses::default(), ""),
        (&Anthropic::default(), "/content"),
        (&Gemini::default(), "/parts"),
        (&GeminiLive::default(), "/toolResponse/functionResponses"),
    ];
    for (format, pointer) in formats {
        let Ok(calls) = format.calls(&REGISTRY, &reply) else { continue };
        let answers = RUNTIME.block_on(format.dispatch(&REGISTRY, &reply, &Context::default())).unwrap();
        assert_eq!(answers.pointer(pointer).and_then(Value::as_array).map(Vec::len), Some(calls.len()));
    }
    Some(())
}

/// Three lines: a host, a path and a URL. A URL that is permitted lies within what was written.
pub fn grants(input: &[u8]) -> Option<()> {
    let mut lines = str::from_utf8(input).ok()?.splitn(3, '\n');
    let (written, path, url) = (lines.next()?.trim(), lines.next()?, lines.next()?);
    let grant: HostGrant = written.parse().ok()?;
    assert_eq!(grant.to_string().parse().ok().as_ref(), Some(&grant), "shown as {grant}");
    assert!(private::covers(&grant, &grant));
    grant.paths([path]).ok()?.permits("GET", url).then_some(())?;

    let (scheme, host) = written.split_once("://").unwrap_or(("https", written));
    let granted = Url::parse(&format!("{scheme}://{host}")).unwrap();
    let url = Url::parse(url).unwrap();
    assert_eq!((url.scheme(), url.port()), (granted.scheme(), granted.port()));
    let name = url.host_str().unwrap().trim_end_matches('.');
    match granted.host_str().unwrap() {
        "*" => {}
        granted => match granted.trim_end_matches('.').strip_prefix('*') {
            Some(end) => {
                assert!(end.starts_with('.') && name.ends_with(end), "{name} is not below {granted}")
            }
            None => assert_eq!(name, granted.trim_end_matches('.')),
        },
    }
    let start = Url::parse(&format!("http://host{path}")).unwrap();
    for decodings in 1..=3 {
        assert!(
            as_served(&url, decodings).starts_with(&as_served(&start, decodings)),
            "{url} leaves {start}"
        );
    }
    Some(())
}

/// A file's bytes, or one amount. An error names a line that the file has.
pub fn config(input: &[u8]) -> Option<()> {
    let toml = text::decode(input).ok()?;
    assert_ne!(units::parse_time(&toml), Ok(std::time::Duration::ZERO));
    if let Some(size) = private::parse_size(&toml) {
        assert!(size < usize::MAX, "it overflowed");
        assert_eq!(private::parse_size(&private::format_size(size).replace("bytes", "")), Some(size));
    }
    assert_ne!(units::parse_fuel(&toml), Ok(0));
    let problem = private::parse_config(&toml).err()?;
    let (line, _) = problem.message().strip_prefix("line ").and_then(|rest| rest.split_once(':')).unwrap();
    assert!((1..=toml.split('\n').count()).contains(&line.parse().unwrap()));
    Some(())
}

/// A configuration. A grant can be added to any valid one, which stays valid and loses nothing.
pub fn edits(input: &[u8]) -> Option<()> {
    let config = text::decode(input).ok()?;
    private::parse_config(&config).ok()?;
    let grants =
        toml::toml! { hosts = "new.test" dirs = { guest = "/new", host = "new" } env = { NEW = "new" } };
    for (key, item) in &grants {
        let edited = private::with_grant(&config, "p", key, item).expect("there is a place for it");
        assert_eq!(private::parse_config(&edited), Ok(()), "{edited}");
        assert_eq!(edited.matches('#').count(), config.matches('#').count(), "a comment changed in {edited}");
        // In a valid file, every CR is part of a line's end.
        let [before, after] =
            [&config, &edited].map(|text| json!(text.replace('\r', "").parse::<toml::Table>().unwrap()));
        assert!(after["plugins"].to_string().contains("\"new"), "nothing was added to {edited}");
        assert!(
            before.to_string().to_lowercase().contains("new") || is_contained(&before, &after),
            "lost from {edited}"
        );
    }
    Some(())
}

fn is_contained(part: &Value, whole: &Value) -> bool {
    match part {
        Value::Object(fields) => fields.iter().all(|(key, value)| is_contained(value, &whole[key])),
        Value::Array(items) => {
            items.iter().enumerate().all(|(index, item)| is_contained(item, &whole[index]))
        }
        _ => part == whole,
    }
}

/// A lock. It is written back with the same meaning, and each artifact's source prints as one that is equal.
pub fn locks(input: &[u8]) -> Option<()> {
    let lock = private::parse_lock(&text::decode(input).ok()?)?;
    let written = private::render_lock(&lock).unwrap();
    let again = private::parse_lock(&written).unwrap_or_else(|| panic!("unreadable: {written}"));
    // As text, since NaN is not equal to itself.
    assert_eq!(format!("{again:?}"), format!("{lock:?}"));
    for source in lock.values().filter_map(|locked| private::parse_source(&locked.source)) {
        source.name();
        if let Source::Oci(_) = source {
            assert_eq!(private::parse_source(&source.to_string()), Some(source));
        }
    }
    Some(())
}

/// An MCP client's settings. Each server that is read gives a valid section of the configuration.
pub fn lists(input: &[u8]) -> Option<()> {
    // That key would make the target read any file on this machine.
    let text = text::decode(input).ok().filter(|text| !text.contains("envFile"))?;
    for entry in private::parse_list(&text)?.entries {
        let Ok(server) = entry.server else { continue };
        let section = server.section(&entry.name);
        private::parse_config(&section).unwrap_or_else(|problem| panic!("{problem}\n{section}"));
        let _ = server.buildable();
    }
    Some(())
}

/// An entry's bytes. Only what was written is read back, and no damage goes unseen.
pub fn cache(input: &[u8]) -> Option<()> {
    let read = |entry: &[u8], name| private::read_blocks::<2>(std::io::Cursor::new(entry), name);
    let write = |first: &[u8], second: &[u8], name| {
        let mut entry = Vec::new();
        private::write_blocks(&mut entry, &[first, second], name).unwrap();
        entry
    };
    if let Some([first, second]) = read(input, "entry") {
        assert_eq!(input, write(&first, &second, "entry"));
    }

    let (&[position, bits], content) = input.split_first_chunk()?;
    let (first, second) = content.split_at(content.len() / 2);
    // Not the seeds' name: an entry that starts with a whole seed can be cut down to that seed.
    let (mut entry, position) = (write(first, second, "new"), usize::from(position));
    assert_eq!(read(&entry, "new"), Some([first.to_vec(), second.to_vec()]));
    assert_eq!(read(&entry, "other"), None);
    assert_eq!(read(&entry[..position % entry.len()], "new"), None);
    *entry.get_mut(position)? ^= bits.max(1);
    assert_eq!(read(&entry, "new"), None);
    Some(())
}

fn schema_and_value(input: &[u8]) -> Option<(Value, Value)> {
    let mut parts = serde_json::from_slice::<Vec<Value>>(input).ok()?.into_iter();
    parts.next().zip(parts.next())
}

fn echo(name: &str, schema: Value) -> impl Tool + use<> {
    from_async_fn(Definition::new(name, "Echoes.", schema), |arguments: Value, _| async { Ok(arguments) })
}

/// Dynamic references are excluded, because the host reads them as static ones.
fn is_plain_2020_12(schema: &Value) -> bool {
    let text = schema.to_string();
    !text.contains("$schema") && !text.contains("$dynamic") && jsonschema::draft202012::meta::is_valid(schema)
}

fn means_the_same(before: &Value, after: &Value) -> bool {
    match (before, after) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| means_the_same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| means_the_same(a, b))
        }
        _ => before == after,
    }
}

/// A path's segments as a careless server would find them, after decoding it several times.
fn as_served(url: &Url, decodings: usize) -> Vec<Vec<u8>> {
    let path = (0..decodings).fold(url.path().as_bytes().to_vec(), |path, _| percent_decode(&path).collect());
    let mut segments = Vec::new();
    for segment in path.split(|byte| b"/\\".contains(byte)) {
        match segment.split(|byte| *byte == b';').next().unwrap() {
            b"" | b"." => {}
            b".." => drop(segments.pop()),
            segment => segments.push(segment.to_vec()),
        }
    }
    segments
}
