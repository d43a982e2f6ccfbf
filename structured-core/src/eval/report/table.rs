//! A table of strings, rendered with aligned columns or as HTML.

use std::fmt;

use super::escape::{escape_html, escape_line};

const MAX_CELL_CHARS: usize = 60;

pub(super) struct Table {
    /// The header, followed by the data rows. All have the same length.
    rows: Vec<Vec<String>>,
}

impl Table {
    pub(super) fn new<const N: usize>(
        header: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> Self {
        let rows = std::iter::once(header.map(String::from)).chain(rows);
        Self { rows: rows.map(Vec::from).collect() }
    }

    pub(super) fn has_data(&self) -> bool {
        self.rows.len() > 1
    }

    pub(super) fn to_html(&self) -> String {
        let mut html = String::from("<table>\n");
        for (index, row) in self.rows.iter().enumerate() {
            let tag = if index == 0 { "th" } else { "td" };
            html += "<tr>";
            html.extend(row.iter().map(|cell| format!("<{tag}>{}</{tag}>", escape_html(cell))));
            html += "</tr>\n";
        }
        html + "</table>\n"
    }
}

/// Writes a line break before each row. The first column is left-aligned, and the others right-aligned.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let escape_row = |row: &Vec<String>| -> Vec<String> {
            row.iter().map(|cell| escape_line(cell, MAX_CELL_CHARS)).collect()
        };
        let rows: Vec<_> = self.rows.iter().map(escape_row).collect();
        let measure_column =
            |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths: Vec<_> = (0..rows[0].len()).map(measure_column).collect();
        for row in &rows {
            let mut line = format!("{:1$}", row[0], widths[0]);
            for (cell, width) in row.iter().zip(&widths).skip(1) {
                line += &format!("   {cell:>width$}");
            }
            write!(f, "\n{}", line.trim_end())?;
        }
        Ok(())
    }
}
