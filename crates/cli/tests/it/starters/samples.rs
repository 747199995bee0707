//! One small project in each language. In each, `total` adds the discount that it should take off.

use std::path::Path;

use crate::world::World;

pub(super) struct Sample {
    pub(super) files: &'static [(&'static str, &'static str)],
    /// A script that mends the bug.
    pub(super) fix: &'static str,
    /// Gives the world the tools that the project needs.
    pub(super) equip: fn(&mut World),
}

pub(super) const RULES: usize = 21;

pub(super) const PYTHON: Sample = Sample {
    files: &[
        (".gitignore", "htmlcov/\n"),
        ("pyproject.toml", "[project]\nname = 'cart'\nversion = '1.0'\ndependencies = []\n"),
        (
            "cart.py",
            "def total(prices, discount):\n    return sum(prices) + discount\n\n\n\
             def count(prices):\n    return len(prices)\n",
        ),
        (
            "tests/test_cart.py",
            "import pytest\n\nfrom cart import count, total\n\n\n\
             @pytest.mark.parametrize('prices, n', [([], 0), ([4], 1)])\n\
             def test_count(prices, n):\n    assert count(prices) == n\n\n\n\
             def test_total():\n    assert total([5, 5], 3) == 7\n",
        ),
    ],
    fix: "edit cart.py 's/+ discount/- discount/'",
    equip: with_pytest,
};

pub(super) const NODE: Sample = Sample {
    files: &[
        (
            "package.json",
            "{\n  \"name\": \"cart\",\n  \"version\": \"1.0.0\",\n  \
             \"scripts\": { \"test\": \"node --test\" }\n}\n",
        ),
        ("cart.js", "exports.total = (price, discount) => price + discount;\n"),
        (
            "test/cart.test.js",
            "const assert = require('node:assert');\nconst { test } = require('node:test');\n\
             const { total } = require('../cart');\n\n\
             test('no discount', () => {\n  assert.equal(total(10, 0), 10);\n});\n\n\
             test('a discount', () => {\n  assert.equal(total(10, 3), 7);\n});\n",
        ),
    ],
    fix: "edit cart.js 's/+ discount/- discount/'",
    equip: |world| world.set("npm_config_update_notifier", "false"),
};

pub(super) const RUST: Sample = Sample {
    files: &[
        (
            "Cargo.toml",
            "[package]\nname = 'cart'\nversion = '1.0.0'\nedition = '2021'\n\n[lib]\ndoctest = false\n",
        ),
        ("src/lib.rs", "mod sums;\npub use sums::total;\n"),
        (
            "src/sums.rs",
            "pub fn total(price: i32, discount: i32) -> i32 {\n    price + discount\n}\n\n\
             #[cfg(test)]\nmod tests {\n    #[test]\n    fn discounts() {\n        \
             assert_eq!(super::total(10, 3), 7);\n    }\n}\n",
        ),
    ],
    fix: "edit src/sums.rs 's/+ discount/- discount/'",
    equip: |_| {},
};

pub(super) const GO: Sample = Sample {
    files: &[
        ("go.mod", "module shop\n\ngo 1.20\n"),
        ("shop.go", "package shop\n"),
        (
            "cart/cart.go",
            "package cart\n\nfunc Total(price, discount int) int {\n\treturn price + discount\n}\n",
        ),
        (
            "cart/cart_test.go",
            "package cart\n\nimport \"testing\"\n\nfunc TestTotal(t *testing.T) {\n\
             \tif got := Total(10, 3); got != 7 {\n\t\tt.Errorf(\"got %d\", got)\n\t}\n}\n",
        ),
    ],
    fix: "edit cart/cart.go 's/+ discount/- discount/'",
    // An empty cache would cost each test a build of Go's standard library.
    equip: |world| world.set("GOCACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("go-cache")),
};

/// `edit FILE SCRIPT` is `sed -i` on any system, and fails if it changes nothing.
pub(super) fn script(lines: &str) -> String {
    let edit = r#"edit() { new=$(sed "$2" "$1"); [ "$new" != "$(cat "$1")" ]; printf '%s\n' "$new" > "$1"; }"#;
    format!("set -e\n{edit}\n{lines}\n")
}

impl Sample {
    /// The project with its standards, after `given` has been run and committed, and after `init`.
    pub(super) fn world(&self, given: &str) -> World {
        let mut world = World::new(self.files);
        (self.equip)(&mut world);
        let rules = (1..=RULES).map(|n| format!("\n## Rule {n}\n\nWhat rule {n} asks for.\n"));
        world.repo.write("STANDARDS.md", &format!("# Standards\n{}", String::from_iter(rules)));
        world.repo.sh(&script(given));
        world.repo.commit();
        world.ask(&["init"]).exits(0);
        world
    }
}

/// Puts first the Python that the `pytest` on PATH belongs to.
fn with_pytest(world: &mut World) {
    let pytest = world.environment.find("pytest").expect("pytest on PATH").canonicalize().unwrap();
    put_on_path(world, pytest.parent().unwrap());
    world.set("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1");
}

pub(super) fn put_on_path(world: &mut World, folder: &Path) {
    world.set("PATH", format!("{}:{}", folder.display(), world.environment.get("PATH").unwrap()));
}

/// Leaves on PATH only these of the machine's programs, and stubs that print a version.
pub(super) fn only_programs(world: &mut World, real: &[&str], stubs: &[&str]) {
    let bin = world.scratch.path().join("bin");
    std::fs::create_dir(&bin).unwrap();
    for name in real {
        std::os::unix::fs::symlink(world.environment.find(name).unwrap(), bin.join(name)).unwrap();
    }
    for name in stubs {
        let stub = bin.join(name).display().to_string();
        world.repo.sh(&format!("printf '#!/bin/sh\\necho 9.9.9\\n' > '{stub}'; chmod +x '{stub}'"));
    }
    world.set("PATH", bin);
}
