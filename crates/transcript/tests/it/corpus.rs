use jiff::tz::{self, TimeZone};
use serde_json::json;
use tackroom_transcript::{
    Agent, Corpus, Detail, Filter, Labels, Measure, Project, Question, Surveyor,
};

use crate::logs::{Folder, Log, bash};

fn ids(corpus: &Corpus) -> Vec<&str> {
    corpus.conversations.iter().map(|conversation| conversation.id.as_str()).collect()
}

#[test]
fn history_that_a_resumed_conversation_copied_stays_the_originals() {
    let mut original = Log::new("original");
    original.user("First").assistant("m1", bash("t1", "make"), 70).result("t1", "no", true);
    original.user("[Request interrupted by user]");
    let mut resumed = Log { id: "resumed".into(), ..original.clone() };
    resumed.records[1]["message"]["usage"] = json!({ "input_tokens": 0, "output_tokens": 0 });
    resumed.user("Second").says("m2", "Done");

    let corpus = Folder::of(&[&resumed, &original]).corpus();
    assert_eq!(ids(&corpus), ["original", "resumed"]);
    assert_eq!(corpus.conversations[0].tally, original.tally());
    let own = corpus.conversations[1].tally;
    assert_eq!(
        [own.human_turns, own.tool_calls, own.failures, own.interrupts, own.spending.requests],
        [1, 0, 0, 0, 1]
    );
}

#[test]
fn calls_that_only_share_an_id_are_not_one_call() {
    let [mut a, mut b] = ["a", "b"].map(Log::new);
    a.assistant("m1", bash("call_0", "ls"), 1);
    b.assistant("m2", bash("call_0", "ls"), 1);
    assert_eq!(Folder::of(&[&a, &b]).tally().tool_calls, 2);
}

#[test]
fn a_project_is_a_folder_or_a_folders_name_and_takes_in_what_is_below_it() {
    let logs = [("a", "/u/shop"), ("b", "/u/shop/api"), ("c", "/u/shop-2"), ("d", "/v/shop")].map(
        |(id, cwd)| {
            let mut log = Log { cwd, ..Log::new(id) };
            log.user("Go");
            log
        },
    );
    let folder = Folder::of(&logs.each_ref());
    let of = |name: &str, path: &str| {
        let project = Some(Project { name: name.into(), folder: path.into() });
        ids(&folder.filtered(&Filter { project, ..Filter::default() })).join("")
    };
    assert_eq!(
        [of(".", "/u/shop"), of("shop", "/here/shop"), of("sho", "/here/sho")],
        ["ab", "abd", ""]
    );
    assert!(
        folder
            .filtered(&Filter { agent: Some(Agent::Codex), ..Filter::default() })
            .conversations
            .is_empty()
    );
}

#[test]
fn dates_cut_through_a_conversation_and_days_are_local() {
    let mut log = Log::new("s");
    log.user("Noon").says("m1", "Hi");
    log.now = "2026-03-01T23:30:00Z".parse().unwrap();
    log.user("Night").says("m2", "Hi").says("m3", "Bye");
    let folder = Folder::of(&[&log]);

    let east =
        folder.filtered(&Filter { zone: TimeZone::fixed(tz::offset(2)), ..Filter::default() });
    let stats = east.stats();
    let days = stats[&Agent::Claude]
        .by_day
        .iter()
        .map(|it| (it.day.unwrap().to_string(), it.tally.spending.requests));
    assert_eq!(days.collect::<Vec<_>>(), [("2026-03-01".into(), 1), ("2026-03-02".into(), 2)]);

    let evening = "2026-03-01T18:00:00Z".parse().ok();
    for (since, until, text, requests) in [(evening, None, "Night", 2), (None, evening, "Noon", 1)]
    {
        let corpus = folder.filtered(&Filter { since, until, ..Filter::default() });
        assert_eq!(corpus.turns().map(|(_, turn)| turn.text.as_str()).collect::<Vec<_>>(), [text]);
        assert_eq!(corpus.conversations[0].tally.spending.requests, requests);
    }
}

