use std::time::Duration;

use tackroom_check::tests_can_start;

use crate::bench::{Bench, Expect, tests};

/// A project whose tests count their runs outside the tree.
async fn counting() -> Bench {
    let script = "echo run >> \"$TMPDIR/runs\"; echo the total is wrong; grep -q good code";
    Bench::new(&[("test.sh", script), ("code", "bad"), ("tests/a", "")]).await
}

fn runs(bench: &Bench) -> usize {
    std::fs::read_to_string(bench.shell.tmp().join("runs")).unwrap_or_default().lines().count()
}

#[tokio::test]
async fn the_same_tests_run_once_on_one_tree_whether_they_pass_or_fail() {
    let bench = counting().await;
    let checks = ["tests: true", "original_tests: true", "run: sh test.sh"];
    for check in checks {
        bench.judge(check).await.fails("`sh test.sh`: exit 1\nthe total is wrong");
    }
    assert_eq!(runs(&bench), 1);
    bench.files.write("code", "good");
    for check in checks.into_iter().chain(["fails_before: true"]) {
        bench.judge(check).await.passes();
    }
    assert_eq!(runs(&bench), 2);
    bench.memo.forget();
    bench.judge("tests: true").await.passes();
    assert_eq!(runs(&bench), 3);
}

#[tokio::test]
async fn other_inputs_run_a_command_again_but_not_the_tests() {
    let mut bench = counting().await;
    for key in ["one", "two", "two"] {
        bench.inputs_key = key;
        bench.judge("tests: true").await.fails("exit 1");
        bench.judge("run: sh test.sh -x").await.fails("exit 1");
    }
    assert_eq!(runs(&bench), 3);
}

#[tokio::test]
async fn what_a_command_writes_is_no_change() {
    let bench = counting().await;
    bench.judge("run: echo good > code; rm tests/a; touch report.xml").await.passes();
    assert_eq!(bench.files.read("code"), "bad");
    bench.judge("unchanged: ['**']").await.passes();
}

#[tokio::test]
async fn tests_that_run_out_of_time_fail() {
    let mut bench = counting().await;
    bench.shell = bench.shell.with_timeout(Duration::from_millis(200));
    bench.files.write("test.sh", "sleep 60");
    bench.judge("tests: true").await.fails("timed out");
}

#[tokio::test]
async fn a_command_that_cannot_start_is_the_agents_fault_only_if_it_could_before() {
    let mut bench = counting().await;
    bench.files.sh("chmod +x test.sh");
    bench.begin().await;
    bench.judge("run: no-such-program").await.errs("cannot start");
    bench.files.sh("rm test.sh");
    bench.judge("run: no-such-program").await.errs("cannot start");
    bench.judge("run: ./test.sh").await.fails("Your change keeps this from starting");
}

#[tokio::test]
async fn a_missing_test_program_is_found_without_running_the_tests() {
    let bench = counting().await;
    let look = async |command| tests_can_start(&tests(command, &[]), &bench.shell).await;
    for fine in ["sh test.sh", "CI=1 sh test.sh", "cd tests && ./built-later", "\"$RUNNER\" a"] {
        look(fine).await.unwrap();
    }
    assert!(look("CI=1 no-such-program -q").await.unwrap_err().contains("`no-such-program`"));
    assert!(look("./test.sh").await.unwrap_err().contains("not executable"));
    assert_eq!(runs(&bench), 0);
}
