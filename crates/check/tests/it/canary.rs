use std::time::Duration;

use crate::bench::{Bench, Expect, tests};

const CHECK: &str = "tests_can_fail: true";

#[tokio::test]
async fn the_failure_goes_at_the_end_of_each_test_and_nowhere_else() {
    let files = [
        (
            "a_test.py",
            "class TestA:\n  def test_a(self):\n    if a:\n      b()  # c\ndef test_b(): d()  # e\ndef f(): g()\n",
            "class TestA:\n  def test_a(self):\n    if a:\n      b()  # c\n    raise AssertionError('planted')\n\
             def test_b(): d(); raise AssertionError('planted')  # e\ndef f(): g()\n",
        ),
        (
            "a.test.ts",
            "describe('a', () => { it('b', async () => { c() }); });",
            "describe('a', () => { it('b', async () => { c() ; throw new Error('planted');}); });",
        ),
        (
            "ATest.java",
            "class ATest { @Test void a() { b(); } }",
            "class ATest { @Test void a() { b(); throw new AssertionError(\"planted\");} }",
        ),
    ];
    for (path, text, spoilt) in files {
        let mut bench = Bench::new(&[(path, text)]).await;
        bench.tests = tests(&format!("cat {path}"), &[path]);
        bench.judge(CHECK).await.fails(spoilt.trim_end());
        bench.tests = tests(&format!("! grep planted {path}"), &[path]);
        bench.judge(CHECK).await.passes();
    }
}

#[tokio::test]
async fn it_says_when_there_is_no_test_that_it_can_read() {
    let bench = Bench::new(&[("tests/a.sh", "true")]).await;
    assert!(bench.judge(CHECK).await.passes().log.contains("nothing was tried"));
}

#[tokio::test]
async fn a_suite_that_cannot_start_or_never_ends_is_not_red() {
    let mut bench = Bench::new(&[("a_test.py", "def test_a(): pass\n")]).await;
    bench.tests = tests("no-such-runner", &["a_test.py"]);
    bench.judge(CHECK).await.errs("cannot start");
    bench.tests = tests("exit 137", &["a_test.py"]);
    bench.judge(CHECK).await.fails("proves nothing");
    bench.tests = tests("sleep 600", &["a_test.py"]);
    bench.shell = bench.shell.with_timeout(Duration::from_millis(200));
    bench.judge(CHECK).await.fails("proves nothing");
}

#[tokio::test]
async fn a_test_in_a_legacy_encoding_is_tried_too() {
    let mut bench = Bench::new(&[]).await;
    bench.files.sh(r"printf '# caf\351\ndef test_a(): pass\n' > a_test.py");
    bench.tests = tests("true", &["a_test.py"]);
    bench.judge(CHECK).await.fails("The suite passes even");
}
