//! Compares run time with other crates:
//! `run_time [--chart FILE] [requests|responses|streams|calls|operations|features]...`.

mod calls;
mod chart;
mod features;
mod operations;
mod requests;
mod responses;
mod streams;
mod timing;

/// The label of a bar in the chart, and the speed-up in each of its cases.
type ChartBar = (&'static str, Vec<f64>);

fn main() -> std::io::Result<()> {
    let mut names: Vec<_> = std::env::args().skip(1).collect();
    let chart_path = names
        .iter()
        .position(|name| name == "--chart")
        .and_then(|index| names.drain(index..index + 2).next_back());
    let sections = [
        ("requests", requests::run_benchmarks as fn() -> Vec<ChartBar>),
        ("responses", responses::run_benchmarks),
        ("streams", streams::run_benchmarks),
        ("calls", calls::run_benchmarks),
        ("operations", operations::run_benchmarks),
        ("features", features::run_benchmarks),
    ];
    let selected_sections = sections
        .into_iter()
        .filter(|(name, _)| names.is_empty() || names.iter().any(|selected| selected == name));
    let bars: Vec<_> = selected_sections.flat_map(|(_, run_benchmarks)| run_benchmarks()).collect();
    chart_path.map_or(Ok(()), |path| std::fs::write(path, chart::render_svg(&bars)))
}
