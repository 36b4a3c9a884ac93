//! Reading the configuration file: its errors, encodings and precedence, and the effect of its settings.

use toolcrib::json;

use crate::support::assert_has;
use crate::support::scratch::{Scratch, run};
use crate::support::tiny::answering;
use crate::support::web::Web;

#[test]
fn each_mistake_is_refused_with_its_cause() {
    let scratch = Scratch::new();
    scratch.dir("notes");
    for (toml, words) in [
        ("journal = true\n[limits]\ntimout = '1s'", &["line 3", "`timout`", "`timeout`"][..]),
        ("[plugin.a]", &["line 1", "`plugins`"]),
        ("[plugins.a]\n\nhosts = [{ host = 'a.example', method = ['GET'] }]", &["line 3", "`methods`"]),
        ("[plugins.a]\ndirs = [{ host = 'notes', guest = '/n', writable = true }]", &["line 2", "`write`"]),
        ("[limits]\ntimeout = 30", &["line 2", "no unit"]),
        ("[limits]\nmemory = 256", &["line 2", "with a unit"]),
        ("[limits]\nconcurrency = 0", &["concurrency", "from 1"]),
        ("dir = “plugins”", &["line 1", "curly quotes"]),
        ("dir = \"C:\\Users\\me\"", &["line 1"]),
        ("proxy = 'socks5://me:hunter2@a.example'", &["proxy", "http://"]),
        ("ca_file = 'c.toml'", &["no certificate"]),
        ("[plugins.a]\nhosts = ['a.example/v1']", &["line 2", "`paths`"]),
        ("[plugins.a]\nsha256 = 'abc'", &["[plugins.a]", "64 hexadecimal"]),
        ("[plugins.a]\nlimits = { queue = 1 }", &["[plugins.a]", "[limits]"]),
        ("[plugins.a]\ntools.t.traits = { is_core = 'perhaps' }", &["line 2", "is_core"]),
        ("[plugins.a]\ndirs = [{ host = 'absent', guest = '/n' }]", &["absent", "create the directory"]),
        ("[plugins.a]\ndirs = [{ host = '.', guest = '/n' }]", &["expose the data directory"]),
        (
            "[plugins.a]\nsecrets = [{ from_env = 'NEVER_SET', host = 'a.example', header = 'x' }]",
            &["NEVER_SET is not set"],
        ),
        ("[plugins.a]\nsecrets = [{ from_env = 'PATH', host = 'a.example' }]", &["`header` and `query`"]),
        ("[plugins.a]\nsecrets = [{ from_env = 'PATH', host = '*', header = 'x' }]", &["every host"]),
        ("[plugins.a]\nsecrets = ['hunter2']", &["line 2", "found a string", "from_env"]),
        ("[mcp.a]\nheaders = 'Authorization: x, expected hunter2'", &["line 2", "found a string"]),
        ("[mcp.a]\ncommand = 'server --token hunter2'", &["line 2", "found a string"]),
        ("[plugins.a]\n[plugins.A]", &["two sections"]),
        ("[mcp.a]\ncommand = ['x']\nurl = 'http://127.0.0.1/'", &["[mcp.a]", "either"]),
    ] {
        scratch.write("c.toml", toml);
        let stderr = scratch.run(&["--config", "c.toml", "list"]).exits(2).stderr;
        assert_has(&stderr, words);
        assert!(!stderr.contains("hunter2"));
    }
    scratch.write("long", "x".repeat((8 << 10) + 1));
    for (toml, limit) in [
        ("#".repeat((4 << 20) + 1), "4 MiB"),
        ("[limits]\nconcurrency = 4097".to_owned(), "4096"),
        (
            "[plugins.a]\nsecrets = [{ from_file = 'long', host = 'a.example', header = 'x' }]".to_owned(),
            "8 KiB",
        ),
    ] {
        scratch.write("c.toml", toml);
        assert_has(&scratch.run(&["--config", "c.toml", "list"]).exits(2).stderr, &[limit]);
    }
    assert_has(&scratch.run(&["--config", "absent.toml", "list"]).exits(2).stderr, &["absent.toml"]);
    scratch.write("etc/c.toml", "[plugins.a]\ndirs = [{ host = '.', guest = '/etc', write = true }]");
    assert_has(
        &scratch.run(&["--config", "etc/c.toml", "list"]).exits(2).stderr,
        &["make the configuration writable"],
    );
}

