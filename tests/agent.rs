//! The example agent, against a scripted model on the loopback interface.

#[path = "../host/examples/agent.rs"]
#[allow(dead_code, reason = "its `main` is not called here")]
mod example;

use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use toolcrib::{Registry, Value, json};

/// A request's body, and the channel for its reply.
type Exchange = (Value, oneshot::Sender<Value>);

async fn serve(listener: TcpListener, exchanges: mpsc::UnboundedSender<Exchange>) {
    let answer = |request: Request<Incoming>| async {
        assert_eq!(request.uri().path(), "/v1/chat/completions");
        assert_eq!(request.headers()["authorization"], "Bearer test-key");
        let body = request.into_body().collect().await.unwrap().to_bytes();
        let (sender, message) = oneshot::channel();
        exchanges.send((serde_json::from_slice(&body).unwrap(), sender)).unwrap();
        let reply = json!({"choices": [{"index": 0, "message": message.await.unwrap()}]});
        Ok::<_, Infallible>(Response::new(Full::new(Bytes::from(reply.to_string()))))
    };
    loop {
        let stream = TokioIo::new(listener.accept().await.unwrap().0);
        let mut http = hyper::server::conn::http1::Builder::new();
        http.keep_alive(false).serve_connection(stream, hyper::service::service_fn(answer)).await.unwrap();
    }
}

fn calling(name: &str, arguments: &str) -> Value {
    let call = json!({"id": name, "type": "function", "function": {"name": name, "arguments": arguments}});
    json!({"role": "assistant", "content": null, "tool_calls": [call]})
}

fn offers(request: &Value, name: &str) -> bool {
    request["tools"].as_array().unwrap().iter().any(|tool| tool["function"]["name"] == name)
}

fn last_result(request: &Value, id: &str) -> Value {
    let [.., call, result] = request["messages"].as_array().unwrap().as_slice() else { panic!("{request}") };
    assert_eq!([&call["tool_calls"][0]["id"], &result["tool_call_id"]], [id, id]);
    serde_json::from_str(result["content"].as_str().unwrap()).unwrap()
}

#[tokio::test]
async fn the_example_agent_uses_a_native_tool_and_then_a_plugin_dropped_in_mid_conversation() {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with no extra tools")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let plugin = crate::support::guest("text");
    let (dir, registry) = (tempfile::tempdir().unwrap(), Registry::new());
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let model = example::Model {
        client: reqwest::Client::builder().no_proxy().build().unwrap(),
        base_url: format!("http://{}/v1", listener.local_addr().unwrap()),
        name: "scripted".into(),
        key: "test-key".into(),
    };
    let (sender, mut exchanges) = mpsc::unbounded_channel::<Exchange>();

    let script = async {
        let mut next = async || exchanges.recv().await.unwrap();
        let (request, reply) = next().await;
        assert!(offers(&request, "now") && !offers(&request, "word_count"), "{request}");
        reply.send(calling("now", "")).unwrap();

        let (request, reply) = next().await;
        assert!(last_result(&request, "now")["message"].as_str().unwrap().ends_with('Z'));
        let mut changes = registry.subscribe();
        std::fs::copy(&plugin, dir.path().join("text.wasm")).unwrap();
        while !registry.contains("word_count") {
            changes.next().await;
        }
        reply.send(json!({"role": "assistant", "content": "It is late."})).unwrap();

        let (request, reply) = next().await;
        assert!(offers(&request, "word_count"), "{request}");
        reply.send(calling("word_count", r#"{"text": "one two three"}"#)).unwrap();

        let (request, reply) = next().await;
        assert_eq!(last_result(&request, "word_count")["data"]["words"], 3);
        reply.send(json!({"role": "assistant", "content": "Three."})).unwrap();
    };
    let mut answers = Vec::new();
    let prompts = ["What time is it?", "Count: one two three"].map(|prompt| Ok(prompt.to_owned()));
    let chat = async {
        example::chat(&model, &registry, dir.path(), prompts.into_iter(), &mut answers).await.unwrap()
    };
    tokio::select! {
        _ = async { tokio::join!(chat, script) } => {}
        () = serve(listener, sender) => {}
        () = tokio::time::sleep(Duration::from_secs(300)) => panic!("the conversation never ended"),
    }
    assert_eq!(String::from_utf8(answers).unwrap(), "It is late.\nThree.\n");
}
