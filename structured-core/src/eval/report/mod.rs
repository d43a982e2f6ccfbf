//! Reports of runs and comparisons, as plain-text tables and as HTML.

mod escape;
mod html;
mod summary;
mod table;
mod text;

pub(super) use escape::escape_line;
pub(super) use html::{render_comparison_page, render_run_page};
pub(super) use summary::{ComparisonReport, format_points};
pub(super) use text::{write_comparison_tables, write_run_tables};
