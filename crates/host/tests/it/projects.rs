//! Ordinary projects install and test inside the sandbox, starting from an empty home folder.

use crate::stage::{Stage, succeeds, write};

/// Runs the script, which must fill `cache` and meet no refusal. Gives the log.
async fn run(files: &[(&str, &str)], script: &str, cache: &str) -> String {
    let stage = Stage::online();
    write(&stage.workspace, files);
    let output = stage.shell().script(script).output().await.unwrap();
    assert!(output.exit.success(), "{}", output.log);
    for refusal in ["ermission denied", "EACCES", "not writable", "readonly"] {
        assert!(!output.log.contains(refusal), "{}", output.log);
    }
    let cached = stage.scratch.home().join(cache).read_dir().unwrap().count();
    assert!(cached > 0, "{cache} is empty: {}", output.log);
    output.log
}

const NODE_PACKAGE: &str = r#"{"name": "app", "version": "1.0.0",
    "scripts": {"test": "node -p \"'odd: ' + require('is-number')(3)\""},
    "dependencies": {"is-number": "7.0.0"}}"#;

const PYTHON_TEST: (&str, &str) = ("test_it.py", "def test_it(tmp_path): (tmp_path / 'f').touch()");

#[tokio::test]
#[ignore = "needs crates.io"]
async fn cargo() {
    let manifest =
        "[package]\nname = 'app'\nedition = '2021'\n[dependencies]\nitoa = '1'\n[workspace]";
    let source = "#[test] fn it() { assert_eq!(itoa::Buffer::new().format(7), \"7\") }";
    let files = [("Cargo.toml", manifest), ("src/lib.rs", source)];
    let log = run(&files, "cargo test", ".cargo/registry").await;
    assert!(log.contains("1 passed") && !log.contains("warning"), "{log}");
}

#[tokio::test]
#[ignore = "needs npm and its registry"]
async fn npm() {
    let script = "npm install --no-audit && npm ci --no-audit && npm test";
    let log = run(&[("package.json", NODE_PACKAGE)], script, ".npm/_cacache").await;
    assert!(log.contains("odd: true") && !log.contains("warn"), "{log}");
}

#[tokio::test]
#[ignore = "needs pnpm and npm's registry"]
async fn pnpm() {
    let files = [
        ("package.json", "{}"),
        ("pnpm-workspace.yaml", "packages: [app]"),
        ("app/package.json", NODE_PACKAGE),
    ];
    let script = "pnpm install && pnpm -r test && test ! -e .pnpm-store";
    assert!(run(&files, script, ".local/share/pnpm/store").await.contains("odd: true"));
}

#[tokio::test]
#[ignore = "needs uv, python3 and PyPI"]
async fn uv() {
    let project = "[project]\nname = 'app'\nversion = '1'\ndependencies = ['pytest']";
    let files = [("pyproject.toml", project), PYTHON_TEST];
    let log = run(&files, "uv sync && uv run pytest && pytest", ".cache/uv").await;
    assert_eq!(log.matches("1 passed").count(), 2, "{log}");
}

#[tokio::test]
#[ignore = "needs python3 and PyPI"]
async fn pip_in_a_venv() {
    let script = "python3 -m venv .venv && pip install pytest && pytest";
    assert!(run(&[PYTHON_TEST], script, ".cache/pip").await.contains("1 passed"));
}

#[tokio::test]
#[ignore = "needs go"]
async fn go() {
    let test = "package app\nimport \"testing\"\nfunc TestIt(t *testing.T) { t.TempDir() }";
    let files = [("go.mod", "module app\ngo 1.20"), ("app_test.go", test)];
    assert!(run(&files, "go test -v ./...", ".cache/go-build").await.contains("--- PASS: TestIt"));
}

#[tokio::test]
#[ignore = "needs python3"]
async fn multiprocessing_and_terminals() {
    let script = "import multiprocessing, os, pty
multiprocessing.Lock()
outer, inner = pty.openpty()
os.write(os.open(os.ttyname(inner), os.O_WRONLY | os.O_NOCTTY), b'ok')
print(os.read(outer, 2).decode())";
    let stage = Stage::new();
    assert_eq!(succeeds(stage.shell().program("python3").args(["-c", script])).await, "ok");
}
