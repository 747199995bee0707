//! Conversations and their handovers, with a scripted model and a backend on loopback.

use serde_json::json;

use super::Site;
use super::browser::{Browser, ENTER};
use crate::serve::bank::{Bank, Mood};
use crate::serve::project;
use crate::world::{World, assert_has};

const HOSTILE: &str = "<img src=x onerror=alert(1)><script>alert(2)</script>";
const TALK: &str = "/chat/conversations/c1";

impl Site {
    /// Fills in a whole dispute, and gives the hash that the page's buttons are tied to.
    async fn propose(&self, amount: &str) -> String {
        let form = [
            ("user", "u1"),
            ("start", "dispute"),
            ("json:amount", amount),
            ("json:reason", "\"fraud\""),
            ("text:note", "None"),
        ];
        assert_eq!(self.post(TALK, &form).await, (303, TALK.to_owned()));
        let page = self.page(TALK).await;
        let (_, button) = page.split_once("name=\"confirm\" value=\"").unwrap();
        button.split_once('"').unwrap().0.to_owned()
    }
}

fn phase(world: &World) -> serde_json::Value {
    world.ask(&["chat", "show", "c1"]).exits(0).json["state"]["phase"].take()
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn a_dispute_is_confirmed_and_then_an_operator_answers_a_handover() {
    let bank = Bank::open().await;
    let world = project(&bank, "");
    let browser = Browser::open(&world).await;

    browser.press("gc").await;
    browser.fill("[name=user]", "u1").await;
    browser.fill("textarea", &format!("I never bought this {HOSTILE}{ENTER}")).await;
    browser.sees("[data-role=user]", HOSTILE).await;
    browser.sees("#state", "“never bought”").await;
    assert_eq!(browser.texts("h1").await, ["With u1"]);
    browser.look("chat-collecting").await;
    let talk = browser.address().await;

    browser.fill("[name='json:amount']", "89.5").await;
    browser.fill("[name='text:note']", &format!("{HOSTILE}{ENTER}")).await;
    browser.sees(".chat-pending", HOSTILE).await;
    browser.look("chat-confirming").await;
    browser.choose("Decline").await;
    browser.sees("#state", "collecting").await;
    browser.choose("Start a use case").await;
    browser.choose("Dispute a card charge").await;
    browser.sees("#state", "awaiting confirmation").await;
    assert_eq!(bank.requests(), []);
    browser.click("[name=confirm]").await;
    browser.sees("[data-role=assistant]", "Opened D-1.").await;
    browser.sees("#trace .entry", "open_dispute").await;
    let [dispute] = &bank.requests()[..] else { panic!("{:?}", bank.requests()) };
    assert_eq!(dispute.body, json!({ "amount": 89.5, "reason": "fraud", "note": HOSTILE }));

    browser.choose("Ask for a person").await;
    browser.sees("#state", "handed off").await;
    browser.go("/chat").await;
    browser.sees("tbody tr", "handed off").await;
    browser.sees("tbody a", "I never bought this <img").await;
    browser.sees("tbody p", "u1 · ").await;
    browser.look("chat").await;
    browser.choose("Handovers").await;
    browser.sees("tbody tr", "The user asked for a person.").await;
    browser.look("handovers").await;
    browser.press(&format!("j{ENTER}")).await;
    browser.fill("#reply textarea", &format!("Hello {HOSTILE}{ENTER}")).await;
    browser.sees("[data-role=operator]", HOSTILE).await;
    browser.look("chat-desk").await;
    assert_eq!(bank.asked(2).await[1].body["message"]["text"], format!("Hello {HOSTILE}"));
    browser.choose("Release").await;
    browser.sees(".empty", "Nobody is waiting").await;

    browser.go(&talk).await;
    browser.sees(".chat-point", "Given back to the agent").await;
    assert_eq!(
        browser.run("return document.querySelectorAll('main img, main script').length").await,
        0
    );
    browser.close().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_button_counts_once_and_only_for_the_action_that_its_page_showed() {
    let bank = Bank::open().await;
    let world = project(&bank, "");
    let site = Site::start(&world);
    let (old, new) = (site.propose("10").await, site.propose("20").await);

    assert_eq!(site.post(TALK, &[("confirm", &old)]).await.0, 303);
    let (status, refusal) = site.post(TALK, &[("decline", &old)]).await;
    assert_eq!(status, 400);
    assert_has(&refusal, "no longer pending");
    assert_eq!((bank.requests(), phase(&world)), (vec![], json!("awaiting_confirmation")));

    let yes = [("seen", "9"), ("confirm", new.as_str())];
    let answers = futures::future::join_all([(); 4].map(|()| site.post(TALK, &yes))).await;
    assert!(answers.iter().all(|(status, _)| *status == 303), "{answers:?}");
    let done = bank.requests().into_iter().filter(|request| request.had_effect);
    assert_eq!(done.map(|request| request.body["amount"].clone()).collect::<Vec<_>>(), [20]);
    let page = site.page(TALK).await;
    assert_eq!(page.matches("data-role=\"user\"").count(), 4);
    assert_has(&page, "<span class=\"gist\">set amount = 20</span>");

    let no = [("decline", &*site.propose("30").await)];
    assert_eq!([site.post(TALK, &no).await.0, site.post(TALK, &no).await.0], [303; 2]);
    assert_eq!(phase(&world), "collecting");
}

#[tokio::test(flavor = "multi_thread")]
async fn looking_finishes_no_action_that_a_dead_process_left_and_a_message_does() {
    let bank = Bank::open().await;
    let world = project(&bank, "");
    let site = Site::start(&world);
    let yes = [("confirm", &*site.propose("10").await)];
    bank.be(Mood::Silent);
    tokio::select! {
        answer = site.post(TALK, &yes) => panic!("{answer:?}"),
        _ = bank.asked(1) => {}
    }
    drop(site);
    bank.be(Mood::Working);

    let site = Site::start(&world);
    for page in ["/chat", TALK, &format!("{TALK}/desk")] {
        assert_has(&site.page(page).await, "executing");
    }
    site.page("/chat/handovers").await;
    assert_eq!((bank.requests().len(), phase(&world)), (1, json!("executing")));

    assert_eq!(site.post(TALK, &yes).await.0, 303);
    assert_has(&site.page(TALK).await, "Opened D-1.");
    assert_eq!(bank.requests().iter().filter(|request| request.had_effect).count(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_operators_reply_is_sent_once_and_a_long_conversation_is_paged() {
    let bank = Bank::open().await;
    let world = project(&bank, "");
    let texts: Vec<_> = (1..=44).map(|number| format!("--message=note {number}.")).collect();
    let said = texts.iter().map(String::as_str);
    let talk: Vec<_> = ["chat", "-c", "c1", "-m", "/human"].into_iter().chain(said).collect();
    let answers = world.ask(&talk).exits(0).json;
    let handover = answers["answers"][0]["state"]["handover"].as_str().unwrap();

    let site = Site::start(&world);
    let (latest, first) = (site.page(TALK).await, site.page(&format!("{TALK}?upto=5")).await);
    assert_has(&latest, "?upto=5\"");
    for number in 1..=44 {
        let has = |page: &str| page.contains(&format!("note {number}."));
        assert_eq!((has(&first), has(&latest)), (number < 5, number >= 5), "{number}");
    }

    let reply = format!("/chat/handovers/{handover}/reply");
    for _ in 0..2 {
        assert_eq!(site.post(&reply, &[("text", "Hello")]).await.0, 303);
    }
    assert_eq!(site.page(TALK).await.matches("data-role=\"operator\"").count(), 1);
    assert_eq!(bank.requests().len(), 1);
}

#[tokio::test]
async fn without_a_use_case_the_page_shows_one_that_works_and_a_mistake_is_pointed_at() {
    let world = World::new(&[("README.md", "A project.\n")]);
    let site = Site::start(&world);
    let page = site.page("/chat").await;
    let example = page.split_once("description:").unwrap().1.split_once("</pre>").unwrap().0;
    world.repo.write(".tackroom/usecases/call.yaml", &format!("description:{example}"));
    assert_eq!(site.post(TALK, &[("start", "call")]).await.0, 303);
    assert_has(&site.page(TALK).await, "Which number?");
    assert_eq!(site.post(TALK, &[("text", " ")]).await.0, 400);
    assert_eq!(site.get("/chat/conversations/other").await.0, 404);

    world.repo.write(".tackroom/usecases/call.yaml", "descripton: Call\n");
    assert_has(&site.page("/chat").await, "call.yaml:1");
}
