//! Histories and handovers, a page at a time.

use reqwest::{Method, Url};
use serde_json::{Value, json};

use super::bank::Bank;
use super::{Served, project, refused};

#[tokio::test]
async fn the_pages_of_a_history_add_up_to_it_while_it_grows() {
    let world = project(&Bank::open().await, "");
    let served = Served::start(&world, &[]).await;
    let yes = served.prepare("c", 40).await;
    served.send("c", yes).await;
    for limit in 1..=5 {
        let whole = served.get("/v1/conversations/c").await;
        assert_eq!(whole.get("next"), None);
        let (mut messages, mut after) = (Vec::new(), Some(String::new()));
        while let Some(query) = after {
            let page = served.get(&format!("/v1/conversations/c?limit={limit}{query}")).await;
            let some = page["messages"].as_array().unwrap();
            after = page["next"].as_str().map(|next| format!("&after={next}"));
            assert!(some.len() == limit || (after.is_none() && (1..limit).contains(&some.len())));
            messages.splice(..0, some.clone());
            served.send("c", json!({"id": format!("more {limit}"), "cancel": true})).await;
        }
        assert_eq!(whole["messages"], json!(messages));
    }
    for query in ["limit=0", "limit=-1", "after=x", "after=1.x", "before=1.0"] {
        let request = served.request(Method::GET, &format!("/v1/conversations/c?{query}"));
        assert_eq!(refused(request).await.0, 400, "{query}");
    }
}

#[tokio::test]
async fn an_operator_who_works_through_the_pages_of_handovers_misses_none() {
    let world = project(&Bank::open().await, "");
    let served = Served::start(&world, &[]).await;
    for conversation in ["a", "b", "c", "d", "e"] {
        served.prepare(conversation, 9000).await;
    }
    let mut url = Url::parse(&format!("{}/v1/handovers?queue=default&limit=2", served.url)).ok();
    let mut pages = Vec::new();
    while let Some(here) = url {
        let path = here.as_str().strip_prefix(&served.url).unwrap();
        let response = served.request(Method::GET, path).send().await.unwrap();
        let link = response.headers().get("link").map(|link| link.to_str().unwrap());
        url = link.map(|link| here.join(link.split(['<', '>']).nth(1).unwrap()).unwrap());
        let page: Vec<Value> = response.json().await.unwrap();
        let names: Vec<_> = page.iter().map(|it| it["conversation"].as_str().unwrap()).collect();
        for name in &names {
            super::accepted(served.request(Method::DELETE, &format!("/v1/conversations/{name}")))
                .await;
        }
        pages.push(names.concat());
    }
    assert_eq!(pages, ["ab", "cd", "e"]);
}
