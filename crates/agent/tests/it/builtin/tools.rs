//! Each tool, as a model sees it.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::Duration;

use serde_json::json;
use tackroom_agent::Outcome;
use tackroom_core::Globs;

use super::{Desk, assert_refused};

#[tokio::test]
async fn following_the_notes_reads_every_character_of_a_long_file() {
    let mut lines = Vec::from_iter((1..=4000).map(|n| format!("line {n} of the file")));
    lines[2500] = "é😀x".repeat(20_000);
    let mut desk = Desk::new(&[("long", &format!("\u{feff}{}\r\n", lines.join("\r\n")))]);
    let mut read = vec![String::new(); lines.len()];
    let mut next = Some(json!({"path": "long"}));
    while let Some(mut with) = next.take() {
        let page = desk.call("read_file", with.clone()).await.output;
        assert!(page.len() < 49_000);
        for line in page.lines() {
            if let Some((number, text)) = line.split_once('\t') {
                read[number.parse::<usize>().unwrap() - 1].push_str(text);
                continue;
            }
            with["column"] = json!(null);
            for setting in line.split_once(" with ").unwrap().1.trim_end_matches(".]").split(", ") {
                let (name, number) = setting.split_once(' ').unwrap();
                with[name] = json!(number.parse::<u64>().unwrap());
            }
            next = Some(with.clone());
        }
    }
    assert!(read == lines);
}

#[tokio::test]
async fn reading_pages_lists_and_suggests() {
    let mut desk = Desk::new(&[("src/cart.py", "a\nb\nc\nd\n"), ("empty", "")]);
    for (with, expected) in [
        (
            json!({"path": "src/cart.py", "offset": 2, "limit": 2}),
            "2\tb\n3\tc\n[Lines 2-3 of 4. Read more with offset 4.]",
        ),
        (json!({"path": desk.root.join("src/cart.py"), "offset": 4}), "4\td"),
        (json!({"path": "src/cart.py", "offset": 5}), "The last line is 4. Use a smaller offset."),
        (json!({"path": "."}), "1\tempty\n2\tsrc/"),
        (json!({"path": "empty"}), "[It is empty.]"),
        (json!({"path": "cart.py"}), "There is no cart.py. Did you mean src/cart.py?"),
        (json!({"path": "src/crat.py"}), "There is no src/crat.py. Did you mean src/cart.py?"),
    ] {
        assert_eq!(desk.call("read_file", with).await.output, expected);
    }
}

#[tokio::test]
async fn pipes_binaries_and_huge_files_are_refused_at_once() {
    let mut desk = Desk::new(&[("binary", "x\0"), ("odd/text", "x"), ("text", "x")]);
    File::create(desk.root.join("huge")).unwrap().set_len(1 << 32).unwrap();
    assert!(desk.call("run_command", json!({"command": "mkfifo pipe odd/.gitignore"})).await.ok);
    for (path, why) in
        [("pipe", "not a regular file"), ("binary", "is binary"), ("huge", "over 16 MiB")]
    {
        assert_refused(&desk.call("read_file", json!({"path": path})).await, why);
        assert_refused(
            &desk.call("edit_file", json!({"path": path, "old": "x", "new": "y"})).await,
            why,
        );
    }
    assert_refused(
        &desk.call("write_file", json!({"path": "pipe", "content": ""})).await,
        "not a regular",
    );
    assert_eq!(desk.call("search_files", json!({"pattern": "x"})).await.output, "text:1:x");
}

