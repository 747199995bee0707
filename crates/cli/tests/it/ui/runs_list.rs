//! The list of runs.

use std::fs;

use super::Site;
use super::browser::Browser;
use crate::world::{World, assert_has};

/// The task says how the run ends.
const FLOW: &str = "
steps:
  - id: a
    with: { task: '${{ ctx.work.body }}' }
    run: |
      case $INPUT_TASK in
        Break*) false ;;
        Wait*) touch $NOTES/began; until [ -e $NOTES/go ]; do sleep 0.02; done ;;
      esac
";

const TASKS: [&str; 4] = ["Mend the cart", "Break the cart", "Save 100% of it", "Wait for it"];

fn world() -> World {
    let world = World::with_flow(FLOW, "");
    world.repo.write(".tackroom/flows/g.yaml", FLOW);
    for (flow, task) in ["f", "f", "g"].into_iter().zip(TASKS) {
        world.ask(&["run", flow, task]);
    }
    world
}

#[tokio::test]
async fn the_page_and_the_command_narrow_alike_and_a_run_whose_process_died_is_an_error() {
    let world = world();
    let site = Site::start(&world);
    let finds = async |name: &str, value: &str, expected: &[usize]| {
        let expected: Vec<_> = expected.iter().map(|index| TASKS[*index]).collect();
        let parameter = if name == "search" { "q" } else { name };
        let page = site.page(&format!("/runs?{parameter}={}", value.replace('%', "%25"))).await;
        let mut shown: Vec<_> = TASKS.into_iter().filter(|task| page.contains(task)).collect();
        shown.sort_by_key(|task| page.find(task));
        assert_eq!(shown, expected, "{name} {value}");
        let listed = world.ask(&["runs", &format!("--{name}"), value]).json;
        let titles = listed.as_array().unwrap().iter().map(|run| run["title"].as_str().unwrap());
        assert_eq!(titles.collect::<Vec<_>>(), expected, "{name} {value}");
    };
    let mut waiting = world.start(&["run", "g", TASKS[3]]);
    world.wait_for_note("began");
    finds("search", "CART the", &[1, 0]).await;
    finds("search", "%", &[2]).await;
    finds("search", world.ask(&["runs"]).json[3]["run"].as_str().unwrap(), &[0]).await;
    finds("flow", "g", &[3, 2]).await;
    finds("status", "done", &[2, 0]).await;
    finds("status", "running", &[3]).await;
    finds("status", "error", &[]).await;
    world.say(&["runs", "--limit", "0"]).exits(2);
    assert_has(&world.say(&["runs", "--limit", "3"]).exits(0).stdout, "3 of 4; `--limit` shows");

    waiting.kill().unwrap();
    waiting.wait().unwrap();
    crate::world::wait_until("its lock", || world.ask(&["runs"]).json[0]["status"] == "error");
    finds("status", "running", &[]).await;
    finds("status", "error", &[3]).await;
    assert_eq!(site.get("/runs?status=odd").await.0, 400);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_list_follows_runs_as_they_go_and_keeps_what_is_typed_and_focused() {
    let world = world();
    let browser = Browser::open(&world).await;
    browser.press("/ it").await;
    browser.until("location.search == '?q=+it'").await;
    assert_eq!(browser.texts(".task a").await, [TASKS[2]]);

    let waiting = world.start(&["run", "g", TASKS[3]]);
    browser.sees("tbody tr:first-child", "running").await;
    browser.sees(".tabs [href$=running]", "1").await;
    assert_eq!(browser.texts(".tabs .count").await, ["2", "1", "0", "0", "0", "1"]);
    assert_eq!(browser.run("return document.activeElement.value").await, " it");
    browser.press("\u{e00c}jj").await;
    fs::write(world.note_path("go"), "").unwrap();
    browser.sees("tbody tr:first-child", "done").await;
    assert_eq!(browser.texts(":focus").await, [TASKS[2]]);
    waiting.wait_with_output().unwrap();

    browser.go("/runs").await;
    browser.look("runs").await;
    browser.close().await;
}
