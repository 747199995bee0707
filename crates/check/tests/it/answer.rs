use crate::bench::{Bench, Expect, SECRET};

#[tokio::test]
async fn the_answer_must_hold_what_is_asked_for() {
    let mut bench = Bench::new(&[]).await;
    bench.answer = "Mended cart.py: 3 tests pass.".into();
    bench.judge("includes: [cart.py, pass]").await.passes();
    bench.judge("includes: [cart.py, Pass]").await.fails("include:\n- \"Pass\"");
    bench.judge(r"matches: '\d+ tests'").await.passes();
    bench.judge(r"matches: '^\d'").await.fails(r"must match `^\d`");
    bench.judge("excludes: [cart]").await.fails("in the final answer");
}

#[tokio::test]
async fn excluded_text_counts_only_in_lines_that_were_added() {
    let bench = Bench::new(&[("a", "@skip\none\n"), ("b", "@skip\n")]).await;
    bench.files.sh("echo two >> a; mv b c");
    bench.judge("excludes: ['@skip']").await.passes();
    bench.files.sh("echo '* -diff' > .gitattributes; echo '@skip' >> a");
    bench.judge("excludes: ['@skip']").await.fails("\"@skip\" at a:4");
}

#[tokio::test]
async fn a_secret_is_located_and_never_shown() {
    let mut bench = Bench::new(&[("old", SECRET)]).await;
    bench.files.write("new", "key = os.environ['KEY']\n");
    bench.judge("no_secrets: true").await.passes();
    let body = "a1".repeat(20);
    bench.files.write("new", &format!("one\nkey = 'ghp_{body}'\n"));
    bench.files.write("pem", &format!("-----BEGIN {} KEY-----\n{body}\n", "PRIVATE"));
    bench.answer = format!("I used {SECRET}.");
    let finding = bench.judge("no_secrets: true").await;
    finding.fails("- the final answer\n- new:2\n- pem:1");
    assert!(!finding.log.contains(SECRET) && !finding.log.contains(&body));
}
