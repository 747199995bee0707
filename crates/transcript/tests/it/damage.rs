use std::io::Write;

use serde_json::json;
use tackroom_transcript::{Agent, Damage, Tally, Transcript};

use crate::logs::{Folder, Log, bash};

fn sound() -> Log {
    let mut log = Log::new("s");
    log.user("First é").assistant("m1", bash("t1", "ls"), 7).result("t1", "OUTPUT", false);
    log.user("Second").says("m2", "Done");
    log
}

/// The counts, the damage, and the warning.
fn read(name: &str, content: impl AsRef<[u8]>) -> (Tally, Damage, String) {
    let folder = Folder::new();
    folder.add(name, content);
    let corpus = folder.corpus();
    let warnings = corpus.warnings().iter().map(|it| it.render(false)).collect();
    (corpus.conversations[0].tally, corpus.damage(Agent::Claude), warnings)
}

#[test]
fn each_kind_of_damage_costs_nothing_else_and_is_counted() {
    let (whole, text) = (sound().tally(), sound().text());
    let lines: Vec<_> = text.lines().collect();
    let inserted = |extra: &str| format!("{}\n{extra}{}\n", lines[0], lines[1..].join("\n"));
    let (before, after) = text.split_once("OUTPUT").unwrap();
    let cut = "1 line skipped as cut off or not JSON";
    for (content, warning) in [
        (inserted(&format!("{}\n", &lines[3][..40])).into_bytes(), cut),
        (inserted(&lines[3][..40]).into(), cut),
        (inserted("\0\0\0").into(), cut),
        (inserted("[1, 2]\n").into(), cut),
        (format!("{text}{}", &lines[3][..40]).into(), cut),
        (text.replacen('\n', "", 1).into(), "1 line with several records split"),
        (
            [before.as_bytes(), b"\xff\xfe", after.as_bytes()].concat(),
            "1 line with invalid UTF-8 mended",
        ),
        (
            inserted("{\"type\":\"hologram\"}\n").into(),
            "1 line of an unknown type skipped (hologram)",
        ),
        (
            format!("{{\"type\":\"hologram\"}}\n{text}").into(),
            "1 line of an unknown type skipped (hologram)",
        ),
    ] {
        let (tally, _, warnings) = read("a.jsonl", content);
        assert_eq!(tally, whole, "{warning}");
        assert!(warnings.contains(&format!("in 1 file: {warning}\n")), "{warnings}");
    }
}

#[test]
fn a_line_of_50_mb_is_read_like_any_other() {
    let text = sound().text().replace("OUTPUT", &"0123456789".repeat(5_000_000));
    let (tally, damage, warnings) = read("a.jsonl", text);
    assert_eq!((tally, damage.huge_lines, damage.unreadable_lines), (sound().tally(), 1, 0));
    assert!(warnings.contains("1 line of over 16 MiB read whole"), "{warnings}");
}

#[test]
fn a_line_past_the_limit_is_skipped_and_the_next_keeps_its_number() {
    let filler = zstd::encode_all(&vec![b'x'; 1 << 20][..], 0).unwrap().repeat(257);
    let rest = zstd::encode_all(format!("\n{}", sound().text()).as_bytes(), 0).unwrap();
    let folder = Folder::new();
    let transcript = Transcript::read(&folder.add("a.jsonl.zst", [filler, rest].concat())).unwrap();
    assert_eq!(transcript.turns.iter().map(|turn| turn.line).collect::<Vec<_>>(), [2, 5]);
    assert_eq!(transcript.damage.unreadable_lines, 1);
}

#[test]
fn a_cut_just_after_a_nested_response_does_not_make_a_record_of_it() {
    let nested = crate::logs::response("m9", bash("t9", "ls"), 1);
    let line = json!({ "type": "progress", "data": { "message": nested } }).to_string();
    let (tally, damage, _) = read("a.jsonl", sound().text() + &line[..line.len() - 2]);
    assert_eq!((tally, damage.unreadable_lines), (sound().tally(), 1));
}

#[test]
fn how_a_file_was_saved_or_packed_changes_nothing() {
    let text = sound().text();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(text.as_bytes()).unwrap();
    for (name, content) in [
        ("a.jsonl", format!("\u{feff}{}", text.replace('\n', "\r\n\r\n")).into_bytes()),
        ("a.jsonl", text.trim_end().into()),
        ("a.jsonl", text.replace("OUTPUT", "half of a pair \\ud83d").into()),
        ("a.jsonl.zst", zstd::encode_all(text.as_bytes(), 0).unwrap()),
        ("a.jsonl.gz", gzip.finish().unwrap()),
    ] {
        assert_eq!(read(name, content), (sound().tally(), Damage::default(), String::new()));
    }
}

#[test]
fn a_compressed_file_that_breaks_off_keeps_what_came_before() {
    let frame = zstd::encode_all(sound().text().as_bytes(), 0).unwrap();
    let (tally, damage, warnings) = read("a.jsonl.zst", [&frame[..], &frame[..20]].concat());
    assert_eq!((tally, damage.broken_files), (sound().tally(), 1));
    assert!(warnings.contains("1 file not read to the end"), "{warnings}");
}
