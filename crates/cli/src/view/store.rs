//! What `store copy` did.

use tackroom_project::Copied;

use super::Paint;
use super::table::table;

pub(crate) fn copied(Copied { tables, differing }: &Copied) -> String {
    let head = ["TABLE", "COPIED", "THERE ALREADY", "LEFT OUT"].map(|title| title.faint());
    let rows = tables.iter().map(|tally| {
        let [copied, there, left] =
            [tally.copied, tally.there_already, tally.left_out].map(|count| count.to_string());
        [tally.table.to_owned(), copied, there, left]
    });
    let mut text = table(std::iter::once(head).chain(rows));
    if !differing.is_empty() {
        text += "\n\nPostgres had these already, without some of what the file has. They stay as they were:\n";
        text.extend(differing.iter().map(|name| format!("  {}\n", name.plain())));
    }
    text
}
