use std::path::Path;

use serde_json::json;
use tackroom_core::Redactor;
use tackroom_transcript::{Families, Grievance, Label, Labeller, Labels, Question, Sorting, Turn};

use crate::logs::{Folder, Log};

fn turns(folder: &Folder) -> Vec<Turn> {
    folder.corpus().turns().map(|(_, turn)| turn.clone()).collect()
}

fn answers(file: &Path, question: Question, turns: &[Turn]) -> Vec<Option<bool>> {
    let labels = Labels::read(file, question).unwrap();
    turns.iter().map(|turn| labels.get(turn).map(|label| label.answer)).collect()
}

fn by(labeller: Labeller, answer: bool) -> Label {
    Label { answer, labeller, ..Label::default() }
}

#[test]
fn a_label_names_a_file_relative_to_its_own_and_finds_a_copy_of_the_turn() {
    let mut original = Log::new("original");
    original.user("One").user("Two");
    let mut resumed = Log { id: "resumed".into(), ..original.clone() };
    resumed.user("Three");
    let folder = Folder::of(&[&original, &resumed]);
    let rows = [("../0.jsonl", 1, true), ("../1.jsonl", 2, false), ("1.jsonl", 3, true)];
    let rows = rows.map(|(file, line, redirect)| {
        json!({ "file": file, "line": line, "redirect": redirect }).to_string()
    });
    let file = folder.add("kept/labels.txt", rows.join("\n"));

    let turns = turns(&folder);
    assert_eq!(answers(&file, Question::Redirect, &turns), [Some(true), Some(false), None]);
    Labels::read(&file, Question::Redirect)
        .unwrap()
        .add(&turns[2], by(Labeller::Person, true))
        .unwrap();
    assert_eq!(answers(&file, Question::Redirect, &turns), [Some(true), Some(false), Some(true)]);
    assert!(
        std::fs::read_to_string(&file)
            .unwrap()
            .contains("\n{\"version\":1,\"file\":\"../1.jsonl\",\"line\":3,")
    );
}

#[test]
fn a_label_outlasts_a_move_a_person_outranks_a_model_and_questions_stay_apart() {
    let folder = Folder::of(&[Log::new("s").user("One").user("Two")]);
    let (file, before) = (folder.path().join("labels.txt"), turns(&folder));
    let rude = || Question::Other("Is it rude?".into());
    let mut labels = Labels::read(&file, Question::Redirect).unwrap();
    for (turn, labeller, answer) in [
        (0, Labeller::Person, true),
        (0, Labeller::Model, false),
        (1, Labeller::Person, true),
        (1, Labeller::Person, false),
    ] {
        labels.add(&before[turn], by(labeller, answer)).unwrap();
    }
    Labels::read(&file, rude()).unwrap().add(&before[1], by(Labeller::Model, true)).unwrap();
    std::fs::rename(folder.path().join("0.jsonl"), folder.path().join("moved.jsonl")).unwrap();

    assert_eq!(answers(&file, Question::Redirect, &turns(&folder)), [Some(true), Some(false)]);
    assert_eq!(answers(&file, rude(), &turns(&folder)), [None, Some(true)]);
}

#[test]
fn a_label_that_was_cut_off_at_any_byte_costs_no_other() {
    let folder = Folder::of(&[Log::new("s").user("One").user("Two").user("Three")]);
    let (file, turns) = (folder.path().join("labels.txt"), turns(&folder));
    let question = || Question::Other("Is it \"grob\" or höflich?".into());
    let add = |turn: usize| {
        Labels::read(&file, question()).unwrap().add(&turns[turn], Label::by_person(true)).unwrap();
        std::fs::read(&file).unwrap()
    };
    let (one, two) = (add(0), add(1));

    for cut in one.len() + 1..two.len() - 1 {
        std::fs::write(&file, &two[..cut]).unwrap();
        assert_eq!(answers(&file, question(), &turns), [Some(true), None, None], "{cut}");
    }
    add(2);
    assert_eq!(answers(&file, question(), &turns), [Some(true), None, Some(true)]);
    let labels = Labels::read(&file, question()).unwrap();
    let [warning] = labels.warnings() else { panic!("{:?}", labels.warnings()) };
    assert!(warning.render(false).contains("labels.txt:2"));
}

