use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::fields;
use crate::world::{Ran, World, assert_has};

/// Six conversations of ten turns in March, and six in April, with so many redirects in each.
fn trend(before: usize, after: usize, more: &[&str]) -> (World, Ran) {
    let world = World::in_utc();
    let mut labels = Vec::new();
    for number in 0..12 {
        let (day, redirects) =
            if number < 6 { ("2026-03-10", before) } else { ("2026-04-01", after) };
        world.write_session(number, day, &["Go"; 10]);
        labels.extend((0..10).map(|turn| (number, 2 * turn + 1, turn < redirects)));
    }
    world.write_labels(labels);
    let notes = world.session_file(0).with_file_name("memory");
    fs::create_dir(&notes).unwrap();
    // Three in the middle of March, and one in the middle of April.
    for (number, day) in [20_527, 20_527, 20_527, 20_558].into_iter().enumerate() {
        let note = File::create(notes.join(format!("feedback_{number}.md"))).unwrap();
        note.set_modified(SystemTime::UNIX_EPOCH + Duration::from_hours(day * 24)).unwrap();
    }
    let ran = world.say(
        &[&["transcripts", "trend", "--since", "2026-04-01", "--labels", "labels.jsonl"], more]
            .concat(),
    );
    (world, ran)
}

#[test]
fn a_fall_in_redirects_is_told_from_chance() {
    insta::assert_snapshot!(trend(4, 1, &[]).1.exits(0).stdout);
    assert_eq!(trend(1, 4, &["--json"]).1.text("verdict"), "more");
    let unclear = trend(3, 2, &["--json"]).1.exits(0).json;
    assert_eq!(unclear["verdict"], "unclear");
    assert_eq!(fields(&unclear["before"], "turns redirects notes"), json!([60, 18, 3]));
}

#[test]
fn a_side_with_too_little_gives_no_verdict() {
    let (world, ran) = trend(4, 1, &["--from", "2026-03-20"]);
    assert_has(&ran.exits(3).stdout, "labelled turns in 0 conversations before and 6 after");
    assert_has(&world.say(&["transcripts", "trend"]).exits(2).stderr, "--since");
}

#[test]
fn a_period_that_ends_before_it_begins_is_refused() {
    for (option, day) in
        [("--from", "2026-04-02"), ("--from", "2026-04-01"), ("--until", "2026-03-31")]
    {
        assert_has(&trend(4, 1, &[option, day]).1.exits(2).stderr, option);
    }
    trend(4, 1, &["--from", "2026-03-10", "--until", "2026-04-01"]).1.exits(0);
}
