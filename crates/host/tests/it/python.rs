//! A user who has the project installed, editable, from the checkout.

use std::fs;
use std::path::Path;

use crate::stage::{Stage, fails, succeeds, write};

const PYPROJECT: &str =
    "[project]\nname = 'shop'\nversion = '1'\n[project.scripts]\nshop = 'shop:main'\n";

/// The same project in both trees, but for its `TREE` and two modules that the workspace deleted.
fn write_project(stage: &Stage, folder: &str, settings: &str) {
    for (tree, name) in [(&stage.checkout, "checkout"), (&stage.workspace, "workspace")] {
        let package = format!("TREE = '{name}'\ndef main(): print(TREE)\n");
        let test = "import shop\ndef test_tree(): assert shop.TREE == 'workspace'\n";
        write(
            tree,
            &[("pyproject.toml", &format!("{PYPROJECT}{settings}")), ("tests/test_it.py", test)],
        );
        write(&tree.join(folder), &[("shop/__init__.py", &package)]);
    }
    write(&stage.checkout.join(folder), &[("shop/gone.py", ""), ("lost.py", "")]);
}

async fn activate(stage: &mut Stage, venv: &Path) {
    succeeds(
        stage.by_user(r#"python3 -m venv "$0" && "$0/bin/pip" install -e . pytest"#).arg(venv),
    )
    .await;
    stage.put_on_path(&venv.join("bin"));
    stage.set("VIRTUAL_ENV", venv);
}

async fn assert_only_the_workspace_is_imported(stage: &Stage) {
    succeeds(stage.by_user("cd /; python -c 'import shop.gone, lost'")).await;
    assert_eq!(succeeds(stage.by_user("shop")).await, "checkout");

    let shell = stage.shell();
    assert_eq!(succeeds(shell.script("shop")).await, "workspace");
    for command in ["pytest", "python -m pytest", "PYTHONPATH=tests pytest"] {
        assert!(succeeds(shell.script(command)).await.contains("1 passed"));
    }
    for module in ["shop.gone", "lost"] {
        let log = fails(shell.script(&format!("python -c 'import {module}'"))).await;
        assert!(log.contains("ModuleNotFoundError"), "{log}");
    }
    assert!(!stage.workspace.join("tests/__pycache__").exists());
}

#[tokio::test]
#[ignore = "needs python3 and PyPI"]
async fn a_venv_in_the_checkout_lends_its_packages_until_the_workspace_has_its_own() {
    let mut stage = Stage::online();
    write_project(&stage, "src", "");
    let venv = stage.checkout.join(".venv");
    activate(&mut stage, &venv).await;
    assert_only_the_workspace_is_imported(&stage).await;

    let shell = stage.shell();
    succeeds(shell.script("python -m venv --without-pip .venv")).await;
    let prefix = succeeds(shell.script("python -c 'import sys; print(sys.prefix)'")).await;
    assert_eq!(Path::new(&prefix), stage.workspace.join(".venv"));
}

#[tokio::test]
#[ignore = "needs python3 and PyPI"]
async fn a_venv_elsewhere_with_an_import_finder_is_redirected_too() {
    let mut stage = Stage::online();
    // With folders mapped by name, setuptools installs a finder rather than a plain path.
    let settings = "[tool.setuptools]\npackages = ['shop']\npy-modules = ['lost']\n\
        package-dir = { shop = 'lib/shop', lost = 'lib/lost' }\n";
    write_project(&stage, "lib", settings);
    let venv = stage.scratch.home().join("venv");
    activate(&mut stage, &venv).await;
    succeeds(stage.by_user("ls ~/venv/lib/*/site-packages/__editable__*finder.py")).await;
    assert_only_the_workspace_is_imported(&stage).await;
}

#[tokio::test]
#[ignore = "needs python3"]
async fn so_is_an_install_without_a_venv_and_the_users_own_sitecustomize_still_runs() {
    let mut stage = Stage::new();
    write_project(&stage, "src", "");
    // The `python3` on PATH may be a virtualenv's, which has no user site.
    let base = succeeds(stage.by_user("python3 -c 'import sys; print(sys.base_prefix)'")).await;
    stage.put_on_path(&Path::new(&base).join("bin"));
    let site = succeeds(stage.by_user("python3 -c 'import site; print(site.USER_SITE)'")).await;
    fs::create_dir_all(&site).unwrap();
    write(Path::new(&site), &[("shop.pth", stage.checkout.join("src").to_str().unwrap())]);
    write(&stage.scratch.home(), &[("custom/sitecustomize.py", "print('custom')")]);
    stage.set("PYTHONPATH", stage.scratch.home().join("custom"));
    let script = "python3 -c 'import shop; shop.main()'";
    assert_eq!(succeeds(stage.by_user(script)).await, "custom\ncheckout");
    assert_eq!(succeeds(stage.shell().script(script)).await, "custom\nworkspace");
}
