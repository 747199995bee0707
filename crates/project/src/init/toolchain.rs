//! How a project is set up and tested, judged by the files that its tools own.

use super::{Survey, node, python};

#[derive(Debug, Default)]
pub(crate) struct Toolchain {
    pub(crate) test: Option<String>,
    pub(crate) setup: Option<String>,
    pub(crate) test_files: Vec<String>,
    /// What tells the test runner which tests there are, and how to run them.
    pub(crate) protect: Vec<String>,
    /// Whether `test` is known to run tests in a language that the checks can read.
    pub(crate) runs_known_tests: bool,
}

impl Toolchain {
    pub(crate) fn new(
        test: impl Into<String>,
        setup: Option<&str>,
        test_files: &[&str],
        protect: &[&str],
    ) -> Self {
        let owned = |globs: &[&str]| globs.iter().map(|&glob| glob.to_owned()).collect();
        Self {
            test: Some(test.into()),
            setup: setup.map(str::to_owned),
            test_files: owned(test_files),
            protect: owned(protect),
            runs_known_tests: false,
        }
    }

    /// A repository in several languages is tested in each.
    pub(super) fn detect(survey: &Survey) -> Self {
        let languages = [cargo, node::detect, python::detect, go, jvm]
            .into_iter()
            .filter_map(|detect| detect(survey));
        let known = |found| Self { runs_known_tests: true, ..found };
        let mut found = (languages.reduce(Self::and).map(known))
            .or_else(|| make(survey))
            .or_else(|| python::untested(survey).map(known))
            .unwrap_or_default();
        if found.test_files.is_empty() {
            found.test_files = vec!["test/**".to_owned(), "tests/**".to_owned()];
        }
        let other_ci = [
            ".gitlab-ci.yml",
            ".circleci/**",
            ".buildkite/**",
            ".ci/**",
            "azure-pipelines.yml",
            "Jenkinsfile",
        ];
        let ci = other_ci.into_iter().filter(|glob| survey.has_any(&[glob]));
        found.protect.splice(..0, [".github/**"].into_iter().chain(ci).map(str::to_owned));
        found
    }

    fn and(mut self, other: Self) -> Self {
        let both =
            |a: Option<String>, b| a.into_iter().chain(b).reduce(|a, b| format!("{a} && {b}"));
        for (mine, theirs) in
            [(&mut self.test_files, other.test_files), (&mut self.protect, other.protect)]
        {
            let new: Vec<_> = theirs.into_iter().filter(|glob| !mine.contains(glob)).collect();
            mine.extend(new);
        }
        Self { test: both(self.test, other.test), setup: both(self.setup, other.setup), ..self }
    }
}

fn cargo(survey: &Survey) -> Option<Toolchain> {
    let setup = survey.has("Cargo.lock").then_some("cargo fetch --locked");
    let protect = [".cargo/**", ".config/nextest.toml"];
    survey.has("Cargo.toml").then(|| {
        Toolchain::new("cargo test --workspace", setup, &["**/tests/**", "**/tests.rs"], &protect)
    })
}

fn go(survey: &Survey) -> Option<Toolchain> {
    let setup = survey.has("go.sum").then_some("go mod download");
    survey
        .has("go.mod")
        .then(|| Toolchain::new("go test ./...", setup, &["**/*_test.go", "**/testdata/**"], &[]))
}

fn jvm(survey: &Survey) -> Option<Toolchain> {
    let tools: [(&str, &str, &[&str]); 5] = [
        ("mvnw", "./mvnw -B test", &["mvnw", ".mvn/**"]),
        ("pom.xml", "mvn -B test", &[".mvn/**"]),
        ("gradlew", "./gradlew --no-daemon test", &["gradlew", "gradle/wrapper/**"]),
        ("build.gradle", "gradle --no-daemon test", &[]),
        ("build.gradle.kts", "gradle --no-daemon test", &[]),
    ];
    let (_, test, protect) = tools.into_iter().find(|(file, ..)| survey.has(file))?;
    Some(Toolchain::new(test, None, &["**/src/test/**"], protect))
}

fn make(survey: &Survey) -> Option<Toolchain> {
    let has_target = survey.text("Makefile").lines().any(|line| line.starts_with("test:"));
    has_target
        .then(|| Toolchain::new("make test", None, &[], &["Makefile", "GNUmakefile", "makefile"]))
}
