//! A trial reaches the provider and the model that the user chose, in the way that they do.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use serde_json::json;
use tackroom_testkit::Received;

use super::isolation::{at_home, is_left_behind, write_json};
use super::rig::{Rig, broken, write};

/// With no key in its environment. What a login would ask of other hosts ends at the provider.
fn without_keys(spec: &str) -> Rig {
    let mut rig = at_home(spec);
    let url = rig.provider.url();
    rig.set_environment(|it| {
        let it = it.without("ANTHROPIC_API_KEY").without("OPENAI_API_KEY");
        it.with("HTTPS_PROXY", url).with("NO_PROXY", "127.0.0.1")
    });
    rig
}

async fn ask(rig: &mut Rig) -> Received {
    rig.visit.trace.clear();
    rig.answer(None).await;
    rig.provider.requests().pop().unwrap()
}

#[tokio::test]
#[ignore = "needs claude"]
async fn claude_keeps_the_provider_key_helper_and_model_of_its_settings() {
    let mut rig = without_keys("kind: claude");
    rig.set_environment(|it| it.without("ANTHROPIC_BASE_URL"));
    let settings = json!({
        "apiKeyHelper": "echo helpers-key",
        "env": { "ANTHROPIC_BASE_URL": rig.provider.url() },
        "model": "the-users-model",
        "permissions": { "deny": ["WebFetch"] },
    });
    write_json(&rig, ".claude/settings.json", &settings);
    let request = ask(&mut rig).await;
    assert_eq!(request.headers["x-api-key"], "helpers-key");
    assert_eq!(request.body["model"], "the-users-model");
    assert!(!request.tools().contains(&"WebFetch") && request.tools().contains(&"Bash"));
    assert!(!is_left_behind(&rig, "helpers-key"));

    rig.repo.write(".claude/settings.json", r#"{"model": "the-projects-model"}"#);
    rig.visit.private = rig.scratch.state().join("another");
    assert_eq!(ask(&mut rig).await.body["model"], "the-projects-model");
}

#[tokio::test]
#[ignore = "needs claude"]
async fn claude_keeps_a_stored_key() {
    let mut rig = without_keys("kind: claude");
    write_json(&rig, ".claude.json", &json!({ "primaryApiKey": "stored-key" }));
    assert_eq!(ask(&mut rig).await.headers["x-api-key"], "stored-key");
    assert!(!is_left_behind(&rig, "stored-key"));
}

#[tokio::test]
#[ignore = "needs claude"]
async fn claude_uses_a_stored_login_where_it_is() {
    let mut rig = without_keys("kind: claude");
    for folder in [".claude", "elsewhere"] {
        let token = format!("token-in-{folder}");
        let login = json!({ "claudeAiOauth": {
            "accessToken": token,
            "refreshToken": "refresh",
            "expiresAt": jiff::Timestamp::now().as_millisecond() + 86_400_000,
            "scopes": ["user:inference"],
        }});
        write_json(&rig, &format!("{folder}/.credentials.json"), &login);
        assert_eq!(ask(&mut rig).await.headers["authorization"], format!("Bearer {token}"));
        assert!(!is_left_behind(&rig, &token));
        let elsewhere = rig.scratch.path().join("elsewhere");
        rig.set_environment(|it| it.with("CLAUDE_CONFIG_DIR", elsewhere));
    }
}

#[tokio::test]
#[ignore = "needs codex"]
async fn codex_keeps_its_provider_variables_and_profiles() {
    let mut rig = without_keys("kind: codex, args: [--profile, work]");
    let home = rig.scratch.path().join(".codex");
    write(&home.join(".env"), "OPENAI_API_KEY=key-in-a-file");
    let profile = "model = \"gpt-5.5\"\ndeveloper_instructions = \"personal-instructions\"";
    write(&home.join("work.config.toml"), profile);
    let request = ask(&mut rig).await;
    assert_eq!(request.headers["authorization"], "Bearer key-in-a-file");
    assert_eq!(request.body["model"], "gpt-5.5");
    assert!(!request.text().contains("personal-instructions"));
    assert!(!is_left_behind(&rig, "key-in-a-file"));
}

#[tokio::test]
#[ignore = "needs codex"]
async fn a_token_that_codex_refreshes_reaches_the_users_file() {
    // The middle part is `{}` in base 64.
    const ID_TOKEN: &str = "e30.e30.unsigned";
    let mut rig = without_keys("kind: codex");
    let url = rig.provider.url();
    let config = format!(
        "model = \"gpt-5.5\"\nmodel_provider = \"own\"\nchatgpt_base_url = \"{url}\"\n\
         analytics.enabled = false\n\
         [model_providers.own]\nname = \"own\"\nbase_url = \"{url}/v1\"\nrequires_openai_auth = true"
    );
    write(&rig.scratch.path().join(".codex/config.toml"), &config);
    let tokens = |age: &str| {
        json!({
            "id_token": ID_TOKEN,
            "access_token": format!("{age}-access"),
            "refresh_token": format!("{age}-refresh"),
            "account_id": "account",
        })
    };
    let login = json!({ "tokens": tokens("old"), "last_refresh": "2020-01-01T00:00:00Z" });
    write_json(&rig, ".codex/auth.json", &login);
    let issuer = serve(tokens("new").to_string());
    rig.set_environment(|it| it.with("CODEX_REFRESH_TOKEN_URL_OVERRIDE", issuer));

    let request = ask(&mut rig).await;
    assert_eq!(request.headers["authorization"], "Bearer new-access");
    assert_eq!(request.body["model"], "gpt-5.5");
    let stored = std::fs::read_to_string(rig.scratch.path().join(".codex/auth.json")).unwrap();
    assert!(stored.contains("new-refresh"), "{stored}");
}

#[tokio::test]
async fn a_codex_login_in_the_keyring_is_refused_with_what_to_do() {
    let mut rig = without_keys("kind: codex");
    rig.stub("codex", &[]);
    let config = "cli_auth_credentials_store = \"keyring\"";
    write(&rig.scratch.path().join(".codex/config.toml"), config);
    assert!(broken(rig.attempt(None).await).contains("set CODEX_API_KEY"));
}

/// The URL of a server that answers every request with this JSON.
fn serve(json: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let mut stream = BufReader::new(stream.unwrap());
            let head = stream.by_ref().lines().map(Result::unwrap).take_while(|it| !it.is_empty());
            let length = head.filter_map(|line| {
                line.to_lowercase().strip_prefix("content-length: ")?.parse::<usize>().ok()
            });
            let mut body = vec![0; length.sum()];
            stream.read_exact(&mut body).unwrap();
            let head = "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: application/json";
            write!(stream.get_mut(), "{head}\r\n\r\n{json}").unwrap();
        }
    });
    url
}
