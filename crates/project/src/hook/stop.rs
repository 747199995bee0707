//! At Stop: finds what the turn changed, and has it judged by the settings of its prompt.

use jiff::SignedDuration;
use tackroom_core::{Finding, Globs, TreeId, Verdict};
use tackroom_hook::{Response, Round, Seal, Turn, other_worktree};
use tackroom_host::git::{Graft, Mirror, Repository};
use tackroom_host::resolved;

use super::Session;
use super::capture::settings;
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
    let mut round = judge_sealed(session, &mut turn).await.unwrap_or_else(Round::undecided);
    turn.sabotage().into_iter().for_each(|finding| round.add(finding, false));

    let entered = other_worktree(&resolved(&session.cwd()), &turn.root);
    if let Some(root) = session.root().filter(|root| entered.is_none() && *root != turn.root) {
        let log = format!("The agent went on to {}, where the turn did not begin.", root.display());
        round.add(Finding::new("hooks.stop", Verdict::Error, log), true);
    }
    let mut others = Vec::new();
    for mut other in turn.take_elsewhere(entered) {
        let found = judge_worktree(session, &mut other).await.unwrap_or_else(Round::undecided);
        let tree = found.tree.clone();
        round.absorb(found, &other.root);
        others.push((other, tree));
    }

    let response = round.rule(&mut turn);
    for (mut other, tree) in others {
        other.settled = if turn.is_open { other.settled } else { tree };
        turn.elsewhere.push(other);
    }
    session.save(&turn)?;
    Ok(response)
}

/// The checkout of the prompt, with the protected files that its snapshot does not show.
async fn judge_sealed(session: &Session<'_>, turn: &mut Turn) -> Result<Round> {
    if turn.shot.is_none() || !turn.root.is_dir() {
        return judge(session, turn).await;
    }
    let config = settings(turn);
    let guard = config.hooks.whole_guard(&config.protect)?;
    let unreadable =
        |why| Error::Unusable(format!("cannot read what was kept of the prompt: {why}"));
    let mut sealed = Seal::read(turn).map_err(unreadable)?;
    let found = Seal::take(turn, &guard, &sealed);

    let mut round = judge(session, turn).await.unwrap_or_else(Round::undecided);
    if let Some(breach) = sealed.breach(&found, &round.changed) {
        round.max_blocks = config.hooks.max_blocks();
        round.add(breach, false);
    }
    if !round.changed.is_empty() {
        // What the checks' own commands wrote is not the agent's change.
        sealed.excuse(&found, &Seal::take(turn, &guard, &found));
        sealed.write(turn).map_err(Error::writing(&session.machine.state))?;
    }
    Ok(round)
}

/// No snapshot of another worktree was taken at the prompt. The commit that it was on then stands
/// in for one or, if it is newer than the prompt, the commit that it was made on.
async fn judge_worktree(session: &Session<'_>, turn: &mut Turn) -> Result<Round> {
    if turn.shot.is_none() {
        let checkout = Repository::discover(&session.machine.host, &turn.root).await?;
        // The reflog counts whole seconds, and the prompt's own may hold a commit of the agent's.
        let then = (turn.at - SignedDuration::from_secs(1)).strftime("HEAD@{%F %T +0000}");
        let head = checkout.resolve(&then.to_string()).await?;
        let copy = Globs::parse(&settings(turn).copy).unwrap_or_default();
        let mut shot = session.mirror(turn).await?.take(&copy).await?;
        (shot.tree, shot.head) = (checkout.tree(&head).await?, Some(head));
        turn.shot = Some(shot);
    }
    judge(session, turn).await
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