#[test]
fn each_measure_puts_its_own_conversation_first() {
    let mut logs = ["dear", "slow", "failing", "stopped", "refused", "messy"].map(Log::new);
    let [dear, slow, failing, stopped, refused, messy] = &mut logs;
    let (interrupt, refusal) =
        ("[Request interrupted by user]", "The user doesn't want to proceed.");
    dear.assistant("m1", bash("t", "ls"), 90_000);
    slow.user("Go").now += jiff::SignedDuration::from_mins(20);
    slow.says("m2", "Done");
    failing.result("a", "no", true).result("b", "no", true);
    stopped.user(interrupt).user(interrupt);
    refused.result("a", refusal, true).result("b", refusal, true);
    messy.result("a", "no", true).result("b", refusal, true).user(interrupt);
    let folder = Folder::of(&logs.each_ref());

    let (corpus, labels) =
        (folder.corpus(), Labels::read(&folder.path().join("none"), Question::Redirect).unwrap());
    use Measure::*;
    let first = [Cost, Time, Failures, Interrupts, Corrections, Trouble, Recent]
        .map(|by| &corpus.ranked(by, &labels)[0].conversation.id);
    assert_eq!(first, ["dear", "slow", "failing", "stopped", "refused", "messy", "slow"]);
}

#[test]
fn a_conversation_on_a_model_with_no_price_does_not_rank_as_free() {
    let [mut listed, mut unlisted] = ["listed", "unlisted"].map(Log::new);
    listed.says("m1", "Hi");
    unlisted.says("m2", "Hi").says("m3", "Hi");
    unlisted.records.iter_mut().for_each(|record| record["message"]["model"] = "brand-new".into());
    let folder = Folder::of(&[&listed, &unlisted]);
    let labels = Labels::read(&folder.path().join("none"), Question::Redirect).unwrap();
    assert_eq!(folder.corpus().ranked(Measure::Cost, &labels)[0].conversation.id, "unlisted");
}

#[test]
fn other_files_are_passed_over_in_a_folder_and_refused_by_name() {
    let folder = Folder::of(&[Log::new("s").user("Go")]);
    let other = folder.add("history.jsonl", "{\"display\":\"Go\",\"sessionId\":\"s\"}\n");
    folder.add("empty.jsonl", "");
    folder.add("memory/feedback_tests.md", "Run the tests.");
    folder.add("memory/project_plan.md", "A plan.");

    let corpus = folder.corpus();
    assert_eq!((corpus.files, corpus.notes.len(), corpus.warnings().len()), (1, 1, 0));
    let refusal =
        |path| Corpus::survey(&[path], &Filter::default(), Detail::Counts).unwrap_err().to_string();
    assert!(refusal(other).contains("history.jsonl holds no conversation"));
    assert!(refusal(folder.path().join("typo")).contains("cannot read"));
}

#[test]
fn a_surveyor_agrees_with_a_fresh_survey_as_files_come_grow_and_go() {
    let (mut first, mut surveyor) = (Log::new("first"), Surveyor::default());
    first.user("One").says("m1", "Done");
    let mut resumed = Log { id: "resumed".into(), ..first.clone() };
    resumed.user("Two").says("m2", "Done");
    let folder = Folder::of(&[&first]);
    let later = Filter { since: Some(first.now), ..Filter::default() };
    let mut turns = || {
        surveyor.refresh(&[folder.path().to_owned()]).unwrap();
        for filter in [&later, &Filter::default()] {
            let kept = surveyor.corpus(filter).unwrap();
            assert_eq!(format!("{kept:?}"), format!("{:?}", folder.filtered(filter)));
        }
        surveyor.corpus(&Filter::default()).unwrap().turns().count()
    };

    assert_eq!([turns(), turns()], [1, 1]);
    folder.add("1.jsonl", resumed.text());
    assert_eq!(turns(), 2);
    let grown = folder.add("1.jsonl", resumed.user("Three").text());
    assert_eq!(turns(), 3);
    std::fs::remove_file(grown).unwrap();
    assert_eq!(turns(), 1);
}
