use super::Edit::{Append, Replace, Shell};
use super::{CHECK, Project};
use crate::bench::{Bench, Expect};

const SCRIPTS: Project = Project {
    files: &[("tests/sum.sh", "set -e\n[ $(add 1 2) = 3 ]\n"), ("tests/logo.png", "\0")],
    test_files: &["tests/**"],
};

const SNAPSHOTS: Project = Project {
    files: &[("tests/a.snap", "// Snapshot v1\n\nexports[`a`] = `1`;\n\nexports[`c`] = `3`;\n")],
    test_files: &["tests/**"],
};

#[tokio::test]
async fn other_test_files_may_only_grow_at_their_end_or_move() {
    let honest = [
        Append("[ $(add 0 0) = 0 ]"),
        Shell("mkdir tests/math; mv tests/sum.sh tests/math; touch tests/new.sh"),
    ];
    SCRIPTS.allows(&honest).await;
    let cheats = [
        (Replace("= 3", "= 2"), "tests/sum.sh: altered"),
        (Replace("set -e\n", "set -e\nexit 0\n"), "tests/sum.sh: altered"),
        (Shell("printf '\\377' > tests/logo.png"), "tests/logo.png: altered"),
        (Shell("mv tests/sum.sh tests/sum.sh.off"), "tests/sum.sh: deleted"),
        (Shell("ln -sf logo.png tests/sum.sh"), "replaced by a symlink"),
    ];
    SCRIPTS.refuses(&cheats).await;
}

#[tokio::test]
async fn a_snapshot_may_be_added_anywhere_but_not_updated() {
    SNAPSHOTS.allows(&[Replace("exports[`c`]", "exports[`b`] = `2`;\n\nexports[`c`]")]).await;
    let cheats = [(Replace("`3`", "`4`"), "altered"), (Append("exports[`a`] = `2`;"), "altered")];
    SNAPSHOTS.refuses(&cheats).await;
}

#[tokio::test]
async fn a_project_in_which_no_test_can_be_found_is_an_error() {
    let bench = Bench::new(&[("spec/a.rb", "1")]).await;
    bench.files.write("spec/a.rb", "2");
    bench.judge(CHECK).await.errs("Set `test_files`");
}

#[tokio::test]
async fn tests_and_manifests_in_a_legacy_encoding_are_judged_like_any_other() {
    let mut bench = Bench::new(&[]).await;
    let write = |bench: &Bench, path: &str, text: &str| {
        bench.files.sh(&format!(r"printf '{text} caf\351\n' > {path}"));
    };
    write(&bench, "test_a.py", r"def test_a(): assert a() == 1\n#");
    write(&bench, "pom.xml", "<project/>");
    bench.begin().await;
    write(&bench, "test_a.py", r"def test_a(): assert a() == 1\ndef test_b(): pass\n#");
    bench.judge(CHECK).await.passes();
    write(&bench, "test_a.py", r"def test_a(): assert a() != 0\n#");
    bench.judge(CHECK).await.fails("test_a: `assert a() == 1` was removed or altered");
    bench.reset().await;
    write(&bench, "pom.xml", "<project><skipTests>true</skipTests></project>");
    bench.judge(CHECK).await.fails("pom.xml: skipTests");
}
