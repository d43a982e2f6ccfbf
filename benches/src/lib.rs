//! Shared code of the benchmarks: output types, sample values, responses and table formatting.

pub mod samples;
pub mod wire;

/// The sizes of the benchmarked outputs, in bytes.
pub const OUTPUT_SIZES: [usize; 4] = [400, 4_000, 60_000, 600_000];

pub fn format_kilobytes(bytes: usize) -> String {
    format!("{} KB", bytes as f64 / 1000.0)
}

/// Prints the title and the header of a Markdown table.
pub fn print_table_header(title: &str, columns: &[&str]) {
    println!("\n### {title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

pub fn print_row(cells: impl IntoIterator<Item = String>) {
    println!("| {} |", cells.into_iter().collect::<Vec<_>>().join(" | "));
}
