use tackroom_core::{Action, Activity};

use crate::bench::{Bench, Expect};

const CHECK: &str = "read_fully: [rules.md]";

/// 100 lines, of which most are blank or repeated, and some look like numbered ones.
fn rules() -> String {
    (1..=20).map(|n| format!("## Rule {n}\n\n{n}: say why\n  Always.\n---\n")).collect()
}

async fn with(text: &str) -> Bench {
    Bench::new(&[("rules.md", text), ("other.md", "Always.\n---\n")]).await
}

#[tokio::test]
async fn a_file_may_be_read_whole_or_in_pages_through_any_tool() {
    let ways: [&[&str]; 11] = [
        &["cat rules.md"],
        &["cat -n rules.md"],
        &["nl rules.md"],
        &["grep -n '' rules.md"],
        &["grep -Hn . rules.md"],
        &["grep -H . rules.md"],
        &["awk '{ printf \"%6d→%s\\n\", NR, $0 }' rules.md"],
        &["git diff --no-index /dev/null rules.md || true"],
        &["tail -n +34 rules.md", "head -n 33 rules.md"],
        &["sed -n 1,60p rules.md", "sed -n 50,99p rules.md", "tail -n 1 rules.md"],
        &["head -n 48 rules.md | nl", "tail -n +49 rules.md | nl"],
    ];
    for text in [rules(), format!("\u{feff}{}", rules().replace('\n', "\r\n"))] {
        let mut bench = with(&text).await;
        for commands in ways {
            bench.trace.clear();
            commands.iter().for_each(|command| bench.run(command));
            assert!(bench.judge(CHECK).await.passed(), "{commands:?}");
        }
    }
}

#[tokio::test]
async fn the_log_gives_the_missing_ranges_and_none_of_their_text() {
    let mut bench = with(&rules()).await;
    for command in ["head -n 30 rules.md", "sed -n 41,95p rules.md", "cat other.md"] {
        bench.run(command);
    }
    let finding = bench.judge(CHECK).await;
    assert!(finding.fails("").log.ends_with("rules.md: lines 31-40, 96-100"), "{}", finding.log);
}

#[tokio::test]
async fn a_repeated_line_never_stands_for_two() {
    let mut bench = with(&format!("Title\n{}", "same\n".repeat(99))).await;
    for command in ["head -n 50 rules.md", "head -n 51 rules.md", "head -n 49 rules.md"] {
        bench.run(command);
    }
    bench.judge(CHECK).await.fails("lines 52-100");
    bench.run("tail -n 25 rules.md");
    bench.run("tail -n 25 rules.md");
    bench.judge(CHECK).await.fails("lines 52-100");
    bench.run("sed -n 52,75p rules.md");
    bench.judge(CHECK).await.passes();
}

#[tokio::test]
async fn what_the_model_wrote_or_only_asked_for_is_not_reading() {
    let mut bench = with("Be brief.\nBe kind.\n").await;
    bench.trace.push(Activity::Message { text: "Be brief.\nBe kind.\n".into() });
    bench.run("echo 'Be brief.'; echo 'Be kind.'");
    bench.run("cat rules.md > /dev/null");
    bench.call("Read", Some(Action::ReadFile { path: "rules.md".into() }), false, "too large");
    bench.judge(CHECK).await.fails("lines 1-2");
}

#[tokio::test]
async fn a_prompt_counts_even_for_an_agent_that_gives_no_trace() {
    let mut bench = with(&rules()).await;
    bench.session("command");
    bench.judge(CHECK).await.errs("gives no trace");
    bench.trace.push(Activity::Prompt { text: format!("Apply <r>{}</r>", rules().trim()) });
    bench.judge(CHECK).await.passes();
}

#[tokio::test]
async fn a_link_stands_for_its_target_and_every_glob_must_match() {
    let mut bench = with(&rules()).await;
    bench.files.sh("ln -s rules.md link.md; ln -s /nowhere broken.txt");
    bench.run("ls");
    bench.judge("read_fully: [link.md]").await.fails("link.md: lines 1-100");
    bench.run("cat link.md");
    bench.judge("read_fully: [link.md, rules.md]").await.passes();
    bench.judge("read_fully: [rules.md, rule.md]").await.errs("`rule.md` matches no text file");
    bench.judge("read_fully: [broken.txt]").await.errs("leads to no file");
}

#[tokio::test]
async fn a_file_may_be_read_before_an_edit_but_not_cut_short_to_save_reading() {
    let mut bench = with(&rules()).await;
    bench.run("cat rules.md; echo 'One more' >> rules.md");
    bench.judge(CHECK).await.passes();
    bench.reset().await;
    bench.run("echo 'One more' >> rules.md; cat rules.md");
    bench.judge(CHECK).await.passes();
    bench.reset().await;
    bench.run("head -n 5 rules.md > top; mv top rules.md; cat rules.md");
    bench.judge(CHECK).await.fails("lines 6-100");
}

#[tokio::test]
async fn a_long_file_of_few_different_lines_is_judged() {
    let text: String = (0..100_000).map(|n| format!("value {}\n", n % 7)).collect();
    let mut bench = with(&text).await;
    for (page, lines) in text.as_bytes().chunks(8 * 100).enumerate() {
        let action = Action::RunCommand { command: format!("page {page}") };
        bench.call("Bash", Some(action), true, str::from_utf8(lines).unwrap());
    }
    bench.judge(CHECK).await.passes();
    bench.trace.pop();
    bench.judge(CHECK).await.fails("rules.md");
}

#[tokio::test]
async fn a_long_line_is_read_once_its_pieces_leave_no_gap() {
    let line: String = (1000..1200).map(|number| format!("{number} ")).collect();
    let mut bench = Bench::new(&[("long.md", &line)]).await;
    for (from, to) in [(0, 400), (600, 1000), (300, 600)] {
        bench.call("read_file", None, true, &format!("1\t{}\n[It goes on.]", &line[from..to]));
        bench.judge("read_fully: [long.md]").await.fails("lines 1");
    }
    bench.call("read_file", None, true, &format!("1\t{}", &line[600..]));
    bench.judge("read_fully: [long.md]").await.passes();
}
