//! Tools of MCP servers, started by us or reached by URL.

use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use tackroom_tool::Effect;

use crate::{ACT, Rig, gist, listen};

#[tokio::test]
async fn tools_share_one_server_which_checks_their_arguments_and_is_restarted_when_it_dies() {
    let listed = "$(tool greet),$(tool refuse),$(tool die)";
    let server = include_str!("server.sh").replace("$(tool greet)", listed);
    let tool =
        |name: &str| json!({"mcp": {"run": format!("echo >> starts\n{server}"), "tool": name}});
    let names = ["greet", "refuse", "die", "absent"];
    let rig = Rig::new(&Value::from_iter(names.map(|name| (name, tool(name)))).to_string());
    let greet = async |who: Value| rig.call("greet", ACT, json!({"who": who})).await;

    let (one, two) = tokio::join!(greet("one".into()), greet("two".into()));
    assert_eq!([one.envelope.data, two.envelope.data], ["Hello, one", "Hello, two"]);
    assert_eq!(gist(&greet(5.into()).await), (Effect::None, "invalid_arguments"));
    assert_eq!(gist(&rig.call("absent", ACT, json!({})).await), (Effect::None, "misconfigured"));
    let refused = rig.call("refuse", ACT, json!({})).await;
    assert_eq!(
        (gist(&refused), &*refused.detail),
        ((Effect::Unknown, "failed"), "it reported an error\nnot today")
    );
    assert_eq!(rig.file("starts").len(), 1);

    assert_eq!(gist(&rig.call("die", ACT, json!({})).await), (Effect::Unknown, "connection_lost"));
    assert_eq!(greet("again".into()).await.envelope.data, "Hello, again");
    assert_eq!(rig.file("starts").len(), 2);
}

#[tokio::test]
async fn a_server_at_a_url_gets_the_secret_header_the_user_and_the_key() {
    let answer = async |headers: HeaderMap, Json(request): Json<Value>| {
        let result = match request["method"].as_str().unwrap() {
            _ if headers["authorization"] != "Bearer open-sesame" => unreachable!(),
            "initialize" => json!({
                "protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                "serverInfo": {"name": "least", "version": "1"},
            }),
            "tools/list" => json!({"tools": [{"name": "echo", "inputSchema": {"type": "object"}}]}),
            "tools/call" => json!({"content": [], "structuredContent": request["params"]}),
            _ => return StatusCode::ACCEPTED.into_response(),
        };
        Json(json!({"jsonrpc": "2.0", "id": request["id"], "result": result})).into_response()
    };
    let url = listen(Router::new().route("/mcp", post(answer))).await;
    let rig = Rig::new(&format!(
        "echo: {{ mcp: {{ url: '{url}/mcp', headers_env: {{ Authorization: API_AUTH }} }} }}"
    ));
    let outcome = rig.call("echo", ACT, json!({"n": 1})).await;
    let sent = &outcome.envelope.data;
    assert_eq!(sent["arguments"], json!({"n": 1}), "{outcome:?}");
    assert_eq!(sent["_meta"]["tackroom/user"], json!({"id": "ü/1", "tier": 2}));
    assert_eq!(sent["_meta"]["tackroom/idempotencyKey"], "key-1");
}
