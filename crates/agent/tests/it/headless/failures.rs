//! How attempts end when something is wrong.

use tackroom_testkit::{Provider, Reply};

use super::rig::{Rig, broken, failure, unavailable};

with_both!(
    outages_are_worth_waiting_for,
    a_refused_connection_is_an_outage,
    a_bad_key_or_request_is_broken,
    no_key_is_broken,
    running_out_of_room_is_the_agents_failure,
);

fn always(kind: &str, reply: Reply) -> Rig {
    Rig::on(kind, Provider::answering(move |_| reply.clone()))
}

async fn outages_are_worth_waiting_for(kind: &str) {
    for reply in [
        Reply::error(429),
        Reply::error(429).code("insufficient_quota"),
        Reply::error(500),
        Reply::error(529),
        Reply::error(503).retry_after(50),
        Reply::text("Half an answer").disconnected(),
    ] {
        let mut rig = always(kind, reply);
        unavailable(rig.attempt(None).await);
    }
}

async fn a_refused_connection_is_an_outage(kind: &str) {
    let mut rig = Rig::new(kind, []);
    // Bound, so that no other test is given the port, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let closed = format!("http://{}", socket.local_addr().unwrap());
    let config = rig.scratch.home().join(".codex/config.toml");
    let text = std::fs::read_to_string(&config).unwrap();
    std::fs::write(config, text.replace(&rig.provider.url(), &closed)).unwrap();
    rig.set_environment(|it| it.with("ANTHROPIC_BASE_URL", closed));
    unavailable(rig.attempt(None).await);
}

async fn a_bad_key_or_request_is_broken(kind: &str) {
    for (status, advice) in [(401, "login"), (404, "`model`"), (400, "scripted error 400")] {
        let reason = broken(always(kind, Reply::error(status)).attempt(None).await);
        assert!(reason.contains(advice), "{reason}");
    }
}

async fn no_key_is_broken(kind: &str) {
    let mut rig = Rig::new(kind, []);
    rig.set_environment(|it| it.without("ANTHROPIC_API_KEY").without("OPENAI_API_KEY"));
    let reason = broken(rig.attempt(None).await);
    assert!(reason.contains("_API_KEY"), "{reason}");
}

async fn running_out_of_room_is_the_agents_failure(kind: &str) {
    let too_long = Reply::error(400).saying("prompt is too long: 300000 tokens > 200000 maximum");
    for reply in [too_long.code("context_length_exceeded"), Reply::text("Half").cut_off()] {
        failure(always(kind, reply).attempt(None).await);
    }
}

#[tokio::test]
async fn a_missing_program_says_how_to_install_it() {
    for kind in ["kind: claude", "kind: codex"] {
        let mut rig = Rig::new(kind, []);
        rig.set_environment(|environment| environment.with("PATH", "/nowhere"));
        let reason = broken(rig.attempt(None).await);
        assert!(reason.contains("npm install"), "{reason}");
        assert_eq!(rig.agent.probe(rig.visit.shell.host()).await, Err(reason));
    }
}

#[tokio::test]
async fn ending_without_a_result_is_broken_even_with_exit_0() {
    for name in ["claude", "codex"] {
        let mut rig = Rig::new(&format!("kind: {name}"), []);
        rig.stub_script(name, "echo All done; echo out of memory >&2");
        let reason = broken(rig.attempt(None).await);
        assert!(reason.contains("exit 0") && reason.contains("out of memory"), "{reason}");
    }
}
