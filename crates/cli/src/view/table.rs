//! Columns.

use anstream::adapter::strip_str;

/// Lines the cells up, whatever their colours. The last column may be as long as it likes.
pub(super) fn table(rows: impl IntoIterator<Item = impl Into<Vec<String>>>) -> String {
    let rows: Vec<Vec<String>> = rows.into_iter().map(Into::into).collect();
    let Some(last) = rows.first().and_then(|row| row.len().checked_sub(1)) else {
        return String::new();
    };
    let width = |cell: &str| strip_str(cell).map(|part| part.chars().count()).sum::<usize>();
    let widest = |column: usize| rows.iter().map(|row| width(&row[column])).max().unwrap_or(0);
    let widths: Vec<_> = (0..=last).map(widest).collect();
    let under_last = format!("\n{:1$}", "", widths[..last].iter().map(|width| width + 2).sum());
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, wide)| format!("{cell}{:1$}", "", wide + 2 - width(cell)));
        cells.collect::<String>().trim_end().replace('\n', &under_last)
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