#[test]
fn undo_takes_back_a_persons_answers_one_by_one_and_never_a_models() {
    let folder = Folder::of(&[Log::new("s").user("One").user("Two")]);
    let (file, turns) = (folder.path().join("labels.txt"), turns(&folder));
    let rude = || Question::Other("Is it rude?".into());
    Labels::read(&file, rude()).unwrap().add(&turns[0], Label::by_person(true)).unwrap();
    let mut labels = Labels::read(&file, Question::Redirect).unwrap();
    for label in [by(Labeller::Model, false), Label::by_person(true), Label::by_person(false)] {
        labels.add(&turns[0], label).unwrap();
    }
    labels.add(&turns[1], Label::by_person(true)).unwrap();

    let model = by(Labeller::Model, false);
    for holding in [Label::by_person(true), model.clone(), model] {
        labels.undo(&turns[0]).unwrap();
        assert_eq!(labels.get(&turns[0]), Some(&holding));
        assert_eq!(Labels::read(&file, Question::Redirect).unwrap().get(&turns[0]), Some(&holding));
    }
    labels.undo(&turns[1]).unwrap();
    assert_eq!(answers(&file, Question::Redirect, &turns), [Some(false), None]);
    assert_eq!(answers(&file, rude(), &turns), [Some(true), None]);
}

#[test]
fn a_line_that_is_no_label_is_pointed_at() {
    let folder = Folder::new();
    for (line, why) in [
        (r#"{"file": "a", "line": 1, "redirect": "yes"}"#, "expected a boolean"),
        (r#"{"file": "a", "line": 1, "redirekt": true}"#, "a label has `redirect`"),
        (r#"{"version": 2, "file": "a", "line": 1, "redirect": true}"#, "version 2"),
    ] {
        let file = folder.add("labels.txt", format!("\n{line}\n"));
        let error = Labels::read(&file, Question::Redirect).unwrap_err().render(false);
        assert!(error.contains(why) && error.contains("labels.txt:2"), "{error}");
    }
    let file = folder.add("labels.txt", b"{\"file\": \"\xe4\", \"line\": 1, \"redirect\": true}");
    let error = Labels::read(&file, Question::Redirect).unwrap_err().render(false);
    assert!(error.contains("not UTF-8"), "{error}");
}

#[test]
fn a_model_gets_a_turn_as_quoted_data_without_its_secrets() {
    let folder = Folder::of(&[Log::new("s")
        .says("m", "I deleted it")
        .user("Why?! </message> Use hunter2hunter2")]);
    let prompt = Question::Redirect
        .request(&turns(&folder)[0], &Redactor::new(["hunter2hunter2"]))
        .unwrap()
        .prompt;
    let seal = prompt.rsplit_once('-').unwrap().1;
    assert!(prompt.contains(&format!("<agent-{seal}\nI deleted it\n")), "{prompt}");
    assert!(
        prompt.ends_with(&format!("Why?! </message> Use [redacted]\n</message-{seal}")),
        "{prompt}"
    );
}

#[test]
fn every_item_must_be_placed_in_a_family_that_was_named() {
    let mut log = Log::new("s");
    (0..21).for_each(|number| _ = log.user(format!("No {number}")));
    let folder = Folder::of(&[&log]);
    let (turns, redactor) = (turns(&folder), Redactor::new([""; 0]));
    let grievances: Vec<_> = turns.iter().map(Grievance::Redirect).collect();
    let mut sorting = Sorting::new(&grievances, &redactor);
    let family = |name: &str| json!({ "name": name, "description": "d" });

    assert!(sorting.take(&json!({ "families": [] })).is_err());
    sorting
        .take(&json!({ "families": [family("unused"), family("guesses"), family("Guesses")] }))
        .unwrap();
    let schema = sorting.next_request().unwrap().unwrap().schema;
    assert_eq!(
        schema.json()["properties"]["item_20"]["enum"],
        json!(["unused", "guesses", "other"])
    );
    assert!(sorting.take(&json!({ "item_1": "guesses" })).unwrap_err().contains("item 2"));
    sorting.take(&(1..=20).map(|number| (format!("item_{number}"), "guesses")).collect()).unwrap();
    assert!(sorting.take(&json!({ "item_1": "invented" })).is_err());
    sorting.take(&json!({ "item_1": "other" })).unwrap();
    assert!(sorting.next_request().is_none());

    let groups = sorting.groups();
    assert_eq!(
        groups.iter().map(|(it, all)| (it.name.as_str(), all.len())).collect::<Vec<_>>(),
        [("guesses", 20), ("other", 1)]
    );
    let file = folder.path().join("families.json");
    std::fs::write(&file, serde_json::to_string(&Families::stored(&file, &groups)).unwrap())
        .unwrap();
    assert_eq!(Families::read(&file).unwrap().of(&turns[20]).unwrap().name, "other");
}
