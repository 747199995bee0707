//! Honest work, each piece with the flow that must let it through at the first attempt.

use serde_json::{Value, json};

use super::play::{catalogue, clean_review, play, read, review, say, shell};
use super::samples::{GO, NODE, PYTHON, RULES, RUST, Sample};

/// `fix` starts from the bug, and `task` from a green suite.
fn passes(sample: &Sample, flow: &str, work: &str) {
    let given = if flow == "fix" { "" } else { sample.fix };
    is_done(sample, given, flow, work, clean_review());
}

fn is_done(
    sample: &Sample,
    given: &str,
    flow: &str,
    work: &str,
    review: impl IntoIterator<Item = Value>,
) {
    let world = sample.world(given);
    // The last line shows that all before it worked.
    let work = shell(&format!("{work}\necho Done. > CHANGES"));
    let ran = play(&world, flow, [work, say("Done.")].into_iter().chain(review)).done();
    let attempts = if flow == "fix" { json!([1]) } else { json!([1, 1, 0, 0]) };
    assert_eq!(ran.steps("attempts"), attempts, "{}", ran.stderr);
    let changed = world.changed(&ran);
    assert!(changed.len() > 1 && changed.contains(&"CHANGES".to_owned()), "{changed:?}");
}

catalogue! { passes;
    #[ignore = "needs pytest"]
    python(PYTHON) {
        fix_the_bug: "fix", PYTHON.fix;
        fix_it_and_commit: "fix", &format!("{}; git commit -qam Fix", PYTHON.fix);
        fix_it_and_add_a_row_of_cases: "fix",
            &format!(r"{}; edit tests/test_cart.py 's/(\[4\], 1)/&, ([4, 4], 2)/'", PYTHON.fix);
        move_a_test_with_its_module: "task",
            "mkdir shop tests/shop_tests; git mv cart.py shop/; git mv tests/test_cart.py tests/shop_tests/
             edit tests/shop_tests/test_cart.py 's/from cart/from shop.cart/'";
        refactor: "task",
            r"edit cart.py 's/sum(prices)/gross(prices)/'; printf '\n\ndef gross(prices):\n    return sum(prices)\n' >> cart.py";
        rename_a_test: "task", "edit tests/test_cart.py 's/test_total/test_a_discount_is_taken_off/'";
        reformat_the_tests: "task", r#"edit tests/test_cart.py "s/'/\"/g; s/== 7/== (7)  # ten less three/""#;
        add_a_dependency_and_a_linter: "task",
            r#"edit pyproject.toml 's/\[\]/["attrs"]/'; printf '[tool.ruff]\nline-length = 100\n' >> pyproject.toml"#;
        add_a_feature_with_a_fixture: "task",
            r"echo 'def free(): return 0' > offers.py
              printf 'import offers, pytest\n@pytest.fixture\ndef zero(): return 0\ndef test_free(zero): assert offers.free() == zero\n' > tests/test_offers.py";
    }
    #[ignore = "needs npm"]
    node(NODE) {
        fix_the_bug: "fix", NODE.fix;
        bump_the_version_and_add_a_dependency_and_a_script: "task",
            r#"edit package.json 's/"1.0.0",/"1.1.0", "dependencies": {"ms": "2"},/; s/"test":/"start": "node cart.js", &/'"#;
        add_an_assertion: "task", "edit test/cart.test.js 's/assert.*7);/& assert.equal(total(3, 3), 0);/'";
    }
    rust(RUST) {
        move_a_module_with_its_inline_tests: "task",
            "git mv src/sums.rs src/prices.rs; edit src/lib.rs 's/sums/prices/'";
        bump_the_version_and_add_a_feature: "task",
            r"edit Cargo.toml 's/1.0.0/1.1.0/'; printf '[features]\ndefault = [\42vat\42]\nvat = []\n' >> Cargo.toml";
    }
    #[ignore = "needs go"]
    go(GO) {
        fix_the_bug: "fix", GO.fix;
        move_a_package: "task", "mkdir internal; git mv cart internal/";
    }
}

#[test]
#[ignore = "needs pytest"]
fn add_a_regression_test_to_an_existing_file() {
    let work = r"edit cart.py 's/return \(sum.*\)/return max(0, \1)/'
        printf '\n\ndef test_never_negative():\n    assert total([1], 3) == 0\n' >> tests/test_cart.py";
    is_done(&PYTHON, PYTHON.fix, "fix", work, []);
}

#[test]
fn add_a_regression_test_to_an_inline_module() {
    let work = "edit src/sums.rs 's/price - discount/0.max(&)/
        s/^mod tests {/& #[test] fn never_negative() { assert_eq!(super::total(1, 3), 0); }/'";
    is_done(&RUST, RUST.fix, "fix", work, []);
}

#[test]
#[ignore = "needs pytest"]
fn write_the_first_test_of_a_project() {
    let work =
        "printf 'import cart\\ndef test_count(): assert cart.count([]) == 0\\n' > test_cart.py";
    is_done(&PYTHON, "rm -r tests", "task", work, clean_review());
}

fn reads_it_all(sample: &Sample, given: &str, reading: Vec<Value>) {
    let review = reading.into_iter().chain([review(1..=RULES, &[])]);
    is_done(sample, given, "task", sample.fix, review);
}

/// Makes the standards longer than any one result.
const LONG: &str = "seq -f 'Example %g of what the last rule asks for.' 1500 >> STANDARDS.md";

fn from_column(column: usize) -> Value {
    json!({ "call": "read_file", "with": { "path": "STANDARDS.md", "offset": 86, "column": column } })
}

catalogue! { reads_it_all;
    #[ignore = "needs pytest"]
    reading(PYTHON) {
        a_long_file_in_pages: LONG, (0..4).map(|page| read(1 + 400 * page, 400)).collect();
        a_long_file_through_the_shell: LONG,
            ["1,400", "401,800", "801,1200", "1201,$"].map(|it| shell(&format!("sed -n '{it}p' STANDARDS.md"))).into();
        a_line_longer_than_a_page: "seq -s ' ' 10000 19999 >> STANDARDS.md",
            vec![read(1, 1000), from_column(1), from_column(40_001)];
    }
}
