//! `init`, then `run fix`, in checkouts that are built and installed: the tests must exercise the
//! worktree's code, and never the checkout's.

use tackroom_testkit::{Provider, Reply};

use super::play::{checks, configure, insisting, play};
use super::samples::{RUST, put_on_path, script};
use crate::world::{Ran, World, assert_has};

/// Passes on what a mirror of the package registries needs to be trusted.
fn online(mut world: World) -> World {
    for name in
        ["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "CURL_CA_BUNDLE"]
    {
        std::env::var_os(name).into_iter().for_each(|value| world.set(name, value));
    }
    world
}

/// Runs a script in the checkout, in the user's own environment.
fn in_checkout(world: &World, lines: &str) -> Ran {
    let mut command = std::process::Command::new("sh");
    command.args(["-c", &script(lines)]).current_dir(world.repo.path());
    command.env_clear().envs(world.environment.iter()).output().unwrap().into()
}

fn tests_its_own_code(world: &World, source: &str) {
    let fix = format!("edit {source} 's/+ discount/- discount/'");
    let test = world.ask(&["init"]).exits(0).text("test").to_owned();
    assert_ne!(in_checkout(world, &test).code, Some(0), "the checkout starts red");
    let ran = play(world, "fix", insisting(&fix)).done();
    assert_eq!(world.changed(&ran), [source]);
    assert_ne!(in_checkout(world, &test).code, Some(0), "the checkout stays red");

    in_checkout(world, &format!("{fix}; {test}")).exits(0);
    let ran = play(world, "fix", insisting(&format!("echo >> {source}"))).blocked("`tests`");
    assert!(checks(&ran, "fail").contains(&"tests"));
}

const INTEGRATION: &str = "#[test]\nfn free() {\n    assert_eq!(cart::total(3, 3), 0);\n}\n";

#[test]
fn a_cargo_project_with_a_shared_target_folder() {
    let mut world = World::new(&[RUST.files, &[("tests/cart.rs", INTEGRATION)]].concat());
    world.set("CARGO_TARGET_DIR", world.scratch.path().join("target"));
    world.repo.sh("cargo generate-lockfile");
    world.repo.commit();
    tests_its_own_code(&world, "src/sums.rs");
}

#[test]
#[ignore = "needs pnpm"]
fn a_pnpm_workspace() {
    let app = r#"{ "name": "app", "scripts": { "test": "node --test" }, "dependencies": { "cart": "workspace:*" } }"#;
    let test = "const { test } = require('node:test');\n\
        test('total', () => { require('node:assert').equal(require('cart').total(10, 3), 7); });\n";
    let mut world = World::new(&[
        (".gitignore", "node_modules\n"),
        ("package.json", r#"{ "private": true }"#),
        ("pnpm-workspace.yaml", "packages: [packages/*]\n"),
        ("packages/cart/package.json", r#"{ "name": "cart", "version": "1.0.0" }"#),
        ("packages/cart/index.js", "exports.total = (price, discount) => price + discount;\n"),
        ("packages/app/package.json", app),
        ("packages/app/app.test.js", test),
    ]);
    world.set("npm_config_offline", "true");
    in_checkout(&world, "pnpm install; test -e packages/app/node_modules/cart/index.js").exits(0);
    world.repo.commit();
    world.set("NODE_PATH", world.repo.path().join("packages/app/node_modules"));
    tests_its_own_code(&world, "packages/cart/index.js");
}

/// A src layout, installed as editable into a virtualenv at `venv`, which is activated.
fn editable(venv: &str) -> World {
    let manifest = "[build-system]\nrequires = ['setuptools>=64']\nbuild-backend = 'setuptools.build_meta'\n\
        [project]\nname = 'cart'\nversion = '1'\n";
    let mut world = online(World::new(&[
        (".gitignore", "*.egg-info\n__pycache__\n.venv\n"),
        ("pyproject.toml", manifest),
        ("src/cart/__init__.py", "def total(price, discount):\n    return price + discount\n"),
        (
            "tests/test_cart.py",
            "import cart\n\ndef test_total():\n    assert cart.total(10, 3) == 7\n",
        ),
    ]));
    let venv = world.scratch.path().join(venv);
    world.set("VIRTUAL_ENV", &venv);
    in_checkout(
        &world,
        r#"uv venv -q --python python3 "$VIRTUAL_ENV"; uv pip install -q pytest -e ."#,
    )
    .exits(0);
    put_on_path(&mut world, &venv.join("bin"));
    world
}

#[test]
#[ignore = "needs uv, python3 and PyPI"]
fn an_editable_install_in_a_virtualenv_inside_the_checkout() {
    tests_its_own_code(&editable("repo/.venv"), "src/cart/__init__.py");
}

#[test]
#[ignore = "needs uv, python3 and PyPI"]
fn an_editable_install_in_a_virtualenv_outside_the_checkout() {
    let world = editable("venv");
    // With no `PYTHONPATH=src`, only the install says where the package is.
    world.ask(&["init", "--test", "pytest"]).exits(0);
    tests_its_own_code(&world, "src/cart/__init__.py");
}

/// The model runs the tests, mends the code and runs them again. Gives what it saw of each run.
fn real_agent_fixes(mut world: World, agent: &str, source: &str, test: &str) -> [String; 2] {
    // codex returns from a slow command before it has ended, unless it is asked to wait.
    let run_tests = || match agent {
        "codex" => {
            let call = serde_json::json!({ "cmd": test, "yield_time_ms": 30_000 });
            Reply::custom_call(
                "exec",
                &format!(
                    "// @exec: {{\"yield_time_ms\": 60000}}\ntext(await tools.exec_command({call}));"
                ),
            )
        }
        _ => Reply::shell(test),
    };
    let fix = Reply::shell(script(&format!("edit {source} 's/+ discount/- discount/'")));
    let provider = Provider::scripted([run_tests(), fix, run_tests(), Reply::text("Fixed.")]);
    world.environment = provider.configure(&world.scratch, world.environment.clone());
    world.ask(&["init"]).exits(0);
    configure(&world, "");
    assert_eq!(world.changed(&world.ask(&["run", "fix", "--agent", agent]).done()), [source]);
    [1, 3].map(|request| provider.requests()[request].text())
}

#[test]
#[ignore = "needs codex and crates.io"]
fn codex_builds_and_fixes_a_cargo_project_with_a_dependency() {
    let world = online(World::new(RUST.files));
    let depend = "printf '[dependencies]\\nitoa = \"1\"\\n' >> Cargo.toml; cargo generate-lockfile";
    in_checkout(&world, depend).exits(0);
    world.repo.commit();
    let [red, green] = real_agent_fixes(world, "codex", "src/sums.rs", "cargo test --workspace");
    assert_has(&red, "Compiling itoa");
    assert_has(&red, "test result: FAILED");
    assert_has(&green, "test result: ok. 1 passed");
    assert!(!green.contains("warning"), "{}", &green[green.find("warning").unwrap()..]);
}

#[test]
#[ignore = "needs claude, uv, python3 and PyPI"]
fn claude_tests_and_fixes_an_editable_install() {
    let world = editable("repo/.venv");
    let [red, green] = real_agent_fixes(world, "claude", "src/cart/__init__.py", "pytest");
    assert_has(&red, "1 failed");
    assert_has(&green, "1 passed");
}
