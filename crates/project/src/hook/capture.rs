//! At a prompt: keeps the settings and the files as they stand.

use tackroom_core::{Globs, text};
use tackroom_hook::{Response, Rules, Seal, Turn};
use tackroom_host::git::{Mirror, Repository};

use super::Session;
use crate::config::{ConfigSpec, FILE, FOLDER};
use crate::{Error, Home, Result};

/// Of the list of files in a notice.
const MAX_LIST_BYTES: usize = 1000;

/// A prompt is never refused. If it cannot be captured, the person is told.
pub(super) async fn capture(session: &Session<'_>) -> Response {
    let last = session.turn().ok().flatten();
    if let Some(mut turn) = last.clone().filter(|_| session.payload.is_notification()) {
        // What a background task wrote is still the work of the turn that started it.
        turn.is_open = true;
        return session.save(&turn).map_or_else(Response::notice, |()| Response::default());
    }
    // A turn that was interrupted never came to the gate, which would have told of what it did.
    let interrupted = last.as_ref().filter(|last| last.is_open);
    let Some(mut turn) = session.new_turn() else {
        // The person has left the project, as for a branch from before it was set up.
        return match session.shelf.forget(&session.payload.session_id) {
            Err(error) => Response::notice(error),
            Ok(()) if interrupted.is_some_and(|last| !last.root.join(FOLDER).is_dir()) => {
                Response::notice(format!(
                    "{FOLDER} has gone since the last prompt, so the hooks are off"
                ))
            }
            Ok(()) => Response::default(),
        };
    };
    let last = last.as_ref().filter(|last| last.root == turn.root);
    let sealed = last.and_then(|last| Seal::read(last).ok());
    let seal = match keep(session, &mut turn, sealed.as_ref()).await {
        Ok(seal) => seal,
        Err(error) => {
            return Response::notice(format!("no snapshot was taken at this prompt: {error}"));
        }
    };
    let Some(last) = last.filter(|last| last.is_open) else { return Response::default() };
    if last.settings != turn.settings {
        return Response::notice(format!(
            "{FILE} has changed since the last prompt, and now applies"
        ));
    }
    let changes = sealed.iter().flat_map(|sealed| sealed.changes(&seal));
    match Vec::from_iter(changes.map(|(name, _)| name)).join(", ") {
        names if names.is_empty() => Response::default(),
        names => Response::notice(format!(
            "protected files have changed since the last prompt: {}",
            text::printable(&text::clip(&names, MAX_LIST_BYTES))
        )),
    }
}

/// A turn's settings, or the defaults if they have a mistake.
pub(super) fn settings(turn: &Turn) -> ConfigSpec {
    parsed(turn).unwrap_or_default()
}

fn parsed(turn: &Turn) -> Option<ConfigSpec> {
    ConfigSpec::parse(turn.settings.as_deref().ok()?).ok()
}

async fn keep(session: &Session<'_>, turn: &mut Turn, last: Option<&Seal>) -> Result<Seal> {
    let config = session.begin(turn)?;
    turn.shot = Some(match Mirror::unchanged(&turn.mirror(), &turn.root) {
        Some(shot) => shot,
        None => {
            let copy = Globs::parse(&config.copy).unwrap_or_default();
            session.mirror(turn).await?.take(&copy).await?
        }
    });
    let state = &session.machine.state;
    let guard = config.hooks.whole_guard(&config.protect)?;
    let seal = Seal::take(turn, &guard, last.unwrap_or(&Seal::default()));
    seal.write(turn).map_err(Error::writing(state))?;
    session.save(turn)?;
    session.shelf.file(turn).map_err(Error::writing(state))?;
    Ok(seal)
}

impl Session<'_> {
    /// Stores a turn before anything slow, so that the last one is never taken for it. Returns its
    /// settings.
    pub(super) fn begin(&self, turn: &mut Turn) -> Result<ConfigSpec> {
        let state = &self.machine.state;
        if tackroom_host::resolved(state).starts_with(&turn.root) {
            return Err(Error::Unusable(format!(
                "the state folder {} is inside this repository; set TACKROOM_HOME to one outside it",
                state.display()
            )));
        }
        Home::open(state)?;
        let config = parsed(turn);
        turn.rules = config.as_ref().map(|it| it.hooks.rules(&it.protect)).filter(Rules::are_sound);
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
