//! A program that uses `Need`, `text`, `units` and a problem's source. It must keep compiling and
//! passing in every later release.

use std::error::Error;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::Path;
use std::time::Duration;

use toolcrib::{Dir, Grants, Need, Overrides, PluginSettings, Problem, ProblemKind, json, text, units};

use crate::support::sandbox;

#[tokio::test]
async fn a_plugins_needs_are_typed_data() -> Result<(), Problem> {
    let needs = json!({
        "hosts": [{"host": "api.example.com", "methods": ["GET"]}],
        "dirs": [{"guest": "/notes", "write": true}],
        "secrets": ["API_TOKEN"],
    });
    let settings = PluginSettings::new()
        .overrides(Overrides::new().set_trait("calculate", "needs", needs))
        .grants(Grants::new().host("*.example.com".parse()?));
    let plugin = sandbox().load("tool", &include_bytes!("tool.wasm")[..], &settings).await?;

    let needs = plugin.needs();
    let [
        Need::Host { host, methods: Some(methods), paths: None, .. },
        Need::Dir { guest, write: true, .. },
        Need::Secret {
            from_env: Some(variable), host: None, header: None, query: None, prefix: None, ..
        },
    ] = &needs[..]
    else {
        panic!("{needs:?}")
    };
    assert_eq!([host, &methods[0], guest, variable], ["api.example.com", "GET", "/notes", "API_TOKEN"]);
    assert_eq!(
        needs.iter().map(|need| need.is_met_by(plugin.grants())).collect::<Vec<_>>(),
        [true, false, false]
    );
    Ok(())
}

#[test]
fn text_and_units_read_what_people_write() -> Result<(), Box<dyn Error>> {
    assert_eq!(text::decode(b"\xef\xbb\xbfa")?, "a");
    assert!(!text::printable("\x1b").contains('\x1b'));
    assert_eq!(text::printable_json("\"\u{9b}\""), r#""\u009b""#);
    assert_eq!(text::one_line("a\nb", 10), "a b");

    assert_eq!(units::parse_fuel("1e3")?, 1000);
    assert_eq!(units::parse_time("2 s")?, Duration::from_secs(2));
    assert_eq!(units::parse_memory("1MiB")?, 1 << 20);
    assert_eq!(units::expand_home(Path::new("a/~")), Path::new("a/~"));
    let error: units::ParseError = units::parse_time("2").unwrap_err();
    assert!(error.to_string().contains('2'));
    Ok(())
}

#[test]
fn a_problem_keeps_its_source_and_compares_without_it() {
    fn is_plain_data<T: Clone + PartialEq + Send + Sync + UnwindSafe + RefUnwindSafe>() {}
    is_plain_data::<Problem>();
    is_plain_data::<Grants>();

    let missing = Dir::new("/no/such/folder", "/notes").unwrap_err();
    assert!(missing.source().unwrap().is::<std::io::Error>());
    let plain = Problem::new(ProblemKind::Storage, "the store is down");
    assert_eq!(plain.clone().with_source("connection refused"), plain);
}
