//! The official conformance suite, against the library's HTTP server with the tools that it asks for.

use std::sync::atomic::{AtomicUsize, Ordering};

use tempfile::TempDir;
use toolcrib::{Attachment, Context, Definition, Level, Output, Overrides, Provider, Registry, Value, json};

use super::node;
use crate::mcp::client::{CURRENT, EARLIER};
use crate::mcp::harness::{Running, command, definition, native};
use crate::support::{repository, soon};

const BOTH: &[&str] = &[EARLIER, CURRENT];
const SCENARIOS: [(&str, &[&str]); 27] = [
    ("server-initialize", &[EARLIER]),
    ("server-session-lifecycle", &[EARLIER]),
    ("server-stateless", &[CURRENT]),
    ("logging-set-level", &[EARLIER]),
    ("ping", &[EARLIER]),
    ("tools-list", BOTH),
    ("tools-call-simple-text", BOTH),
    ("tools-call-image", BOTH),
    ("tools-call-audio", BOTH),
    ("tools-call-embedded-resource", BOTH),
    ("tools-call-mixed-content", BOTH),
    ("tools-call-with-logging", &[EARLIER]),
    ("tools-call-error", BOTH),
    ("tools-call-with-progress", BOTH),
    ("tools-call-elicitation", &[EARLIER]),
    ("input-required-result-request-state", &[CURRENT]),
    ("input-required-result-missing-input-response", &[CURRENT]),
    ("input-required-result-result-type", &[CURRENT]),
    ("input-required-result-unsupported-methods", &[CURRENT]),
    ("input-required-result-tampered-state", &[CURRENT]),
    ("input-required-result-validate-input", &[CURRENT]),
    ("json-schema-2020-12", BOTH),
    ("server-sse-multiple-streams", BOTH),
    ("dns-rebinding-protection", BOTH),
    ("caching", &[CURRENT]),
    ("http-header-validation", &[CURRENT]),
    ("http-custom-header-server-validation", &[CURRENT]),
];
/// Checks in those scenarios that test features which toolcrib does not offer. docs/mcp.md gives the reasons.
const NOT_APPLICABLE: [&str; 7] = [
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
    "sep-2575-server-sends-prompts-list-changed-on-subscription",
    "sep-2549-prompts-list-caching-hints",
    "sep-2549-resources-list-caching-hints",
    "sep-2549-resources-templates-list-caching-hints",
    "sep-2549-resources-read-caching-hints",
];

fn registry() -> Registry {
    let registry = Registry::new();
    let image = || Attachment::new("image/png", *b"\x89PNG");
    let resource = || Attachment::new("text/plain", "text").with_uri("test://resource");
    let fixed = [
        ("test_simple_text", Output::text("text")),
        ("test_image_content", Output::default().with_attachment(image())),
        ("test_audio_content", Output::default().with_attachment(Attachment::new("audio/wav", *b"RIFF"))),
        ("test_embedded_resource", Output::default().with_attachment(resource())),
        (
            "test_multiple_content_types",
            Output::text("text").with_attachment(image()).with_attachment(resource()),
        ),
    ];
    let fixed = fixed.map(|(name, output)| native(definition(name), move |_, _| Ok(output.clone())));
    registry.register_all(fixed).unwrap();
    registry.register(native(definition("test_error_handling"), |_, _| Err("it failed".into()))).unwrap();

    let report = |_, context: &Context| {
        for done in [0.0, 50.0, 100.0] {
            context.progress(done, Some(100.0), None);
            context.log(Level::Info, format!("at {done}"));
        }
        Ok("done".into())
    };
    let reporting = [
        "test_tool_with_logging",
        "test_tool_with_progress",
        "test_logging_tool",
        "test_streaming_elicitation",
    ];
    registry.register_all(reporting.map(|name| native(definition(name), report))).unwrap();

    let asking = [
        "test_elicitation",
        "test_input_required_result_elicitation",
        "test_input_required_result_request_state",
        "test_input_required_result_tampered_state",
    ];
    let approved = asking.map(|name| native(definition(name), |_, _| Ok("approved".into())));
    let overrides =
        asking.into_iter().fold(Overrides::new(), |overrides, name| overrides.approval(name, true));
    registry.add_provider(overrides.apply(Provider::new("asking", approved).unwrap()).unwrap()).unwrap();

    let (changing, count) = (registry.clone(), AtomicUsize::new(0));
    let change = move |_, _: &Context| {
        let name = format!("added_{}", count.fetch_add(1, Ordering::Relaxed));
        changing.register(native(definition(&name), |_, _| Ok("".into()))).unwrap();
        Ok("changed".into())
    };
    registry.register(native(definition("test_trigger_tool_change"), change)).unwrap();

    let text = json!({"type": "string"});
    let current_draft = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {"address": {"$anchor": "addressDef", "type": "object", "properties": {"street": text, "city": text}}},
        "properties": {
            "name": text, "phone": text, "email": text,
            "address": {"$ref": "#/$defs/address"},
            "contactMethod": {"type": "string", "enum": ["phone", "email"]},
        },
        "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
        "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
        "additionalProperties": false,
    });
    let mirrored = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "properties": {"region": {"type": "string", "x-mcp-header": "Region"}},
    });
    let schemas = [("json_schema_2020_12_tool", current_draft), ("test_custom_headers", mirrored)];
    let tool = |(name, schema)| native(Definition::new(name, "A tool.", schema), |_, _| Ok("done".into()));
    registry.register_all(schemas.map(tool)).unwrap();
    registry
}

