//! At Stop: finds what the turn changed, and has it judged by the settings of its prompt.

use tackroom_core::{Globs, TreeId};
use tackroom_hook::{Response, Round, Turn};
use tackroom_host::git::{Graft, Mirror};

use super::Session;
use super::examination::Examination;
use crate::config::ConfigSpec;
use crate::{Error, Project, Result};

pub(super) async fn gate(session: &Session<'_>) -> Response {
    match remembering(session).await {
        Ok(response) => response,
        // With no count of our own, the CLI's flag is all that can end a loop.
        Err(error) if session.payload.stop_hook_active => {
            Response::notice(format!("this turn could not be judged: {error}"))
        }
        Err(error) => Response::refusal(format!(
            "This project's checks could not be run: {error}\nTell the person so before you stop."
        )),
    }
}

async fn remembering(session: &Session<'_>) -> Result<Response> {
    let mut turn = match session.turn().map_err(Error::Unusable)? {
        Some(turn) => turn,
        None => {
            let Some(mut turn) = session.new_turn() else { return Ok(Response::default()) };
            session.begin(&mut turn)?;
            turn
        }
    };
    let mut round = judge(session, &mut turn).await.unwrap_or_else(Round::undecided);
    turn.sabotage().into_iter().for_each(|finding| round.add(finding, false));
    let response = round.rule(&mut turn);
    session.save(&turn)?;
    Ok(response)
}

/// A turn that changed nothing has a round of no checks.
async fn judge(session: &Session<'_>, turn: &mut Turn) -> Result<Round> {
    let is_same = |before| Mirror::unchanged(&turn.mirror(), &turn.root).as_ref() == Some(before);
    if turn.shot.as_ref().is_some_and(is_same) {
        return Ok(Round::default());
    }
    let config = turn.settings.clone().map_err(Error::Unusable);
    let config = config.and_then(|text| Ok(ConfigSpec::parse(&text)?));
    let copy = config.as_ref().ok().and_then(|config| Globs::parse(&config.copy).ok());
    let (copy, mirror) = (copy.unwrap_or_default(), session.mirror(turn).await?);
    let repository = mirror.repository();

    // With no snapshot of the prompt, the last commit is the best sign that nothing was done.
    let (start, before) = match turn.shot.clone() {
        Some(shot) => (shot.clone(), Some(shot.tree)),
        None => {
            let now = mirror.take(&copy).await?;
            let committed = match &now.head {
                Some(head) => Some(repository.tree(head).await?),
                None => None,
            };
            (now, committed)
        }
    };
    let found = mirror.retake(&start, &copy).await?;
    let after = without_leftovers(&mirror, turn, &found).await?;
    let mut round = Round::default();
    round.tree = Some(after.clone());
    if round.tree == before || round.tree == turn.settled {
        return Ok(round);
    }

    let environment = session.machine.host.environment();
    let project = Project::new(config?, &turn.root, environment, None)?;
    round.max_blocks = project.hooks.max_blocks;
    Examination::new(session, turn, &project, repository, &after).await?.conduct(&mut round).await;

    // What the commands left behind is not the agent's change, if it is sent back.
    if !round.all_passed() {
        let written = repository.changes(&found, &mirror.retake(&start, &copy).await?).await?;
        for change in written {
            let name = change.path.display().to_string();
            let is_new = change.before.is_none() || turn.leftovers.contains_key(&name);
            let is_free = !project.hooks.guard.protected().matches(&change.path);
            turn.leftovers
                .extend(change.after.filter(|_| is_new && is_free).map(|it| (name, it.id)));
        }
    }
    Ok(round)
}

async fn without_leftovers(mirror: &Mirror, turn: &mut Turn, tree: &TreeId) -> Result<TreeId> {
    if turn.leftovers.is_empty() {
        return Ok(tree.clone());
    }
    let mut entries = mirror.repository().entries(tree).await?;
    entries.retain(|it| turn.leftovers.get(&*it.path.to_string_lossy()) == Some(&it.id));
    // One that was written to since is the agent's from now on.
    turn.leftovers =
        entries.iter().map(|it| (it.path.display().to_string(), it.id.clone())).collect();
    let removals = entries.into_iter().map(|entry| (entry.path, Graft::Remove)).collect();
    Ok(mirror.repository().graft(tree, removals, &turn.mirror()).await?)
}