#[test]
fn utf8_and_utf16_files_with_a_byte_order_mark_and_crlf_are_read() {
    let scratch = Scratch::with(&["misbehaving"]);
    scratch.write("home/notes/a", "found");
    let toml = "# café\n[limits]\ntimeout = '10 s'\nmemory = '256mb'\n[plugins.Misbehaving]\ndirs = [{ host = '~/notes', guest = '/n' }]\n";
    let with_bom = format!("\u{feff}{}", toml.replace('\n', "\r\n"));
    let utf16 =
        |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect::<Vec<_>>();
    for bytes in
        [with_bom.clone().into(), utf16(&with_bom, u16::to_le_bytes), utf16(&with_bom, u16::to_be_bytes)]
    {
        scratch.write("c.toml", bytes);
        let mut call = scratch.command(&["--config", "c.toml", "call", "read", r#"{"path": "/n/a"}"#]);
        assert_eq!(run(call.env("HOME", scratch.path("home")), b"").exits(0).stdout, "found\n");
    }
}

#[test]
fn a_file_that_cannot_be_read_as_text_is_refused_with_the_cause() {
    let scratch = Scratch::new();
    let utf16_without_bom: Vec<_> = "journal = true".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, words) in [
        (&b"\n# caf\xe9"[..], ["line 2", "not valid UTF-8"]),
        (&utf16_without_bom, ["line 1", "UTF-16 without a byte-order mark"]),
        (b"# A comment.\r[limits]\rfuel = 1\r", ["line 1", "LF or CRLF line ends"]),
    ] {
        scratch.write("c.toml", bytes);
        assert_has(&scratch.run(&["--config", "c.toml", "list"]).exits(2).stderr, &words);
    }
}

#[test]
fn a_file_is_not_read_unless_named_and_its_paths_are_relative_to_it() {
    let scratch = Scratch::new();
    scratch.write("toolcrib.toml", "not TOML");
    scratch.write("etc/tools/p.wasm", answering("t", "ok"));
    scratch.write("etc/c.toml", "dir = 'tools'\n[plugins.q]");
    scratch.run(&["list"]).exits(0);
    let ran = run(scratch.command(&["call", "t"]).env("TOOLCRIB_CONFIG", "etc/c.toml"), b"").exits(0);
    assert_has(&ran.stderr, &["warning", "`q`", "nearest is `p`"]);
}

#[test]
fn a_limit_comes_from_the_plugins_section_then_a_flag_then_a_variable_then_the_file() {
    let scratch = Scratch::with(&["misbehaving"]);
    scratch.write("general.toml", "[limits]\nfuel = 100_004");
    scratch.write("own.toml", "[plugins.misbehaving.limits]\nfuel = 100_001");
    for (config, has_flag, has_variable, limit) in [
        ("own.toml", true, true, "100001"),
        ("general.toml", true, true, "100002"),
        ("general.toml", false, true, "100003"),
        ("general.toml", false, false, "100004"),
    ] {
        let mut call = scratch.command(&["--config", config, "call", "spin"]);
        if has_flag {
            call.arg("--fuel=100002");
        }
        if has_variable {
            call.env("TOOLCRIB_FUEL", "100003");
        }
        assert_has(&run(&mut call, b"").exits(1).stderr, &["out-of-fuel", limit]);
    }
}

#[test]
fn overrides_rename_and_filter_tools_and_supply_hidden_arguments() {
    let scratch = Scratch::with(&["conformance"]);
    let tool = "tools.echo = { description = 'Mine.', traits = { is_core = 'yes' }, arguments = { text = 'hidden-value' } }";
    scratch.write(
        "c.toml",
        format!("journal = true\n[plugins.conformance]\nprefix = 'my_'\nonly = ['echo']\n{tool}"),
    );
    let run_with_config = |arguments: &[&str]| scratch.run(&[&["--config", "c.toml"], arguments].concat());
    let listed = run_with_config(&["list", "--format", "json"]).exits(0).json();
    assert_eq!(
        (listed.as_array().unwrap().len(), &listed[0]["name"], &listed[0]["description"]),
        (1, &json!("my_echo"), &json!("Mine."))
    );
    assert_eq!(listed[0]["metadata"]["is_core"], true);
    assert_eq!(
        run_with_config(&["list", "--format", "anthropic"]).exits(0).json()[0]["input_schema"]["properties"],
        json!({})
    );
    assert_eq!(run_with_config(&["call", "my_echo"]).exits(0).stdout, "hidden-value\n");
    assert_eq!(
        run_with_config(&["call", "my_echo", r#"{"text": "x"}"#, "--json"]).exits(1).json()["error"]["kind"],
        "invalid-arguments"
    );
    let journal = run_with_config(&["calls", "--json"]).exits(0);
    assert!(journal.json().as_array().unwrap().len() == 2 && !journal.stdout.contains("hidden-value"));
}

#[tokio::test(flavor = "multi_thread")]
async fn hosts_and_secrets_in_the_file_are_enforced() {
    let (scratch, web) = (Scratch::with(&["misbehaving"]), Web::ok().await);
    let host = web.url("");
    scratch.write("token", "s3cret-value\r\n");
    let grant = format!("hosts = [{{ host = '{host}', methods = ['GET'], paths = ['/api/'] }}]");
    scratch.write("c.toml", format!("[plugins.misbehaving]\n{grant}\nsecrets = [{{ from_file = 'token', host = '{host}', header = 'X-Key', prefix = 'k ' }}]"));
    let fetch = |path| {
        scratch.run(&[
            "--config",
            "c.toml",
            "call",
            "fetch",
            "--json",
            &json!({"url": web.url(path)}).to_string(),
        ])
    };
    fetch("/api/a").exits(0);
    assert_eq!(web.take()[0].header("x-key"), Some("k s3cret-value"));
    let denied = fetch("/admin").exits(1);
    assert!(
        denied.stderr.contains("`paths`") && !denied.stdout.contains("`paths`"),
        "the advice is for the operator alone"
    );
}

/// The configuration in a report of `check`: the lines that are indented by exactly four spaces.
fn suggested(report: &str) -> String {
    let indented = report.lines().filter_map(|line| line.strip_prefix("    "));
    indented.filter(|rest| !rest.starts_with(' ')).map(|rest| format!("{rest}\n")).collect()
}

#[test]
fn check_suggests_the_variables_and_limits_that_a_plugin_asks_for() {
    let scratch = Scratch::with(&["text"]);
    let needs = "{ env = ['A', 'b c'], limits = { fuel = 5e11, memory = '1GiB', timeout = '1s' } }";
    let asking = format!("tools.word_count.traits.needs = {needs}\n");
    scratch.write("c.toml", format!("[plugins.text]\n{asking}"));
    let section = suggested(&scratch.run(&["--config", "c.toml", "check"]).exits(0).stdout);
    let expected = r#"[plugins.text]
env = { A = "VALUE", "b c" = "VALUE" }
limits = { fuel = 500000000000, memory = "1GiB" }
"#;
    assert_eq!(section, expected);

    scratch.write("c.toml", section + &asking);
    assert_eq!(suggested(&scratch.run(&["--config", "c.toml", "check"]).exits(0).stdout), "");
}

#[test]
fn the_configuration_that_check_suggests_grants_what_a_plugin_asks_for() {
    let scratch = Scratch::with(&["files", "web"]);
    let report = scratch.run(&["check"]).exits(0).stdout;
    assert_has(
        &report,
        &["imports", "wasi:filesystem", "toolcrib:plugin/http", "asks for", "has       nothing"],
    );
    scratch.write("c.toml", suggested(&report));
    scratch.dir("files");
    let second_report = scratch.run(&["--config", "c.toml", "check"]).exits(0).stdout;
    assert_has(&second_report, &["as /files, writable", "has       host"]);
    assert!(!second_report.contains("[plugins."), "{second_report}");
}

#[test]
fn a_mistake_in_settings_from_code_is_refused_with_its_key() {
    for (settings, words) in [
        (json!({"limits": {"timout": "1s"}}), &["`limits.timout`", "`timeout`"][..]),
        (
            json!({"plugins": {"a": {"limits": {"memory": 256}}}}),
            &["`plugins.a.limits.memory`", "with a unit"],
        ),
        (
            json!({"mcp": {"a": {"command": "server --token hunter2"}}}),
            &["`mcp.a.command`", "found a string"],
        ),
        (json!(["hunter2"]), &["must be an object"]),
    ] {
        let message = toolcrib::Config::new().settings(settings).places().unwrap_err().to_string();
        assert_has(&message, words);
        assert!(!message.contains("hunter2"));
    }
}

#[test]
fn no_mistyped_value_shows_a_secret() {
    let scratch = Scratch::new();
    let secret = |fields: &str| format!("[plugins.p]\nsecrets = [{{ host = 'a.test', {fields} }}]");
    for toml in [
        "[plugins.p]\nenv = { PIN = 20261231 }",
        "[plugins.p]\nenv = 'PIN=20261231'",
        "[plugins.p]\nenv = ['PIN=20261231']",
        "[plugins.p]\nhosts = ['https://ada:20261231@a.test']",
        "[plugins.p]\nhosts = ['a.test/?key=20261231']",
        "[plugins.p]\nhosts = [{ host = 'a.test', methods = ['Bearer 20261231'] }]",
        "[plugins.p]\n'Authorization: 20261231' = 1",
        "[plugins.p]\ntools.t.traits.read_only = 'sk-live20261231'",
        "[plugins.p]\nsha256 = '20261231'",
        "[limits]\ntimeout = 'sk-live20261231'",
        "[limits]\nmemory = { token = '20261231' }",
        "[limits]\nqueue = -20261231",
        "proxy = 'https://ada:20261231@a.test'",
        "[mcp.s]\nurl = 'https://a.test'\nheaders = { Key = 20261231.5 }",
        "[mcp.s]\nurl = 'https://a.test'\nheaders = { 'Authorization: Bearer 20261231' = '' }",
        "[mcp.s]\nurl = 'a.test/20261231'",
        "[mcp.s]\ncommand = ['s']\nenv = { 'PIN=20261231' = '' }",
        "[mcp.s]\ncommand = ['no-such-server --token 20261231']",
        "[mcp.s]\nurl = sk-live20261231",
        &secret("from_env = 'sk-live20261231', query = 'k'"),
        &secret("from_file = 'sk-live20261231', query = 'k'"),
        &secret("from_env = 'PATH', header = 'Authorization: Bearer 20261231'"),
    ] {
        scratch.write("c.toml", toml);
        let ran = scratch.run(&["--config", "c.toml", "check"]);
        assert!(ran.status > 0 && !ran.stderr.contains("20261231"), "{toml}\n{}", ran.stderr);
    }
}

#[test]
fn a_budget_that_is_too_small_is_refused() {
    let scratch = Scratch::new();
    for (toml, cause) in
        [("memory = 512", "at least 16 MiB, not 512 bytes"), ("descriptors = 3", "at least 16")]
    {
        scratch.write("c.toml", format!("[budget]\n{toml}"));
        assert_has(&scratch.run(&["--config", "c.toml", "list"]).exits(2).stderr, &[cause]);
    }
}

#[test]
fn a_mistake_about_the_budget_is_explained() {
    let scratch = Scratch::new();
    scratch.dir("plugins");
    for (toml, status, cause) in [
        ("limits.descriptors = 99", 2, "it belongs in a `budget` table"),
        ("session_expiry = '1day'", 2, "it belongs in a `limits` table"),
        ("budget = '2GiB'", 2, "a table such as"),
        ("budget.descriptors = '99'", 2, "a whole number, without quotes"),
        ("budget.memory = '900000GiB'", 0, "the memory budget protects nothing"),
        #[cfg(unix)]
        ("budget.descriptors = 2_000_000_000", 0, "`ulimit -n` is only"),
    ] {
        scratch.write("c.toml", toml);
        assert_has(&scratch.run(&["--config", "c.toml", "list"]).exits(status).stderr, &[cause]);
    }
}
