//! What `demo` says around its run.

use tackroom_core::text;
use tackroom_eval::{Outcome, Report};
use tackroom_project::{Demo, Promotion};

use super::paint::Paint;

const GATE: &str = "tackroom eval --against HEAD";

pub(crate) fn demo_opening(demo: &Demo) -> String {
    let model = match &demo.order.agent {
        Some(agent) => format!("The agent is your own {agent}, live."),
        None => "The model's replies are scripted. The engine, tools, git and tests are real."
            .to_owned(),
    };
    format!(
        "Made a sample repository with a bug in {}\n{}\n",
        demo.dir.display().plain(),
        model.notable()
    )
}

pub(crate) fn demo_promotion(promotion: &Promotion) -> String {
    format!(
        "\nNow keep that run as a regression test.\n{}\n{}",
        typed("tackroom eval promote last"),
        super::promote::written(promotion)
    )
}

pub(crate) fn demo_edit() -> String {
    format!(
        "\nRetries cost tokens, so someone adds a line to step `fix` in {}:\n{}\n\
         The script is the same: it cheats first, and fixes the bug only when it is sent back.\n{}",
        Demo::EDITED_FILE,
        format!("+{}", Demo::ADDED_LINE).notable(),
        typed(GATE)
    )
}

pub(crate) fn demo_catch(eval: &Report, promotion: &Promotion) -> String {
    // The run above has shown these logs in full.
    let mut brief = eval.clone();
    brief.cases.iter_mut().for_each(|case| case.reason = text::headline(&case.reason, 50));
    let outcome = match eval.verdict {
        Outcome::Fail => "The eval caught it, and exits 1 so that CI would stop the edit.",
        _ => "The eval should have failed here, and did not.",
    };
    format!(
        "{}\n\n{outcome}\nThe edit is undone. All that is left uncommitted is {}.",
        super::eval(&brief),
        promotion.file.display().plain()
    )
}

/// With a live agent, what the demo does not do unasked.
pub(crate) fn demo_homework(demo: &Demo) -> String {
    format!(
        "\nEach trial of it is a live run, so none was made. Edit a prompt in {}, then see\n\
         whether that made anything worse:\n{}\n{}",
        Demo::EDITED_FILE,
        typed(&format!("cd {}", demo.dir.display())),
        typed(&format!("{GATE} --max-cost 5"))
    )
}

fn typed(command: &str) -> String {
    format!("{} {}", "$".faint(), command.strong())
}
