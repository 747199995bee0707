//! At a prompt: keeps the settings and the files as they stand.

use tackroom_core::Globs;
use tackroom_hook::{Response, Turn};
use tackroom_host::git::{Mirror, Repository};

use super::Session;
use crate::config::{ConfigSpec, FILE};
use crate::{Error, Home, Result};

/// A prompt is never refused. If it cannot be captured, the person is told.
pub(super) async fn capture(session: &Session<'_>) -> Response {
    let last = session.turn().ok().flatten();
    if let Some(mut turn) = last.clone().filter(|_| session.payload.is_notification()) {
        // What a background task wrote is still the work of the turn that started it.
        turn.is_open = true;
        return session.save(&turn).map_or_else(Response::notice, |()| Response::default());
    }
    let Some(mut turn) = session.new_turn() else {
        // The person has left the project, as for a branch from before it was set up.
        let forgotten = session.shelf.forget(&session.payload.session_id);
        return forgotten.map_or_else(Response::notice, |()| Response::default());
    };
    if let Err(error) = keep(session, &mut turn).await {
        return Response::notice(format!("no snapshot was taken at this prompt: {error}"));
    }
    // A turn that was interrupted never came to the gate, which would have told of this.
    match last {
        Some(last) if last.is_open && last.root == turn.root && last.settings != turn.settings => {
            Response::notice(format!("{FILE} has changed since the last prompt, and now applies"))
        }
        _ => Response::default(),
    }
}

async fn keep(session: &Session<'_>, turn: &mut Turn) -> Result<()> {
    let config = session.begin(turn)?;
    turn.shot = Some(match Mirror::unchanged(&turn.mirror(), &turn.root) {
        Some(shot) => shot,
        None => {
            let copy = Globs::parse(&config.copy).unwrap_or_default();
            session.mirror(turn).await?.take(&copy).await?
        }
    });
    session.save(turn)?;
    session.shelf.file(turn).map_err(Error::writing(&session.machine.state))
}

impl Session<'_> {
    /// Stores a turn before anything slow, so that the last one is never taken for it. Returns its
    /// settings, or the defaults if they have a mistake.
    pub(super) fn begin(&self, turn: &mut Turn) -> Result<ConfigSpec> {
        let state = &self.machine.state;
        if tackroom_host::resolved(state).starts_with(&turn.root) {
            return Err(Error::Unusable(format!(
                "the state folder {} is inside this repository; set TACKROOM_HOME to one outside it",
                state.display()
            )));
        }
        Home::open(state)?;
        let config = turn.settings.as_deref().ok().and_then(|text| ConfigSpec::parse(text).ok());
        let config = config.unwrap_or_default();
        self.shelf.begin(turn, config.hooks.keep_days()).map_err(Error::writing(state))?;
        Ok(config)
    }

    pub(super) fn save(&self, turn: &Turn) -> Result<()> {
        self.shelf.save(turn).map_err(Error::writing(&self.machine.state))
    }

    pub(super) async fn mirror(&self, turn: &Turn) -> Result<Mirror> {
        let checkout = Repository::discover(&self.machine.host, &turn.root).await?;
        Ok(Mirror::open(&checkout, &turn.mirror()).await?)
    }
}
