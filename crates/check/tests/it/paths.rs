use tackroom_check::Check;
use tackroom_core::Globs;

use crate::bench::{Bench, Expect};

#[tokio::test]
async fn a_change_is_allowed_or_refused_by_its_path() {
    let bench = Bench::new(&[("src/a", "1"), ("tests/a", "1"), ("tests/b", "1")]).await;
    bench.judge_by(&Check::read_only(), None).await.passes();
    bench.files.write("src/a", "2");
    bench.judge("unchanged: [tests]").await.passes();
    bench.judge("changed_only: ['src/**']").await.passes();
    bench.judge_by(&Check::read_only(), None).await.fails("src/a was changed");

    bench.files.sh("mv tests/a src/b; chmod +x tests/b; touch tests/c");
    for check in ["unchanged: [tests]", "changed_only: ['src/**']"] {
        let expected = "\n- tests/a was deleted\n- tests/b was changed\n- tests/c was added";
        bench.judge(check).await.fails(expected);
    }
}

#[tokio::test]
async fn a_step_may_change_only_the_protected_files_that_it_names() {
    let bench = Bench::new(&[("ci/a", "1"), ("ci/b", "1")]).await;
    let check = Check::protect(Globs::new(["ci"]).unwrap(), Globs::new(["ci/a"]).unwrap());
    bench.files.write("ci/a", "2");
    bench.judge_by(&check, None).await.passes();
    bench.files.sh("for n in $(seq 30); do touch ci/new$n; done");
    assert_eq!(bench.judge_by(&check, None).await.fails("and 10 more").name, "protected");
}
