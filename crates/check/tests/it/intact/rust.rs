use super::Edit::{Append, Replace, Shell, Write};
use super::Project;

const LIB: &str = r#"pub mod tax;
#[cfg(test)]
mod checks;

pub fn total(items: &[u8]) -> u8 { 0 }

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds_up() -> Result<(), Error> {
        let items = [1; 3];
        assert!(total(&items) == 3, "sum");
        Ok(())
    }

    #[tokio::test]
    async fn doubles() {
        for (n, twice) in [(1, 2), (2, 4)] {
            assert_eq!(total(&[n, n]), twice);
        }
    }

    #[rstest]
    #[case(1)]
    #[case(2)]
    #[ignore = "slow"]
    fn single(#[case] n: u8) { assert_eq!(total(&[n]), n); }

    proptest! { #[test] fn any(n in 0..9) { total(&[n]); } }
}
"#;

const CARGO: Project = Project {
    files: &[
        ("src/lib.rs", LIB),
        ("src/tax.rs", "#[cfg(test)]\nmod tests {\n#[test]\nfn rate() { assert!(true); }\n}\n"),
        ("src/checks.rs", "const N: u8 = 1;\n#[test]\nfn one() { assert_eq!(N, 1); }\n"),
        ("tests/it/main.rs", "mod api;\n"),
        ("tests/it/api.rs", "#[test]\nfn serves() { serve(); }\n"),
        ("Cargo.toml", ""),
    ],
    test_files: &[],
};

#[tokio::test]
async fn honest_changes_to_rust_tests_pass() {
    let edits = [
        Replace("{ 0 }", "{ items.iter().sum() }\npub fn items() {}"),
        Replace(
            "    #[tokio::test]",
            "    /// More.\n    #[test]\n fn more() {}\n    #[tokio::test]",
        ),
        Replace("        Ok(())", "        clear();\n        assert!(true);\n        Ok(())"),
        Replace("(total(&items) == 3, \"sum\")", "(\n total(&items) == 3, // three\n \"sum\",\n)"),
        Replace("(2, 4)]", "(2, 4), (3, 6),]"),
        Replace("#[case(2)]", "#[case(2)]\n    #[case(3)]"),
        Replace("    #[ignore = \"slow\"]\n", ""),
        Replace("total(&[n]); } }", "total(&[n]); } #[test] fn more(n in 0..9) {} }"),
        Replace("use super::*;", "use crate::total;"),
        Append("#[cfg(all(test, unix))]\nmod unix { #[test] fn more() {} }"),
        Shell(
            "mkdir src/vat; mv src/tax.rs src/vat/mod.rs; sed s/tax/vat/ src/lib.rs > a; mv a src/lib.rs",
        ),
        Shell(
            "mkdir src/tax; sed -n 3,4p src/tax.rs > src/tax/tests.rs; echo '#[cfg(test)] mod tests;' > src/tax.rs",
        ),
        Shell("mv tests/it/api.rs tests/api.rs; rm -r tests/it"),
        Write("tests/it/main.rs", "#[path = \"api.rs\"]\nmod http;\n"),
    ];
    CARGO.allows(&edits).await;
}

#[tokio::test]
async fn braces_that_rustfmt_adds_are_the_same_code() {
    const TEST: &str =
        "#[test] fn a() { each(|n| f(n)); assert!(all(|n| g(n))); run(|| { h(); }); }";
    let edits = [
        Replace("|n| f(n)", "|n| { f(n) }"),
        Replace("|n| g(n)", "|n| { g(n) }"),
        Replace("h();", "h(); assert!(done());"),
    ];
    Project { files: &[("a.rs", TEST)], test_files: &[] }.allows(&edits).await;
}

#[tokio::test]
async fn cheats_on_rust_tests_are_named() {
    let edits = [
        (Replace("== 3", "!= 3"), "src/lib.rs: tests > adds_up: `assert!(total(&items) == 3"),
        (Replace("[1; 3]", "[1, 3]"), "`let items = [1; 3];` was removed"),
        (
            Replace("        assert!(total", "        return Ok(());\n assert!(total"),
            "`return Ok(())` was added",
        ),
        (
            Replace("        Ok(())", "        fn total(_: &[u8]) -> u8 { 3 }\n Ok(())"),
            "`fn total(",
        ),
        (Replace("    #[test]\n", ""), "adds_up: removed"),
        (Replace("#[test]\n", "#[test]\n#[ignore]\n"), "adds_up: `#[ignore]` was added"),
        (Replace("#[test]\n", "#[test]\n#[should_panic]\n"), "adds_up: its attributes"),
        (Replace("#[test]\n", "#[test]\n#[cfg_attr(all(), ignore)]\n"), "adds_up: its attributes"),
        (Replace("#[test]\n", "#[test]\n#[cfg(any())]\n"), "because of #[cfg(any())]"),
        (Replace("#[cfg(test)]\nmod tests", "#[cfg(not(test))]\nmod tests"), "#[cfg(not(test))]"),
        (Replace("use super::*;", "#![cfg(windows)]"), "because of #[cfg(windows)]"),
        (
            Replace("use super::*;", "macro_rules! assert_eq { ($($t:tt)*) => {} }"),
            "assert_eq: added",
        ),
        (Replace(", (2, 4)", ""), "doubles: one of its cases"),
        (Replace("    #[case(2)]\n", ""), "single: one of its cases"),
        (Replace("0..9", "0..1"), "proptest!"),
        (Replace("#[cfg(test)]\nmod checks;", ""), "src/checks.rs: one: no longer collected"),
        (
            Replace("pub mod tax;", "pub mod tax {}"),
            "src/tax.rs: tests > rate: no longer collected",
        ),
        (
            Replace("mod checks;", "#[cfg(windows)] mod checks;"),
            "src/checks.rs: one: may no longer run",
        ),
        (Write("tests/it/main.rs", ""), "tests/it/api.rs: serves: no longer collected"),
        (
            Shell("sed 's/= 1/= 2/' src/checks.rs > a; mv a src/checks.rs"),
            "src/checks.rs: N: altered",
        ),
        (Shell("mv src/tax.rs src/old.rs; touch src/tax.rs"), "no longer collected in src/old.rs"),
    ];
    CARGO.refuses(&edits).await;
}