#[tokio::test]
async fn no_path_leads_out_of_the_workspace_or_into_git() {
    let mut desk = Desk::new(&[(".git/config", "kept"), ("sub/.git", "kept")]);
    let outside = desk.scratch.path().join("workspace-2");
    fs::create_dir(&outside).unwrap();
    fs::write(outside.join("file"), "kept").unwrap();
    for (link, target) in [
        ("to-file", outside.join("file")),
        ("to-folder", outside.clone()),
        ("dangling", outside.join("new")),
        ("to-git", ".git".into()),
        ("circle", "circle".into()),
    ] {
        symlink(target, desk.root.join(link)).unwrap();
    }
    let absolute = outside.join("file").display().to_string();
    for path in [
        &*absolute,
        "../workspace-2/file",
        "to-file",
        "to-folder/file",
        "to-folder/new/file",
        "to-folder/../workspace-2/file",
        "dangling",
        "dangling/",
        "dangling/file",
        "missing/../../workspace-2/new",
        ".git/config",
        ".GIT/config",
        "sub/.git",
        "to-git/config",
        "circle",
    ] {
        for (tool, with) in [
            ("read_file", json!({"path": path})),
            ("write_file", json!({"path": path, "content": "lost"})),
            ("edit_file", json!({"path": path, "old": "kept", "new": "lost"})),
        ] {
            let result = desk.call(tool, with).await;
            assert!(!result.ok && !result.output.contains("kept"), "{tool} {path}: {result:?}");
        }
    }
    assert!(
        desk.call("search_files", json!({"pattern": "kept"}))
            .await
            .output
            .starts_with("No matches")
    );

    fs::hard_link(outside.join("file"), desk.root.join("twin")).unwrap();
    assert!(desk.call("write_file", json!({"path": "twin", "content": "lost"})).await.ok);
    assert_eq!(fs::read_to_string(outside.join("file")).unwrap(), "kept");
    assert_eq!((fs::read_dir(outside).unwrap().count(), &*desk.read(".git/config")), (1, "kept"));
}

#[tokio::test]
async fn protected_files_can_be_read_and_not_changed_by_any_name() {
    let mut desk = Desk::new(&[("ci/run", "kept")]);
    desk.visit.protected = Globs::new(["ci"]).unwrap();
    symlink("ci", desk.root.join("alias")).unwrap();
    for path in ["ci/run", "./ci/../ci/run", "alias/run", "alias/new"] {
        assert_refused(
            &desk.call("write_file", json!({"path": path, "content": ""})).await,
            "is protected",
        );
        let edit = json!({"path": path, "old": "kept", "new": ""});
        assert_refused(&desk.call("edit_file", edit).await, "is protected");
    }
    assert_eq!(desk.call("read_file", json!({"path": "alias/run"})).await.output, "1\tkept");
    assert_eq!(desk.visit.snapshots, 0);
}

#[tokio::test]
async fn an_edit_needs_exactly_one_match() {
    let text = "one\n  two\none\naaa\n";
    let mut desk = Desk::new(&[("a", text)]);
    for (old, why) in [
        ("one", "found 2 matches of `old`, at lines 1, 3."),
        ("aa", "found 2 matches of `old`, at lines 4, 4."),
        ("two\n  one", "found 0 matches of `old`. Its first line is at line 2."),
        ("", "`old` is empty"),
    ] {
        assert_refused(
            &desk.call("edit_file", json!({"path": "a", "old": old, "new": "x"})).await,
            why,
        );
    }
    assert_eq!(desk.read("a"), text);
}

#[tokio::test]
async fn an_edit_keeps_line_endings_the_byte_order_mark_and_the_mode() {
    let mut desk = Desk::new(&[]);
    for (before, old, new, after) in [
        ("\u{feff}a\r\nb\r\nc", "a\nb", "1\n2\n3", "\u{feff}1\r\n2\r\n3\r\nc"),
        ("a\r\nb\r\nc", "\nc", "\r\nc\nd", "a\r\nb\r\nc\r\nd"),
        ("a\r\nb\nc\r\n", "b\n", "1\n2\n", "a\r\n1\n2\nc\r\n"),
        ("a\r\nb\nc\r\n", "a\nb\nc", "A\nb\nc", "A\r\nb\nc\r\n"),
        ("é\r\nb\r\n", "é\n", "", "b\r\n"),
    ] {
        desk.write("a", before);
        fs::set_permissions(desk.root.join("a"), Permissions::from_mode(0o751)).unwrap();
        assert!(desk.call("edit_file", json!({"path": "a", "old": old, "new": new})).await.ok);
        assert_eq!(desk.read("a"), after);
        assert_eq!(desk.root.join("a").metadata().unwrap().permissions().mode() & 0o777, 0o751);
    }
    desk.write("latin", b"caf\xe9");
    assert_refused(
        &desk.call("edit_file", json!({"path": "latin", "old": "c", "new": "C"})).await,
        "not UTF-8",
    );

    assert!(desk.call("write_file", json!({"path": "new/b", "content": "b"})).await.ok);
    let mode = |path: &str| desk.root.join(path).metadata().unwrap().permissions();
    assert_eq!(mode("new/b"), mode("latin"));
}

