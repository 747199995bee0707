//! Who is let in.

use axum::Router;
use axum::http::HeaderMap;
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
    for path in paths.into_iter().chain(["/assets/..%2Fruns", "/~/assets/x", "/~", "runs"]) {
        let (status, body) = answer(site.stranger(Method::GET, path)).await;
        assert!(matches!(status, 401 | 404) && !body.contains("private"), "{path}: {status}");
        assert!(!body.contains(site.prefix()), "{path}");
    }
    let (cookie, attributes) = cookie(&site).await;
    assert_eq!(attributes, format!("Path={}; HttpOnly; SameSite=Strict", site.prefix()));
    let request = site.stranger(Method::GET, "runs").header("cookie", format!("a=b; {cookie}"));
    let response = request.send().await.unwrap();
    assert_has(
        response.headers()["content-security-policy"].to_str().unwrap(),
        "default-src 'none'",
    );
    assert_has(&response.text().await.unwrap(), "a private task");
}

#[tokio::test]
async fn links_and_redirects_stay_under_the_prefix_and_a_saved_file_lacks_it() {
    let world = World::with_flow("steps: [{ id: a, approval: Go on? }]", "");
    let ran = world.ask(&["run", "f", r#"<a href="/x">"#]).exits(4);
    let (site, run) = (Site::start(&world), ran.text("run"));
    let (prefix, token) = (site.prefix(), site.token());

    let page = site.page("runs/last").await;
    assert_has(&page, &format!("formaction=\"{prefix}runs/{run}/reject\""));
    assert_eq!(page.matches("href=\"/").count(), page.matches(&format!("href=\"{prefix}")).count());
    assert_has(&page, "href=&quot;/x&quot;");
    assert_eq!(
        site.get("runs/last/trace?at=0").await.1,
        format!("{prefix}runs/{run}/trace?page=1#e0")
    );
    assert!(!site.page("runs/last/export").await.contains(prefix));

    for earlier in ["/", "/~0/"] {
        let entering = site.stranger(Method::GET, &format!("{earlier}runs?token={token}"));
        assert_eq!(answer(entering).await, (303, format!("{prefix}runs?token={token}")));
    }
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn another_local_server_gets_no_cookie_and_a_plain_address_still_opens() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let other = format!("http://{}", listener.local_addr().unwrap());
    let echo = async |headers: HeaderMap| format!("It got {headers:?}");
    tokio::spawn(axum::serve(listener, Router::new().fallback(echo)).into_future());
    let world = World::new(&[("README.md", "")]);
    let browser = Browser::open(&world).await;
    browser.sees(".empty", "No runs").await;

    // The last shows that a cookie would be seen, and why the prefix must stay unknown.
    for (path, has_it) in
        [("/", false), ("/runs", false), ("/~/", false), (browser.site.prefix(), true)]
    {
        browser.go(&format!("{other}{path}")).await;
        browser.sees("body", "It got").await;
        assert_eq!(browser.texts("body").await[0].contains("tackroom="), has_it, "{path}");
    }
    for plain in ["/evals", "/~0/evals"] {
        browser.go(browser.site.url(plain).as_str()).await;
        browser.sees(".empty", "No evals").await;
        assert_eq!(browser.address().await, "/evals");
    }
}

#[tokio::test]
async fn a_slash_at_the_end_names_the_same_page_and_a_wrong_method_gets_one_too() {
    let world = World::with_flow("steps: [{ id: a, run: 'true' }]", "");
    world.run().done();
    let site = Site::start(&world);
    for path in
        ["/runs", "/runs/last", "/runs/last/trace", "/evals", "/transcripts", "evals/trends"]
    {
        assert_eq!(site.page(&format!("{path}/")).await, site.page(path).await, "{path}");
    }
    let (status, page) = site.get("/runs/last/approve").await;
    assert_eq!(status, 405);
    assert_has(&page, "not for such a request");
}

#[tokio::test]
async fn the_cookie_changes_nothing() {
    let world = World::with_flow("steps: [{ id: a, approval: Go on? }]", "");
    let ran = world.run().exits(4);
    let (site, other) = (Site::start(&world), Site::start(&world));
    let ((ours, _), (theirs, _)) = (cookie(&site).await, cookie(&other).await);
    let (_, value) = ours.split_once('=').unwrap();

    let approve = || site.stranger(Method::POST, &format!("/runs/{}/approve", ran.text("run")));
    assert_eq!(answer(approve().header("cookie", &ours)).await.0, 401);
    assert_eq!(answer(approve().bearer_auth(value)).await.0, 401);
    let read = |cookie: String| answer(site.stranger(Method::GET, "/").header("cookie", cookie));
    assert!(!read(ours.clone()).await.1.contains(site.token()));
    assert_eq!(world.ask(&["runs", "show", "last"]).text("status"), "paused");

    // Two at once neither share a cookie nor replace each other's.
    assert_eq!(read(theirs).await.0, 401);
    assert_ne!(site.prefix(), other.prefix());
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
    browser.until(&format!("location.pathname.endsWith('/runs') && {colour} != {light}")).await;
    browser.press("?").await;
    browser.sees("dialog", "Transcripts").await;
    browser.close().await;
}
