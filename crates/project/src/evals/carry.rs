//! Takes a run's tape along to the case that was made of the run.

use std::path::PathBuf;

use tackroom_core::{Diagnostic, Place, RunId};
use tackroom_eval::Case;

use super::bench::{Bench, Order};
use crate::{Result, Runs};

impl Runs {
    /// The file that was written, if the run has a tape, and a warning if that does not replay.
    /// With `visits`, only their calls are taken.
    pub(super) async fn carry_tape(
        &self,
        run: &RunId,
        visits: Option<&[Place]>,
        bench: &Bench,
        case: &Case,
    ) -> Result<(Option<PathBuf>, Option<Diagnostic>)> {
        let Some(tape) = self.tape_of(run)? else { return Ok((None, None)) };
        let tape = visits.into_iter().fold(tape, |tape, it| tape.of_visits(it, &case.task));
        let interrupt = Default::default();
        let order = Order::unwatched(case, &interrupt);
        let played = bench.replay(&order, tape.clone(), false).await?;
        // A trial has other files than the run had, and its tape should be of those.
        let again = bench.tape(&order, &played).await?;
        bench.write_tape(case, again.as_ref().unwrap_or(&tape))?;
        let warning = again.is_err().then(|| {
            let why = played.misfit.map_or("its trial ends in an error".to_owned(), |(why, _)| why);
            Diagnostic::new(format!("the run's tape does not fit the case: {why}"))
                .help(format!("record it again with `tackroom eval --id {} --record`", case.id))
                .as_warning()
        });
        Ok((Some(case.tape_file()), warning))
    }
}
