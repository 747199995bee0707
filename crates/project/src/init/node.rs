//! JavaScript and TypeScript projects.

use serde_json::Value;

use super::{Survey, Toolchain};

const TEST_FILES: [&str; 6] = [
    "**/*.test.*",
    "**/*.spec.*",
    "**/test/**",
    "**/tests/**",
    "**/__tests__/**",
    "**/__snapshots__/**",
];
const RUNNER_SETTINGS: [&str; 5] = [
    "**/jest.{config,setup}.*",
    "**/vitest.{config,setup,workspace}.*",
    "**/.mocharc.*",
    "**/.npmrc",
    "pnpm-workspace.yaml",
];

/// What `npm init` writes where a project has no tests.
const NO_TESTS: &str = r#"echo "Error: no test specified" && exit 1"#;

struct Manager {
    lockfile: &'static str,
    install: &'static str,
    test: &'static str,
    /// Runs the tests of every package in a workspace.
    test_all: &'static str,
}

const NPM: Manager = Manager {
    lockfile: "package-lock.json",
    install: "npm ci",
    test: "npm test",
    test_all: "npm test --workspaces --if-present",
};
const PNPM: Manager = Manager {
    lockfile: "pnpm-lock.yaml",
    install: "pnpm install --frozen-lockfile",
    test: "pnpm test",
    test_all: "pnpm -r test",
};
const YARN_1: Manager = Manager {
    lockfile: "yarn.lock",
    install: "yarn install --frozen-lockfile",
    test: "yarn test",
    test_all: "yarn workspaces run test",
};
const YARN: Manager = Manager {
    install: "yarn install --immutable",
    test_all: "yarn workspaces foreach --all run test",
    ..YARN_1
};
const BUN: Manager = Manager {
    lockfile: "bun.lock",
    install: "bun install --frozen-lockfile",
    test: "bun run test",
    test_all: "bun run --filter '*' test",
};

pub(super) fn detect(survey: &Survey) -> Option<Toolchain> {
    let manifest = |path| serde_json::from_str::<Value>(&survey.text(path)).unwrap_or_default();
    let has_tests = |manifest: &Value| {
        manifest["scripts"]["test"].as_str().is_some_and(|test| test != NO_TESTS)
    };
    let root = manifest("package.json");
    let is_pnpm_workspace = survey.has("pnpm-workspace.yaml");
    let is_workspace = is_pnpm_workspace || root.get("workspaces").is_some();

    let yarn = if survey.has(".yarnrc.yml") { YARN } else { YARN_1 };
    let locked = [PNPM, yarn, BUN, NPM].into_iter().find(|manager| survey.has(manager.lockfile));
    let needs_packages = is_workspace
        || ["dependencies", "devDependencies"].iter().any(|key| root.get(key).is_some());
    let (setup, manager) = match locked {
        Some(manager) => (Some(manager.install), manager),
        None if is_pnpm_workspace => (Some("pnpm install"), PNPM),
        None => (needs_packages.then_some("npm install --no-package-lock"), NPM),
    };
    let test = if has_tests(&root) {
        manager.test
    } else if is_workspace
        && survey.matching(&["*/**/package.json"]).any(|path| has_tests(&manifest(path)))
    {
        manager.test_all
    } else {
        return None;
    };
    Some(Toolchain::new(test, setup, &TEST_FILES, &RUNNER_SETTINGS))
}