#[tokio::test]
async fn a_search_honours_ignore_files_and_globs() {
    let mut desk = Desk::new(&[
        (".gitignore", "built.py"),
        ("built.py", "hit"),
        (".hidden/a.py", "hit"),
        ("src/b.py", "miss\r\nhit\r\n"),
        ("src/c.rs", "hit"),
    ]);
    for (glob, expected) in [
        (None, ".hidden/a.py:1:hit\nsrc/b.py:2:hit\nsrc/c.rs:1:hit"),
        (Some("*.py"), ".hidden/a.py:1:hit\nsrc/b.py:2:hit"),
        (Some("./src"), "src/b.py:2:hit\nsrc/c.rs:1:hit"),
        (Some("!*.py"), "src/c.rs:1:hit"),
    ] {
        assert_eq!(
            desk.call("search_files", json!({"pattern": "^hit$", "glob": glob})).await.output,
            expected
        );
    }
    assert_refused(
        &desk.call("search_files", json!({"pattern": "hit("})).await,
        "Mend the pattern",
    );
}

#[tokio::test]
async fn a_search_gives_the_first_matches_in_order_and_counts_the_rest() {
    let mut desk = Desk::new(&[("0", &"hit".repeat(100_000))]);
    (100..400).for_each(|n| desk.write(&format!("{}/{n}", n / 10), "hit\nhit\n"));
    let output = desk.call("search_files", json!({"pattern": "hit"})).await.output;
    let mut expected = vec![format!("0:1:{}…", "hit".repeat(80))];
    expected.extend((200..399).map(|n| format!("{}/{}:{}:hit", n / 20, n / 2, n % 2 + 1)));
    expected
        .push("[401 more left out, of 601 in 301 files. Narrow the pattern or the glob.]".into());
    assert_eq!(output, expected.join("\n"));
}

#[tokio::test]
async fn a_command_keeps_both_ends_of_its_output_and_has_a_time_limit() {
    let mut desk = Desk::new(&[]);
    let flood = "echo first; yes | head -n 500000; echo last; exit 3";
    let result = desk.call("run_command", json!({"command": flood})).await;
    assert!(!result.ok && result.output.len() < 49_000);
    assert!(result.output.starts_with("exit 3\nfirst\n") && result.output.ends_with("last\n"));
    let slow = json!({"command": "sleep 600", "timeout_seconds": 1});
    assert_refused(&desk.call("run_command", slow).await, "Stopped after 1 s.");
}

#[tokio::test]
async fn a_stop_ends_a_running_command() {
    let mut desk = Desk::new(&[]);
    let command = json!({"command": "touch started; sleep 600"});
    let agent = desk.scripted("", json!([{"call": "run_command", "with": command}]));
    let (stop, started) = (desk.visit.stop.clone(), desk.root.join("started"));
    let stopper = async {
        while !started.exists() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        stop.cancel();
    };
    let stopped = async {
        assert_eq!(tokio::join!(desk.attempt(&agent), stopper).0, Outcome::Stopped);
        desk.visit.shell.settled().await;
    };
    tokio::time::timeout(Duration::from_secs(60), stopped).await.unwrap();
}
