//! Columns.

use anstream::adapter::strip_str;

/// Lines the cells up, whatever their colours. The last column may be as long as it likes.
pub(super) fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    let width = |cell: &str| strip_str(cell).map(|part| part.chars().count()).sum::<usize>();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| width(&row[column])).max().unwrap_or(0));
    let under_last = format!("\n{:1$}", "", widths[..N - 1].iter().map(|width| width + 2).sum());
    let line = |row: &[String; N]| {
        let cells = row
            .iter()
            .zip(widths)
            .map(|(cell, wide)| format!("{cell}{:1$}", "", wide + 2 - width(cell)));
        cells.collect::<String>().trim_end().replace('\n', &under_last)
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