async fn run(version: &str) {
    let server = Running::serving(&registry()).await;
    let mut failures = Vec::new();
    for (scenario, _) in SCENARIOS.iter().filter(|(_, versions)| versions.contains(&version)) {
        let results = TempDir::new().unwrap();
        let mut suite = command(&node("conformance"));
        suite.args(["server", "--url", &server.url, "--scenario", scenario, "--spec-version", version]);
        let output =
            soon(suite.args(["--timeout", "150000", "-o"]).arg(results.path()).output()).await.unwrap();
        let saved = std::fs::read_dir(results.path()).unwrap().next();
        let saved = saved.unwrap_or_else(|| panic!("{scenario} did not run: {output:?}")).unwrap().path();
        let checks: Vec<Value> =
            serde_json::from_slice(&std::fs::read(saved.join("checks.json")).unwrap()).unwrap();

        assert!(checks.iter().any(|check| check["status"] == "SUCCESS"), "{scenario}: {checks:?}");
        let applies = |check: &&Value| !NOT_APPLICABLE.iter().any(|id| check["id"] == *id);
        let failed = checks
            .iter()
            .filter(applies)
            .filter(|check| check["status"] != "SUCCESS" && check["status"] != "INFO");
        failures.extend(failed.map(|check| {
            format!("{scenario} {} {}: {}", check["id"], check["status"], check["errorMessage"])
        }));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[tokio::test]
async fn the_current_revision_conforms() {
    run(CURRENT).await;
}

#[tokio::test]
async fn the_previous_revision_conforms() {
    run(EARLIER).await;
}

#[tokio::test]
async fn the_docs_account_for_every_scenario_and_check_that_is_left_out() {
    let docs = std::fs::read_to_string(repository().join("docs/mcp.md")).unwrap();
    let named: Vec<_> = docs.split_once("## Conformance").unwrap().1.split('`').skip(1).step_by(2).collect();
    let is_named = |name: &str| {
        named
            .iter()
            .any(|own| *own == name || own.strip_suffix('*').is_some_and(|start| name.starts_with(start)))
    };
    let listing =
        soon(command(&node("conformance")).args(["list", "--server"]).output()).await.unwrap().stdout;
    let listing = String::from_utf8(listing).unwrap();
    let all: Vec<_> =
        listing.lines().filter_map(|line| line.strip_prefix("  - ")?.split(' ').next()).collect();
    assert!(all.len() > SCENARIOS.len(), "{listing}");
    let left_out = all.into_iter().filter(|name| SCENARIOS.iter().all(|(own, _)| own != name));
    assert_eq!(left_out.chain(NOT_APPLICABLE).filter(|name| !is_named(name)).collect::<Vec<_>>(), [""; 0]);
}
