//! `chat`: a conversation in the terminal, and what an operator can do with stored ones.

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;
use tackroom_chat::{Answer, ChatError, Engine, Message, Observer, OperatorReply, Paging};
use tackroom_core::{Decision, Event, EventKind};
use tackroom_project::{Error, Machine, chat};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::args::chat::{ChatArgs, ChatCommand, TalkArgs};
use crate::exit::Exit;
use crate::terminal::Terminal;
use crate::view::{self, Paint};

pub(super) async fn dispatch(
    machine: Machine,
    args: ChatArgs,
    terminal: Terminal,
) -> anyhow::Result<Exit> {
    let was_unread = Arc::new(AtomicBool::new(false));
    let engine = match &args.command {
        None => {
            chat::open_watched(&machine, Some(watcher(args.talk.trace, terminal, &was_unread)))
                .await?
        }
        Some(ChatCommand::Reply { .. } | ChatCommand::Delete { .. }) => {
            chat::open(&machine).await?
        }
        Some(_) => chat::open_records(&machine).await?,
    };
    let done = match args.command {
        None => talk(&engine, &machine, args.talk, terminal).await,
        Some(command) => manage(&engine, command, terminal).await,
    };
    engine.close().await;
    done.map_err(|error| {
        error
            .downcast::<ChatError>()
            .map_or_else(|other| other, |refusal| Error::from(refusal).into())
    })?;
    Ok(if was_unread.load(Ordering::Relaxed) { Exit::Undecided } else { Exit::Done })
}

/// Tells the developer what the user is not told, such as why the model is down.
fn watcher(in_full: bool, terminal: Terminal, was_unread: &Arc<AtomicBool>) -> Observer {
    let was_unread = was_unread.clone();
    Observer(Arc::new(move |_: &str, events: &[Event]| {
        for event in events {
            let is_outage =
                matches!(event.kind, EventKind::Decided(Decision::Unread { outage: true, .. }));
            was_unread.fetch_or(is_outage, Ordering::Relaxed);
            view::chat::backstage(event, in_full).iter().for_each(|line| terminal.say(line));
        }
    }))
}

async fn talk(
    engine: &Engine,
    machine: &Machine,
    args: TalkArgs,
    terminal: Terminal,
) -> anyhow::Result<()> {
    let conversation = args.conversation.unwrap_or_else(|| (machine.new_id)().to_string());
    let use_cases = engine.use_cases();
    let is_live = args.message.is_empty() && std::io::stdin().is_terminal();
    terminal.say(&view::chat::opening(&conversation, is_live.then_some(&use_cases)));
    let earlier = engine.standing(&conversation).await.ok();
    let earlier = earlier.map(|state| Answer {
        reply: String::new(),
        files: Vec::new(),
        state,
        form: Vec::new(),
    });

    let mut stdin = args.message.is_empty().then(|| BufReader::new(tokio::io::stdin()).lines());
    let (mut given, mut answers) = (args.message.into_iter(), Vec::<Answer>::new());
    loop {
        let line = match &mut stdin {
            Some(stdin) => {
                if is_live {
                    anstream::eprint!("{} ", ">".strong());
                }
                stdin.next_line().await?
            }
            None => given.next(),
        };
        let line = match line.as_deref().map(|line| line.trim_start_matches('\u{feff}').trim()) {
            None | Some("/quit") => break,
            Some("") => continue,
            Some(line) => line,
        };
        let (id, last) = ((machine.new_id)().to_string(), answers.last().or(earlier.as_ref()));
        let sent = match Message::typed(id, line, last, &use_cases) {
            Ok(message) => {
                engine
                    .send(
                        &conversation,
                        Message { user: message.user.or(args.user.clone()), ..message },
                    )
                    .await
            }
            Err(error) => Err(error),
        };
        match sent {
            Ok(answer) => {
                if !terminal.json {
                    terminal.result(&answer, view::chat::answer)?;
                }
                answers.push(answer);
            }
            Err(ChatError::Invalid(why)) if is_live => terminal.say(&why.notable()),
            Err(error) => return Err(error.into()),
        }
    }
    if terminal.json {
        terminal.value(&json!({ "conversation": conversation, "answers": answers }))?;
    }
    Ok(())
}

async fn manage(engine: &Engine, command: ChatCommand, terminal: Terminal) -> anyhow::Result<()> {
    let done = |what: &str, id: &str| {
        terminal.result(&json!({ what: id }), |_| format!("{what} {}", id.plain()))
    };
    match command {
        ChatCommand::List { limit } => {
            let paging = Paging { limit: Some(limit), after: None };
            terminal
                .result(&engine.conversations(&paging).await?.items, |all| view::chat::list(all))
        }
        ChatCommand::Show { conversation, trace: false } => terminal
            .result(&engine.history(&conversation, &Paging::default()).await?, view::chat::history),
        ChatCommand::Show { conversation, trace: true } => {
            terminal.result(&engine.trace(&conversation).await?, |trace| view::chat::trace(trace))
        }
        ChatCommand::Handovers { queue } => terminal
            .result(&engine.handovers(queue.as_deref(), &Paging::default()).await?.items, |all| {
                view::chat::handovers(all)
            }),
        ChatCommand::Delete { conversation } => {
            engine.delete(&conversation).await?;
            done("deleted", &conversation)
        }
        ChatCommand::Reply { handover, text } => {
            engine.reply(&handover, OperatorReply { id: None, text }).await?;
            done("answered", &handover)
        }
        ChatCommand::Release { handover } => {
            engine.release(&handover).await?;
            done("released", &handover)
        }
    }
}
