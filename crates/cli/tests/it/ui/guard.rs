//! Who is let in.

use reqwest::Method;

use super::browser::Browser;
use super::{Site, answer};
use crate::world::{World, assert_has};

/// The `NAME=VALUE` that opening the link gives, and its attributes.
async fn cookie(site: &Site) -> (String, String) {
    let response = site.client.get(site.link.clone()).send().await.unwrap();
    assert_eq!(response.status(), 200);
    let (pair, attributes) =
        response.headers()["set-cookie"].to_str().unwrap().split_once("; ").unwrap();
    (pair.to_owned(), attributes.to_owned())
}

#[tokio::test]
async fn a_page_needs_the_token_or_the_cookie_that_it_gives() {
    let world = World::with_flow("steps: [{ id: a, run: 'true' }]", "");
    world.ask(&["run", "f", "a private task"]).done();
    let site = Site::start(&world);
    assert_eq!(site.link.host_str(), Some("127.0.0.1"));

    let paths = ["/", "/runs/last", "/evals", "/chat", "/x", "/?token=", "/?token=0", "/?ticket="];
    for path in paths.into_iter().chain(["/assets/..%2Fruns"]) {
        let (status, body) = answer(site.stranger(Method::GET, path)).await;
        assert!(matches!(status, 401 | 404) && !body.contains("private"), "{path}: {status}");
    }
    let (cookie, attributes) = cookie(&site).await;
    assert_eq!(attributes, "Path=/; HttpOnly; SameSite=Strict");
    let request = site.stranger(Method::GET, "/runs").header("cookie", format!("a=b; {cookie}"));
    let response = request.send().await.unwrap();
    assert_has(
        response.headers()["content-security-policy"].to_str().unwrap(),
        "default-src 'none'",
    );
    assert_has(&response.text().await.unwrap(), "a private task");
}

#[tokio::test]
async fn the_cookie_that_other_local_servers_get_too_changes_nothing() {
    let world = World::with_flow("steps: [{ id: a, approval: Go on? }]", "");
    let ran = world.run().exits(4);
    let (site, other) = (Site::start(&world), Site::start(&world));
    let ((ours, _), (theirs, _)) = (cookie(&site).await, cookie(&other).await);
    let (name, value) = ours.split_once('=').unwrap();

    let approve = || site.stranger(Method::POST, &format!("/runs/{}/approve", ran.text("run")));
    assert_eq!(answer(approve().header("cookie", &ours)).await.0, 401);
    assert_eq!(answer(approve().bearer_auth(value)).await.0, 401);
    let read = |cookie: String| answer(site.stranger(Method::GET, "/").header("cookie", cookie));
    assert!(!read(ours.clone()).await.1.contains(site.token()));
    assert_eq!(world.ask(&["runs", "show", "last"]).text("status"), "paused");

    // Two at once neither share a cookie nor replace each other's.
    assert_eq!(read(format!("{theirs}; {ours}")).await.0, 200);
    assert_eq!(read(format!("{name}={}", theirs.split_once('=').unwrap().1)).await.0, 401);
}

#[tokio::test]
async fn another_host_or_origin_is_refused_even_with_the_token() {
    let world = World::new(&[("README.md", "")]);
    let site = Site::start(&world);
    let port = site.link.port().unwrap();
    let status = async |method, name, value: String| {
        answer(site.stranger(method, "/runs").bearer_auth(site.token()).header(name, value)).await.0
    };
    for host in ["example.test", "localhost.example.test", "127.0.0.1.example.test"] {
        assert_eq!(status(Method::GET, "host", format!("{host}:{port}")).await, 403, "{host}");
    }
    for origin in ["http://example.test", "null", "http://127.0.0.1:1", "http://127.0.0.1"] {
        assert_eq!(status(Method::GET, "origin", origin.to_owned()).await, 403, "{origin}");
        assert_eq!(status(Method::POST, "origin", origin.to_owned()).await, 403, "{origin}");
    }
    assert_eq!(status(Method::GET, "host", format!("localhost:{port}")).await, 200);
    assert_eq!(status(Method::GET, "origin", format!("http://127.0.0.1:{port}")).await, 200);
}

#[test]
fn a_port_that_is_taken_is_an_error_that_says_so() {
    let world = World::new(&[("README.md", "")]);
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    assert_has(&world.say(&["ui", "--port", &port]).exits(2).stderr, "cannot listen");
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_link_leaves_no_token_in_the_address_and_the_keys_and_the_theme_work() {
    let world = World::new(&[("README.md", "")]);
    let browser = Browser::open(&world).await;
    browser.sees(".empty", "No runs").await;
    assert_eq!(browser.address().await, "/");
    browser.look("runs-empty").await;

    let colour = "getComputedStyle(document.body).backgroundColor";
    let light = browser.run(&format!("return {colour}")).await;
    browser.press("Tgr").await;
    browser.until(&format!("location.pathname == '/runs' && {colour} != {light}")).await;
    browser.press("?").await;
    browser.sees("dialog", "Transcripts").await;
    browser.close().await;
}
