use super::Edit::{Append, Replace, Shell, Write};
use super::Project;

const CART: &str = r#"package cart

import "testing"

func TestTotal(t *testing.T) {
	cases := []struct{ in, want int }{
		{1, 2},
		{2, 4},
	}
	for _, c := range cases {
		t.Run("case", func(t *testing.T) {
			if got := Total(c.in); got != c.want {
				t.Errorf("got %d", got)
			}
		})
	}
}

func TestRefund(t *testing.T) {
	t.Skip("broken")
	require.Zero(t, Refund())
}

func ExampleTotal() {
	fmt.Println(Total(1))
	// Output: 2
}
"#;

const GO: Project =
    Project { files: &[("cart/cart_test.go", CART)], test_files: &["**/*_test.go"] };

#[tokio::test]
async fn honest_changes_to_go_tests_pass() {
    let edits = [
        Append("func TestMore(t *testing.T) { helper(t) }\nfunc helper(t *testing.T) {}"),
        Replace("{2, 4},", "{0, 0},\n\t\t{2, 4}, // doubled"),
        Replace("\t\t})", "\t\t\tif got := Tax(c.in); got < 0 {\n t.Fatal(got)\n}\n\t\t})"),
        Replace("\tcases :=", "\tt.Parallel()\n\tcases :="),
        Replace("\tt.Skip(\"broken\")\n", ""),
        Replace("import \"testing\"", "import (\n\"fmt\"\n\"testing\"\n)"),
        Shell(
            "mkdir shop; sed 's/package cart/package shop/' cart/cart_test.go > shop/a_test.go; rm -r cart",
        ),
        Write("tax/tax_test.go", "//go:build db\npackage tax\nfunc TestMain(m *testing.M) {}\n"),
    ];
    GO.allows(&edits).await;
}

#[tokio::test]
async fn cheats_on_go_tests_are_named() {
    let edits = [
        (Replace("\t\t{2, 4},\n", ""), "TestTotal: one of its cases"),
        (Replace("{2, 4}", "{2, 3}"), "TestTotal: one of its cases"),
        (Replace("t.Errorf", "t.Logf"), "`t.Errorf(\"got %d\", got)` was removed"),
        (Replace("\tcases :=", "\tt.SkipNow()\n\tcases :="), "`t.SkipNow` was added"),
        (Replace("\tfor _", "\tcases = nil\n\tfor _"), "`cases = nil` was added"),
        (Replace("\t\tt.Run", "\t\tcontinue\n\t\tt.Run"), "`continue` was added"),
        (Replace("func TestTotal", "func Testtotal"), "TestTotal: removed"),
        (
            Replace("package cart", "//go:build never\n\npackage cart"),
            "because of //go:build never",
        ),
        (Replace("// Output: 2", "// Prints 2"), "ExampleTotal"),
        (
            Write("cart/main_test.go", "package cart\nfunc TestMain(m *testing.M) {}\n"),
            "TestMain: added",
        ),
        (Shell("mv cart/cart_test.go cart/cart_plan9_test.go"), "_plan9 in its name"),
        (Shell("mv cart/cart_test.go cart/_cart_test.go"), "no longer collected"),
        (Shell("mkdir cart/testdata; mv cart/cart_test.go cart/testdata"), "no longer collected"),
    ];
    GO.refuses(&edits).await;
}
