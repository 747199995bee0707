//! Each line of the manual that starts with `tackroom` is run, page by page, and must succeed.

use std::process::{Command, Stdio};

use super::Page;
use super::shop::{MEND, Shop};
use crate::world::Ran;

/// These last until they are stopped, or need a server. Only their arguments are checked here.
const SERVICES: [&str; 6] = [
    "tackroom serve",
    "tackroom ui",
    "tackroom watch",
    "tackroom worker",
    "tackroom store",
    " --cluster ",
];

const INIT: &str = "tackroom init && git add . && git commit -qm 'Set up tackroom'";
const SETTINGS: &str = ">> .tackroom/tackroom.yaml";

/// What a page takes for granted, as a script.
fn given(page: &Page) -> String {
    let a_case =
        "tackroom run fix && tackroom eval promote last && git add . && git commit -qm Case";
    let a_use_case = "mkdir .tackroom/usecases
        echo '{ description: Leave, action: { handoff: desk } }' > .tackroom/usecases/leave.yaml";
    let more = match page.path.trim_start_matches("docs/").trim_end_matches(".md") {
        "README" | "installing" => return String::new(),
        "projects" => return format!("{MEND} && git commit -qam Mend"),
        "backlog" => format!(
            "echo 'tracker: {{ folder: issues }}' {SETTINGS}
            mkdir issues && printf -- '---\\nstatus: ready\\n---\\n# Ship free\\n' > issues/12.md"
        ),
        "cases-from-runs" => format!(
            "echo 'agents: {{ codex: {{ kind: builtin, model: anthropic/claude-opus-5-5 }} }}' {SETTINGS}
            echo 'Review it, briefly.' > terse.md
            tackroom run task 'Ship 50.00 free'"
        ),
        "chat" | "scenarios" => format!(
            "{a_use_case}
            echo 'model: anthropic/claude-opus-5-5' {SETTINGS}
            tackroom chat -c ID -m Hello && tackroom chat -c CONVERSATION -m Hello"
        ),
        "composing" => "tackroom run feature 'Ship 50.00 free' || [ $? = 4 ]
            tackroom runs approve last && tackroom resume last"
            .to_owned(),
        "evals" | "reports" | "tapes" | "ui" => a_case.to_owned(),
        "hooks" => format!(
            "echo 'hooks: {{ primer: Verify. }}' {SETTINGS}
            for hook in guard.sh guard-old.sh; do echo '#!/bin/sh' > $hook && chmod +x $hook; done"
        ),
        "scoring" => "echo 'model: anthropic/claude-opus-5-5' >> .tackroom/tackroom.yaml
            tackroom transcripts label --by model"
            .to_owned(),
        "judges" => format!(
            "mkdir -p .tackroom/evals/judges && cat > .tackroom/evals/judges/why.yaml <<'END'\n{}END",
            page.blocks("yaml")[0]
        ),
        _ => String::new(),
    };
    format!("{INIT}\n{more}")
}

impl Shop {
    fn sh(&self, script: &str) -> Ran {
        let mut sh = Command::new("sh");
        sh.args(["-ec", script]).current_dir(self.world.repo.path()).stdin(Stdio::null());
        sh.env_clear().envs(self.world.environment.iter()).output().unwrap().into()
    }
}

/// What went wrong, if a line failed. Later lines are not run.
fn follow(page: &Page, lines: &[&str]) -> Option<String> {
    let shop = Shop::new();
    let runnable = lines.iter().map(|line| {
        // What a line is piped to is another program's business.
        let line = line.split("  #").next().unwrap().split(" | ").next().unwrap();
        let line = line.replace("SESSION", "3b821af4");
        let is_service = SERVICES.iter().any(|service| line.contains(service));
        if is_service { format!("{} --help", line.trim_end_matches('&')) } else { line }
    });
    [given(page)].into_iter().chain(runnable).find_map(|script| {
        let Ran { code, stdout, stderr, .. } = shop.sh(&script);
        (code != Some(0))
            .then(|| format!("{}: {script}\nexited {code:?}\n{stdout}{stderr}", page.path))
    })
}

#[test]
#[ignore = "needs make"]
fn every_command_succeeds() {
    let (mut failures, mut count) = (Vec::new(), 0);
    for page in Page::all() {
        let script = page.blocks("sh").concat().replace("\\\n", "");
        let lines = Vec::from_iter(script.lines().filter(|line| line.starts_with("tackroom ")));
        count += lines.len();
        failures.extend((!lines.is_empty()).then(|| follow(&page, &lines)).flatten());
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(count > 50, "only {count} commands were found");
}
