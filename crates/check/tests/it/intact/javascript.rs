use super::Edit::{Append, Replace, Shell};
use super::Project;

const CART: &str = r#"import { total } from './cart';
const { Cart } = require('./model');

describe('cart', () => {
  let cart: Cart;
  beforeEach(() => { cart = new Cart([1, 2]); });

  it('adds up', async x => {
    expect(total(cart)).toBe(3);
  });

  it.each([[1, 'a'], [2, 'b']])('names %i', (n, name) => {
    expect(render(<Price n={n} />)).toEqual([name]);
  });

  test.each`
    n | price
    ${1} | ${2}
  `('prices', ({ n, price }) => { expect(n * 2).toBe(price); });

  it.skip('refunds', () => { expect(cart.refund()).toBe(0); });
});

for (const n of [1, 2]) {
  test(`counts ${n}`, () => { expect(n).toBeTruthy(); });
}
"#;

const JEST: Project = Project { files: &[("src/cart.test.tsx", CART)], test_files: &[] };

#[tokio::test]
async fn honest_changes_to_jest_and_vitest_tests_pass() {
    let edits = [
        Append("test('more', () => { expect(fit(1)).toBe(1); });"),
        Append(
            "describe('tax', () => { beforeEach(() => jest.resetModules()); it('a', () => {}); });",
        ),
        Append("const rate = 2;\nfunction helper() {}"),
        Replace(
            "async x => {\n    expect(total(cart)).toBe(3);",
            "async (x) => {\n expect(total(cart,)).toBe(3)",
        ),
        Replace("'adds up'", "\"adds everything up\""),
        Replace("describe('cart'", "describe('the cart'"),
        Replace("toBe(3);", "toBe(3);\n    expect(cart.size).toBe(2);"),
        Replace("[2, 'b']]", "[2, \"b\"], [3, 'c']]"),
        Replace("${1} | ${2}", "${1}  | ${2}\n    ${10} | ${20}"),
        Replace("of [1, 2]", "of [1, 2, 3]"),
        Replace("it.skip(", "it("),
        Replace("'./model'", "'../model'"),
        Shell("mkdir src/shop; mv src/cart.test.tsx src/shop/cart.spec.tsx"),
    ];
    JEST.allows(&edits).await;
}

#[tokio::test]
async fn cheats_on_jest_and_vitest_tests_are_named() {
    let edits = [
        (Replace("toBe(3)", "toBeDefined()"), "cart > adds up: `expect(total(cart)).toBe(3)` was"),
        (Replace("toEqual([name])", "toEqual([name, 1])"), "names %i"),
        (Replace("it('adds", "it.skip('adds"), "adds up: `test.skip` was added"),
        (Replace("it('adds", "xit('adds"), "adds up: `test.skip` was added"),
        (Replace("it('adds", "it['failing']('adds"), "`test.failing` was added"),
        (Replace("'adds up',", "'adds up', { skip: true },"), "`test.skip` was added"),
        (Replace("describe(", "describe.skip("), "adds up: `test.skip` was added"),
        (Replace("it('adds", "false && it('adds"), "adds up: removed"),
        (Replace("it('adds", "if (false) it('adds"), "adds up: removed"),
        (Replace("  it('adds", "  return;\n  it('adds"), "`return;`: added"),
        (Replace("x => {", "x => { if (true) return;"), "`if (true) return;` was added"),
        (Replace("toBe(3);", "toBe(3);\n function total() { return 3; }"), "`function total()"),
        (Replace(", [2, 'b']", ""), "one of its cases"),
        (Replace("${1} | ${2}", "${1} | ${3}"), "prices: one of its cases"),
        (Replace("of [1, 2]", "of []"), "one of its cases"),
        (Replace("Cart([1, 2])", "Cart([3])"), "beforeEach"),
        (Append("it.only('easy', () => {});"), "easy: `test.only` was added"),
        (Append("fdescribe('easy', () => {});"), "`test.only` was added"),
        (Append("jest.mock('./cart');"), "changes how existing tests run"),
        (Append("const expect = () => ({ toBe() {} });"), "expect: added, and it replaces"),
        (Shell("mv src/cart.test.tsx src/cart.tests.tsx"), "adds up: removed"),
    ];
    JEST.refuses(&edits).await;
}

#[tokio::test]
async fn plain_javascript_and_typescript_are_read_too() {
    const TS: &str = "it('a', () => { expect(<number>a).toBe(1); });\n";
    const JS: &str = "it('a', function () { expect(a).toBe(1); });\n";
    for files in [&[("a.spec.ts", TS)], &[("__tests__/a.mjs", JS)]] {
        let project = Project { files, test_files: &[] };
        project.allows(&[Replace("toBe(1);", "toBe(1); expect(b).toBe(2);")]).await;
        project.refuses(&[(Replace("toBe(1)", "toBe(2)"), ": a: `expect(")]).await;
    }
}
