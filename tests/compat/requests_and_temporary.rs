//! `bindings.wasm` uses the WIT's concurrent requests and its temporary directory. It, and this use of
//! `Network::mock` and of needs for variables and limits, must keep working in every later release.

use toolcrib::{Context, Grants, Need, Network, Overrides, Plugin, PluginSettings, Registry, json};

use crate::support::sandbox;

async fn load(settings: PluginSettings) -> Plugin {
    sandbox().load("bindings", &include_bytes!("bindings.wasm")[..], &settings).await.unwrap()
}

#[tokio::test]
async fn a_compiled_plugin_starts_requests_and_writes_temporary_files() {
    let network = Network::new().mock(|request: http::Request<Vec<u8>>| async move {
        match request.uri().path() {
            "/moved" => {
                Ok(http::Response::builder().status(302).header("location", "/").body(Vec::new()).unwrap())
            }
            "/silent" => std::future::pending().await,
            _ => Err("the line is down".to_owned()),
        }
    });
    let grants = Grants::new().host("a.test".parse().unwrap());
    let (registry, context) = (Registry::new(), Context::default());
    registry.add_provider(load(PluginSettings::new().grants(grants).network(network)).await).unwrap();
    let call = async |tool, arguments| registry.call(tool, arguments, &context).await.unwrap().data.unwrap();

    for (url, key, expected) in [
        ("https://a.test/moved", "status", json!(302)),
        ("https://a.test/silent", "kind", json!("FailureKind::Timeout")),
        ("https://a.test/", "kind", json!("FailureKind::Failed")),
        ("https://b.test/", "kind", json!("FailureKind::Denied")),
    ] {
        let answer = call("fetch_all", json!({"urls": [url], "timeout_ms": 20, "follow": false})).await;
        assert_eq!(answer["outcomes"][0][key], expected, "{url}");
    }
    assert_eq!(call("scribble", json!({"megabytes": 1})).await["size"], 1 << 20);
    assert_eq!(
        call("look", json!({})).await,
        json!({"directories": ["/tmp"], "is_directory": true, "entries": 0})
    );
}

#[tokio::test]
async fn a_plugin_asks_for_variables_and_limits() {
    let needs = json!({"env": ["KEY"], "limits": {"memory": "1GiB"}});
    let asking = PluginSettings::new().overrides(Overrides::new().set_trait("look", "needs", needs));
    let plugin = load(asking).await;
    let needs = plugin.unmet_needs();
    let [Need::Variable { name: variable, .. }, Need::Limit { name, amount, .. }] = &needs[..] else {
        panic!("{needs:?}")
    };
    assert_eq!([variable, name, amount], ["KEY", "memory", "1GiB"]);

    let granted = load(plugin.settings().clone().grants(Grants::new().env("KEY", "k"))).await;
    assert_eq!(granted.unmet_needs(), needs[1..]);
}
