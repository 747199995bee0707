//! MCP servers, played by a shell script.

use serde_json::{Map, json};
use tackroom_host::Shell;
use tackroom_testkit::Scratch;
use tackroom_tool::{McpServer, McpSpec};

const SERVER: &str = include_str!("server.sh");

fn shell(scratch: &Scratch) -> Shell {
    let workspace = scratch.path().join("workspace");
    std::fs::create_dir_all(&workspace).unwrap();
    scratch.shell(&workspace)
}

async fn start(shell: &Shell, run: &str, seconds: u64) -> Result<McpServer, String> {
    let spec = json!({"run": run, "env": {"GREETING": "Ahoy"}, "timeout_seconds": seconds});
    McpServer::start("least", &serde_json::from_value::<McpSpec>(spec).unwrap(), shell).await
}

#[tokio::test]
async fn tools_are_listed_and_called_and_the_server_ends_when_dropped() {
    let scratch = Scratch::new();
    let shell = shell(&scratch);
    let mut server = start(&shell, &format!("sleep 600 &\n{SERVER}"), 60).await.unwrap();
    assert_eq!(server.tools()[0].description, "Does greet.");
    let arguments = Map::from_iter([("who".to_owned(), json!("you"))]);
    assert_eq!(server.call("greet", arguments, 100).await.unwrap(), "Ahoy, you");
    assert_eq!(server.call("refuse", Map::new(), 100).await.unwrap_err(), "not today");
    assert!(server.call("flood", Map::new(), 100).await.unwrap().contains("49900 bytes left out"));
    drop(server);
    tokio::time::timeout(std::time::Duration::from_secs(60), shell.settled()).await.unwrap();
}

#[tokio::test]
async fn a_dead_server_is_reported_in_its_own_words() {
    let scratch = Scratch::new();
    let shell = shell(&scratch);
    let why = start(&shell, "echo no database >&2; exit 2", 60).await.unwrap_err();
    assert_eq!(why, "the MCP server `least` did not start: it ended with exit 2\nno database");

    let mut server = start(&shell, SERVER, 60).await.unwrap();
    for tool in ["die", "greet"] {
        let why = server.call(tool, Map::new(), 1000).await.unwrap_err();
        assert_eq!(why, "the MCP server `least` failed: it ended with exit 3\nout of luck");
    }
}

#[tokio::test]
async fn a_silent_server_is_given_up_on() {
    let scratch = Scratch::new();
    let shell = shell(&scratch);
    assert!(start(&shell, "sleep 600", 1).await.unwrap_err().contains("no answer in 1 s"));

    let mut server = start(&shell, SERVER, 5).await.unwrap();
    assert!(
        server.call("unheard", Map::new(), 1000).await.unwrap_err().contains("no answer in 5 s")
    );
}
