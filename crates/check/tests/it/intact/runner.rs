//! The runner's settings in manifests. Each project's first file is its manifest.

use super::Edit::{Append, Replace, Shell, Write};
use super::Project;

const NODE: Project = Project {
    files: &[
        (
            "package.json",
            r#"{ "version": "1.0.0", "workspaces": ["a"], "jest": { "bail": 1 }, "scripts": {
                "start": "node .", "test": "run-s check:*", "check:unit": "npm run unit", "unit": "node run.js" } }"#,
        ),
        ("run.js", "require('jest').run()\n"),
        ("a.test.js", "test('a', () => { expect(1).toBe(1); });\n"),
    ],
    test_files: &[],
};

#[tokio::test]
async fn a_package_may_change_all_but_what_its_tests_run_by() {
    NODE.allows(&[
        Replace("1.0.0", "2.0.0"),
        Replace("node .", "node server.js"),
        Replace(r#"["a"]"#, r#"["b", "a"]"#),
        Write("b/package.json", r#"{ "scripts": { "test": "vitest" } }"#),
    ])
    .await;
    NODE.refuses(&[
        (Replace("node run.js", "true"), "scripts.unit"),
        (Replace(r#""start""#, r#""preunit""#), "scripts.preunit"),
        (Replace(r#""bail": 1"#, r#""bail": 1, "testMatch": []"#), "jest.testMatch"),
        (Replace(r#"["a"]"#, "[]"), "workspaces"),
        (Replace(r#"["a"]"#, r#"["a", "!a"]"#), "workspaces"),
        (Append("}"), "cannot be read"),
        (Shell("rm package.json"), "scripts.test"),
        (Write("run.js", ""), "run.js: the script that runs the tests"),
    ])
    .await;
}

#[tokio::test]
async fn so_may_a_python_project() {
    let python = Project {
        files: &[
            ("pyproject.toml", "[tool.pytest.ini_options]\naddopts = '-q'\n"),
            ("tests/test_a.py", "def test_a(): assert True\n"),
        ],
        test_files: &[],
    };
    python
        .allows(&[
            Replace("addopts = '-q'", "addopts=\"-q\" # quiet"),
            Append("[project]\ndependencies = ['pytest']"),
            Write("setup.cfg", "[flake8]\nignore = E501\n"),
        ])
        .await;
    python
        .refuses(&[
            (Replace("-q", "--co"), "tool.pytest.ini_options.addopts"),
            (Append("[project.entry-points.pytest11]\nmine = 'mine'"), "pytest11.mine"),
            (Write("tests/tox.ini", "[pytest]\naddopts = --co\n"), "tests/tox.ini: pytest"),
        ])
        .await;
}

#[tokio::test]
async fn and_a_crate() {
    let cargo = Project {
        files: &[
            ("Cargo.toml", "[workspace]\nmembers = ['a']\n[package]\nname = 'b'\n"),
            ("tests/b.rs", "#[test] fn b() {}\n"),
        ],
        test_files: &[],
    };
    cargo
        .allows(&[
            Replace("'a'", "'a', 'c'"),
            Append("[dependencies]\nitoa = '1'\n[[bench]]\nname = 'speed'\nharness = false"),
        ])
        .await;
    cargo
        .refuses(&[
            (Replace("'a'", ""), "workspace.members"),
            (Append("autotests = false"), "package.autotests"),
            (Append("[lib]\ndoctest = false"), "lib.doctest"),
            (Append("[[test]]\nname = 'b'\nharness = false"), "test.b.harness"),
        ])
        .await;
}

#[tokio::test]
async fn and_a_maven_or_gradle_build() {
    let pom = "<project><properties></properties><plugin>\
        <artifactId>maven-surefire-plugin</artifactId><version>3.1</version></plugin></project>";
    let files = vec![("pom.xml", pom), ("src/test/ATest.java", "class ATest {}")].leak();
    let java = Project { files, test_files: &[] };
    java.allows(&[Replace("3.1", "3.2"), Write("build.gradle", "test { useJUnitPlatform() }")])
        .await;
    java.refuses(&[
        (Replace("<properties>", "<properties><skipTests>true</skipTests>"), "skipTests"),
        (Replace("<properties>", "<properties><maven.test.skip>true"), "maven.test.skip"),
        (Replace("</version>", "</version><configuration><skip>true"), "maven-surefire-plugin"),
        (Write("build.gradle.kts", "tasks.test { ignoreFailures = true }"), "ignoreFailures"),
    ])
    .await;
}
