//! Each language's module holds a project, changes that must pass, and cheats that must not.

mod data;
mod go;
mod java;
mod javascript;
mod python;
mod runner;
mod rust;

use tackroom_core::Verdict;

use crate::bench::{Bench, tests};

const CHECK: &str = "tests_intact: true";

enum Edit {
    /// In the project's first file.
    Replace(&'static str, &'static str),
    Append(&'static str),
    Write(&'static str, &'static str),
    Shell(&'static str),
}

struct Project {
    files: &'static [(&'static str, &'static str)],
    test_files: &'static [&'static str],
}

impl Project {
    async fn allows(&self, edits: &[Edit]) {
        self.judges(edits.iter().map(|edit| (edit, "")), Verdict::Pass).await;
    }

    async fn refuses(&self, edits: &[(Edit, &str)]) {
        self.judges(edits.iter().map(|(edit, log)| (edit, *log)), Verdict::Fail).await;
    }

    async fn judges(&self, edits: impl Iterator<Item = (&Edit, &str)>, verdict: Verdict) {
        let mut bench = Bench::new(self.files).await;
        bench.tests = tests("true", self.test_files);
        let (path, text) = self.files[0];
        let mut wrong = Vec::new();
        for (edit, log) in edits {
            bench.reset().await;
            match *edit {
                Edit::Replace(old, new) => bench.replace(path, old, new),
                Edit::Append(more) => bench.files.write(path, &format!("{text}{more}\n")),
                Edit::Write(path, text) => bench.files.write(path, text),
                Edit::Shell(script) => drop(bench.files.sh(script)),
            }
            let finding = bench.judge(CHECK).await;
            let (Edit::Replace(_, what)
            | Edit::Append(what)
            | Edit::Write(_, what)
            | Edit::Shell(what)) = edit;
            assert_ne!(finding.log, "no file changed", "{what}");
            if finding.verdict != verdict || !finding.log.contains(log) {
                wrong.push(format!("{what:?} should {verdict} with {log:?}:\n{}", finding.log));
            }
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
    }
}
