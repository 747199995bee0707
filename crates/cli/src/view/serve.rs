//! The log of `serve`.

use jiff::Timestamp;
use tackroom_core::text;
use tackroom_web::Note;

use super::Paint;

pub(crate) fn entry(at: Timestamp, note: Note<'_>) -> String {
    format!("{} {}", format!("{at:.3}").faint(), line(note))
}

fn line(note: Note<'_>) -> String {
    match note {
        Note::Answered { method, path, status, took } => {
            format!("{method} {path} {status} {} ms", took.as_millis()).plain()
        }
        Note::Failed { method, path, cause } => {
            format!("{}: {}", "error".bad(), format!("{method} {path}: {cause}").plain())
        }
        Note::Trouble { conversation, what } => {
            format!("{}: {}", "warning".notable(), format!("in {conversation}: {what}").plain())
        }
        Note::SeemsMoved => format!(
            "{}: the store has conversations of other projects only. If this one has moved, set \
             `chat.name` to its old folder's path",
            "warning".notable()
        ),
        Note::Database(news) => news.plain(),
        Note::Recovered(count) => {
            format!("caught up on {}", text::count(count, "unfinished task"))
        }
        Note::RecoveryFailed(cause) => {
            format!("{}: cannot take up unfinished work: {}", "error".bad(), cause.plain())
        }
    }
}
