//! The subcommands of `eval`: `compare`, `calibrate`, `blame` and `split`.

use tackroom_core::Diagnostic;
use tackroom_eval::blame::Conclusion;
use tackroom_project::{CalibrateOrder, CaseOrder, CompareOrder, Runs};

use super::evals::attend;
use crate::args::eval::{EvalCommand, RepeatArgs, WhichCase};
use crate::exit::Exit;
use crate::terminal::Terminal;
use crate::view;

pub(super) async fn dispatch(
    runs: &Runs,
    command: EvalCommand,
    terminal: Terminal,
) -> anyhow::Result<Exit> {
    match command {
        EvalCommand::Promote(args) => super::promote::promote(runs, args, terminal).await,
        EvalCommand::Compare { run, step, variants, visit, repeat } => {
            let RepeatArgs { trials, jobs, max_cost: max_cost_usd } = repeat;
            let order =
                CompareOrder { step, visit, variants, trials, jobs: jobs as usize, max_cost_usd };
            compare(runs, &run.run, &order, terminal).await
        }
        EvalCommand::Blame { case, against, trials, jobs } => {
            let order = case.order(Some(against), trials, jobs);
            let (blame, interrupted) =
                attend(terminal, async |audience| runs.blame(&order, audience).await).await?;
            terminal.result(&blame, view::blame)?;
            let exit =
                if blame.verdict == Conclusion::Found { Exit::Done } else { Exit::Undecided };
            Ok(exit.unless_interrupted(interrupted))
        }
        EvalCommand::Split { case, run, against, trials } => {
            let order = case.order(against, trials, 1);
            let split = async |audience: &_| runs.split(&order, run.as_deref(), audience).await;
            terminal.result(&attend(terminal, split).await?.0, view::split)?;
            Ok(Exit::Done)
        }
        EvalCommand::Calibrate { files, min_agreement, repeat } => {
            let RepeatArgs { trials, jobs, max_cost: max_cost_usd } = repeat;
            let order =
                CalibrateOrder { files, trials, jobs: jobs as usize, max_cost_usd, min_agreement };
            calibrate(runs, &order, terminal).await
        }
    }
}

impl WhichCase {
    fn order(self, against: Option<String>, most_trials: u32, jobs: u32) -> CaseOrder {
        let (id, suites, max_cost_usd) = (self.case, Vec::from_iter(self.suite), self.max_cost);
        CaseOrder { id, suites, against, most_trials, jobs: jobs as usize, max_cost_usd }
    }
}

async fn compare(
    runs: &Runs,
    run: &str,
    order: &CompareOrder,
    terminal: Terminal,
) -> anyhow::Result<Exit> {
    let run = runs.find(run).await?;
    let announce = |recorded| terminal.say(&view::outlay(order, recorded));
    let (lineup, interrupted) =
        attend(terminal, async |audience| runs.compare(&run, order, audience, announce).await)
            .await?;
    terminal.result(&lineup, view::lineup)?;
    let exit = if lineup.has_a_verdict() && !interrupted { Exit::Done } else { Exit::Undecided };
    Ok(exit.unless_interrupted(interrupted))
}

async fn calibrate(
    runs: &Runs,
    order: &CalibrateOrder,
    terminal: Terminal,
) -> anyhow::Result<Exit> {
    let interrupt = crate::machine::interruption()?;
    let announce = |examples, warnings: &[Diagnostic]| {
        terminal.warn(warnings);
        terminal.say(&view::calls(examples, order.trials));
    };
    let calibration = runs.calibrate(order, &interrupt, announce).await?;
    terminal.result(&calibration, view::calibration)?;
    Ok(Exit::from(calibration.verdict).unless_interrupted(interrupt.is_cancelled()))
}
