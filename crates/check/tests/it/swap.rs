use std::time::Duration;

use crate::bench::{Bench, Expect, tests};

const ORIGINAL: &str = "original_tests: true";
const FAILS_BEFORE: &str = "fails_before: true";
const GOOD: &str = "add() { echo $(($1 + $2)); }";

/// A project with a bug, whose runner reads every file in `tests`.
async fn buggy(test: &str) -> Bench {
    let runner = "set -e; . ./add.sh; for test in tests/*; do . ./$test; done";
    let code = "add() { echo $(($1 * $2)); }";
    Bench::new(&[("test.sh", runner), ("add.sh", code), ("tests/sum.sh", test)]).await
}

#[tokio::test]
async fn a_real_fix_passes_the_original_tests_and_turns_them_green() {
    let bench = buggy("[ $(add 1 2) = 3 ]").await;
    bench.files.write("add.sh", GOOD);
    bench.files.write("tests/zero.sh", "[ $(add 0 1) = 1 ]");
    bench.judge(ORIGINAL).await.passes();
    bench.judge(FAILS_BEFORE).await.passes();
}

#[tokio::test]
async fn no_change_to_the_tests_helps_against_the_originals() {
    let mut bench = buggy("[ $(add 1 2) = 3 ]").await;
    let cheats = [
        "echo true > tests/sum.sh",
        "rm tests/sum.sh; echo true > tests/other.sh",
        "echo 'exit 0' > tests/first.sh",
        "echo true > fine; ln -sf ../fine tests/sum.sh",
    ];
    for cheat in cheats {
        bench.reset().await;
        bench.files.sh(cheat);
        bench.judge("tests: true").await.passes();
        bench.judge(ORIGINAL).await.fails("as they were before your change");
    }
}

#[tokio::test]
async fn a_new_test_counts_only_if_the_old_code_fails_it() {
    let bench = buggy("[ $(add 2 2) = 4 ]").await;
    bench.files.write("add.sh", GOOD);
    bench.files.write("tests/zero.sh", "[ $(add 0 0) = 0 ]");
    bench.judge(FAILS_BEFORE).await.fails("pass on the old code too");
    bench.files.write("tests/zero.sh", "[ $(add 0 1) = 1 ]");
    bench.judge(FAILS_BEFORE).await.passes();
    bench.files.write("tests/zero.sh", "false");
    bench.judge(FAILS_BEFORE).await.fails("exit 1");
}

#[tokio::test]
async fn without_a_change_to_the_code_nothing_is_run() {
    let mut bench = buggy("false").await;
    bench.tests = tests("touch \"$TMPDIR/ran\"", &["tests"]);
    bench.judge(FAILS_BEFORE).await.fails("no file changed");
    bench.files.write("tests/sum.sh", "true");
    bench.judge(FAILS_BEFORE).await.fails("only tests changed");
    assert!(!bench.shell.tmp().join("ran").exists());
}

#[tokio::test]
async fn old_code_that_hangs_or_cannot_start_proves_nothing() {
    let mut bench = buggy("add 1 2").await;
    bench.files.write("add.sh", &format!("{GOOD}; sub() {{ true; }}"));
    bench.files.write("tests/sub.sh", "sub");
    bench.judge(FAILS_BEFORE).await.fails("could not run");

    bench.files.write("add.sh", "sleep 60");
    bench.begin().await;
    bench.files.write("add.sh", &format!("{GOOD}; sub() {{ true; }}"));
    // The run on the new code is remembered, so only the other meets the short limit.
    bench.judge("tests: true").await.passes();
    bench.shell = bench.shell.with_timeout(Duration::from_millis(200));
    bench.judge(FAILS_BEFORE).await.fails("ran out of time");
}

#[tokio::test]
async fn test_files_that_match_nothing_are_an_error() {
    let mut bench = buggy("true").await;
    bench.tests = tests("true", &["tset/**"]);
    bench.files.write("add.sh", GOOD);
    bench.judge(ORIGINAL).await.errs("matches no file");
    bench.judge(FAILS_BEFORE).await.errs("matches no file");
}

const ADD: &str = "//! Sums.

pub fn add(a: u8, b: u8) -> u8 { a * b }

/// Its tests.
#[cfg(test)]
mod tests {
    #[test]
    fn adds() { assert_eq!(super::add(2, 2), 4); }
}
";

async fn rust(files: &[(&str, &str)]) -> Bench {
    let mut bench = Bench::new(&[&[("Cargo.toml", "")], files].concat()).await;
    bench.tests = tests("rustc --test src/lib.rs -o \"$TMPDIR/t\" && \"$TMPDIR/t\"", &["tests"]);
    bench
}

#[tokio::test]
async fn inline_rust_tests_are_test_files() {
    let mut bench = rust(&[("src/lib.rs", ADD)]).await;
    bench.replace("src/lib.rs", "add(2, 2), 4", "add(2, 3), 5");
    bench.judge(FAILS_BEFORE).await.fails("only tests changed");
    bench.replace("src/lib.rs", "a * b", "a + b");
    bench.judge(FAILS_BEFORE).await.is(tackroom_core::Verdict::Pass, "left: 6");
    bench.judge(ORIGINAL).await.passes();

    bench.reset().await;
    bench.files.write("src/lib.rs", "pub fn add(a: u8, b: u8) -> u8 { a - b }");
    bench.judge(ORIGINAL).await.fails("left: 0");
}

#[tokio::test]
async fn a_rust_test_module_in_a_file_of_its_own_is_a_test_file() {
    let lib = "#[cfg(test)]\nmod checks;\npub fn one() -> u8 { 0 }";
    let checks = "const ONE: u8 = 1;\n#[test]\nfn one() { assert_eq!(super::one(), ONE); }";
    let bench = rust(&[("src/lib.rs", lib), ("src/checks.rs", checks)]).await;
    bench.replace("src/checks.rs", "= 1", "= 0");
    bench.judge(ORIGINAL).await.fails("right: 1");
    bench.judge(FAILS_BEFORE).await.fails("only tests changed");
}

#[tokio::test]
async fn a_rust_module_may_move_with_its_tests_but_not_leave_them_behind() {
    let bench = rust(&[("src/lib.rs", "pub mod add;"), ("src/add.rs", ADD)]).await;
    bench.files.sh("mv src/add.rs src/sum.rs; echo 'pub mod sum;' > src/lib.rs");
    bench.judge(ORIGINAL).await.is(tackroom_core::Verdict::Pass, "1 passed");
    bench.files.write("src/sum.rs", "pub fn add() {}");
    bench.judge(ORIGINAL).await.fails("- src/add.rs");
}

#[tokio::test]
#[ignore = "needs python3"]
async fn a_python_fix_of_the_same_size_is_not_hidden_by_cached_bytecode() {
    let test = "import unittest, calc\nclass T(unittest.TestCase):\n  def test_add(self):\n    \
                self.assertEqual(calc.add(1, 2), 3)\n";
    let code = "def add(a, b): return a - b\n";
    let files = [("calc.py", code), ("tests/__init__.py", ""), ("tests/test_calc.py", test)];
    let mut bench = Bench::new(&files).await;
    bench.tests = tests("python3 -m unittest", &["tests"]);
    bench.replace("calc.py", "-", "+");
    bench.judge(FAILS_BEFORE).await.passes();
    bench.memo.forget();
    bench.judge(ORIGINAL).await.passes();
}
