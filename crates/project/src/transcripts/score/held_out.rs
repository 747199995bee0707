//! Keeps the conversations that a trigger was written from out of its score.

use std::collections::HashSet;
use std::path::PathBuf;

use tackroom_core::Diagnostic;
use tackroom_transcript::{Conversation, Corpus, Detail, Filter};

use crate::transcripts::selection::absolute;
use crate::{Machine, Result};

type Conversations<'a> = Vec<&'a Conversation>;

/// The conversations with human turns: those to score, and those to set aside.
///
/// A conversation that shares a turn with one of the `origins` is one of them under another id.
pub(super) fn split<'a>(
    machine: &Machine,
    corpus: &'a Corpus,
    origins: &[PathBuf],
) -> Result<(Conversations<'a>, Conversations<'a>)> {
    let (mut ids, mut turns) = (HashSet::new(), HashSet::new());
    for origin in origins {
        let (path, prefix) = (absolute(machine, origin), origin.to_string_lossy());
        let named: Vec<Conversation> = if path.exists() {
            Corpus::survey(&[path], &Filter::default(), Detail::Counts)?.conversations
        } else {
            corpus.conversations.iter().filter(|it| it.id.starts_with(&*prefix)).cloned().collect()
        };
        if named.is_empty() {
            let error =
                format!("`{prefix}` is neither a transcript nor the id of a selected conversation");
            return Err(Diagnostic::new(error).help("correct --derived-from").into());
        }
        for conversation in named {
            turns.extend(conversation.turns.into_iter().map(|turn| turn.key));
            ids.insert(conversation.id);
        }
    }
    let related = |it: &&Conversation| {
        ids.contains(&it.id) || it.turns.iter().any(|it| turns.contains(&it.key))
    };
    let direct: Vec<_> = corpus.conversations.iter().filter(related).collect();
    // A resumed conversation owns none of the turns that it copied.
    let copies = direct.iter().flat_map(|it| &it.turns).flat_map(|turn| &turn.copies);
    let resumed: HashSet<_> = copies.map(|(file, _)| file).collect();
    let spoken = corpus.conversations.iter().filter(|it| it.tally.human_turns > 0);
    Ok(spoken.partition(|it| !related(it) && !it.files().any(|file| resumed.contains(file))))
}
