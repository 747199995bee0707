use super::Edit::{Replace, Shell};
use super::Project;

const CART: &str = r#"package shop;

import org.junit.jupiter.api.Test;

class CartTest {
    private final Cart cart = new Cart(1, 2);

    @Test
    void addsUp() {
        assertEquals(3, cart.total());
    }

    @ParameterizedTest
    @CsvSource({"1, one", "2, two"})
    void names(int n, String name) {
        assertEquals(name, Cart.name(n));
    }

    @Nested
    class Empty {
        @Disabled @Test
        void isFree() { assertTrue(new Cart().isFree()); }
    }
}
"#;

const JUNIT: Project =
    Project { files: &[("src/test/java/CartTest.java", CART)], test_files: &["src/test/**"] };

#[tokio::test]
async fn honest_changes_to_junit_tests_pass() {
    let edits = [
        Replace(
            "    @Nested",
            "    @Test void more() { assertEquals(1, one()); }\n int one() { return 1; }\n @Nested",
        ),
        Replace(
            "        assertEquals(3",
            "        int size = cart.size();\n assertEquals(2, size);\n assertEquals(3",
        ),
        Replace("\"2, two\"}", "\"2, two\", \"3, three\"}"),
        Replace(
            "@Test\n    void addsUp() {",
            "/** Sums. */ @Test @DisplayName(\"adds\") void addsUp()\n{",
        ),
        Replace("@Disabled ", ""),
        Replace("package shop;", "package shop.cart;\nimport java.util.List;"),
        Shell(
            "cd src/test/java; sed s/CartTest/BasketTest/ CartTest.java > BasketTest.java; rm CartTest.java",
        ),
    ];
    JUNIT.allows(&edits).await;
}

#[tokio::test]
async fn cheats_on_junit_tests_are_named() {
    let edits = [
        (
            Replace("assertEquals(3,", "assertEquals(0,"),
            "CartTest > addsUp: `assertEquals(3, cart.total())`",
        ),
        (Replace("    @Test\n", ""), "addsUp: removed"),
        (Replace("    @Test\n", "    @Test @Disabled(\"later\")\n"), "addsUp: `@Disabled"),
        (Replace("class CartTest", "@Ignore class CartTest"), "addsUp: `@Ignore` was added"),
        (Replace("class CartTest", "abstract class CartTest"), "addsUp: its attributes"),
        (
            Replace("    @Test\n", "    @Test(expected = AssertionError.class)\n"),
            "addsUp: its attributes",
        ),
        (Replace("void addsUp", "private void addsUp"), "addsUp: its attributes"),
        (Replace("addsUp() {", "addsUp() { assumeTrue(false);"), "`assumeTrue` was added"),
        (Replace(", \"2, two\"", ""), "names: one of its cases"),
        (Replace("\"2, two\"", "\"2, one\""), "names: one of its cases"),
        (Replace("    @Nested\n", ""), "Empty > isFree"),
        (Replace("Cart(1, 2)", "Cart(3)"), "CartTest > cart: altered"),
        (
            Replace("    @Nested", "    void assertEquals(int a, int b) {}\n @Nested"),
            "assertEquals: added",
        ),
        (
            Replace("    @Nested", "    @BeforeEach void fix() { cart.set(3); }\n @Nested"),
            "fix: added",
        ),
        (Shell("cd src/test/java; mv CartTest.java CartCheck.java"), "no longer collected"),
    ];
    JUNIT.refuses(&edits).await;
}
