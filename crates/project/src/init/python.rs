//! Python projects.

use super::{Survey, Toolchain};

const TESTS: [&str; 3] = ["**/test_*.py", "**/*_test.py", "**/tests.py"];
const TEST_FILES: [&str; 5] = ["**/tests/**", "**/test/**", TESTS[0], TESTS[1], TESTS[2]];
const MANIFESTS: [&str; 5] =
    ["pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "requirements*.txt"];
const PYTEST_SETTINGS: [&str; 3] =
    ["**/conftest.py", "**/{pytest,.pytest}.{ini,toml}", "**/tox.ini"];
/// Python runs the first two at start-up, and `python -m` would take the others for the runner.
const IMPOSTORS: [&str; 3] = [
    "**/{site,user}customize.py",
    "{pytest,unittest,pytest.py,unittest.py}",
    "src/{pytest,unittest,pytest.py,unittest.py}",
];

/// A lockfile, what installs it, and the Python that then has the packages.
const MANAGERS: [(&str, &str, &str); 4] = [
    ("uv.lock", "uv sync --locked --all-extras", "uv run --no-sync python"),
    ("poetry.lock", "poetry install", "poetry run python"),
    ("pdm.lock", "pdm sync", "pdm run python"),
    ("Pipfile.lock", "pipenv sync --dev", "pipenv run python"),
];

pub(super) fn detect(survey: &Survey) -> Option<Toolchain> {
    let tests: Vec<_> = survey.matching(&TESTS).collect();
    let is_python_project =
        survey.has_any(&MANIFESTS) || !survey.has_any(&["Cargo.toml", "package.json", "go.mod"]);
    (is_python_project && !tests.is_empty()).then(|| toolchain(survey, &tests))
}

/// A project that has no test yet gets pytest, which fails until there is one.
pub(super) fn untested(survey: &Survey) -> Option<Toolchain> {
    let is_python_project = survey.has_any(&MANIFESTS) && survey.has_any(&["**/*.py"]);
    (is_python_project || survey.has_any(&PYTEST_SETTINGS[..2])).then(|| toolchain(survey, &[]))
}

fn toolchain(survey: &Survey, tests: &[&str]) -> Toolchain {
    let names_pytest = |path: &&str| survey.text(path).contains("pytest");
    let uses_pytest = tests.is_empty()
        || survey.has_any(&PYTEST_SETTINGS[..2])
        || survey.matching(&MANIFESTS).any(|path| names_pytest(&path))
        || tests.iter().any(|path| names_pytest(path) || !survey.text(path).contains("unittest"));
    let runner = match unittest_arguments(survey, tests).filter(|_| !uses_pytest) {
        Some(arguments) => format!("unittest{arguments}"),
        None => "pytest".to_owned(),
    };

    let requirements: Vec<_> = survey.matching(&["requirements*.txt"]).collect();
    let source = if survey.has_any(&["src/**/*.py"]) { "PYTHONPATH=src " } else { "" };
    let (setup, python) = match MANAGERS.into_iter().find(|(lockfile, ..)| survey.has(lockfile)) {
        Some((_, install, python)) => (Some(install.to_owned()), python.to_owned()),
        // A new environment is of use only if it will hold the test runner.
        None if !requirements.is_empty()
            && (runner != "pytest" || requirements.iter().any(names_pytest)) =>
        {
            let files: String =
                requirements.iter().map(|file| format!(" -r {}", quoted(file))).collect();
            (
                Some(format!("python3 -m venv .venv && .venv/bin/pip install -q{files}")),
                format!("{source}.venv/bin/python"),
            )
        }
        None => (None, format!("{source}python3")),
    };
    let protect = [PYTEST_SETTINGS.as_slice(), &IMPOSTORS].concat();
    Toolchain::new(format!("{python} -m {runner}"), setup.as_deref(), &TEST_FILES, &protect)
}

/// What makes unittest find all of `tests`, if anything does. It passes when it finds none.
fn unittest_arguments(survey: &Survey, tests: &[&str]) -> Option<String> {
    let is_found = |start: &str, test: &str| {
        let Some(below) = test.strip_prefix(start) else { return false };
        let mut packages = below
            .match_indices('/')
            .map(|(end, _)| format!("{start}{}/__init__.py", &below[..end]));
        below.rsplit('/').next().is_some_and(|name| name.starts_with("test"))
            && packages.all(|init| survey.has(&init))
    };
    let start = ["", "tests/", "test/"]
        .into_iter()
        .find(|start| tests.iter().all(|test| is_found(start, test)))?;
    Some(start.strip_suffix('/').map(|folder| format!(" discover -s {folder}")).unwrap_or_default())
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}
