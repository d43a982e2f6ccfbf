//! Renders the speed-ups as an SVG bar chart.

use crate::ChartBar;
use crate::timing::format_ratio;

/// Renders each of `bars` from its minimum to its maximum speed-up, on a logarithmic scale.
pub fn render_svg(bars: &[ChartBar]) -> String {
    let to_x = |ratio: f64| 370.0 + ratio.log10() * 115.0;
    let height = 70 + 30 * bars.len();
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 820 {height}' font-family='sans-serif' font-size='13' fill='#222'>\n\
         <rect width='820' height='{height}' fill='#fff'/>\n\
         <text x='12' y='22' font-weight='bold'>Times faster than the peer, from the worst case (dark) to the best (light)</text>\n"
    );
    for tick in [1.0, 10.0, 100.0, 1000.0] {
        svg += &format!(
            "<path d='M{0} 34V{1}' stroke='#ccc'/><text x='{0}' y='{2}' text-anchor='middle'>{tick}x</text>\n",
            to_x(tick),
            height - 28,
            height - 12
        );
    }
    for (index, (label, ratios)) in bars.iter().enumerate() {
        let y = 42 + 30 * index;
        let [min_ratio, max_ratio] =
            [f64::min, f64::max].map(|select| ratios.iter().copied().reduce(select).unwrap_or(1.0));
        for (ratio, colour) in [(max_ratio, "#9ecae1"), (min_ratio, "#2171b5")] {
            svg += &format!(
                "<rect x='{}' y='{y}' width='{:.1}' height='18' fill='{colour}'/>",
                to_x(1.0),
                (to_x(ratio) - to_x(1.0)).max(0.0)
            );
        }
        let range = if ratios.len() == 1 {
            format_ratio(max_ratio)
        } else {
            format!("{} to {}", format_ratio(min_ratio), format_ratio(max_ratio))
        };
        svg += &format!(
            "<text x='12' y='{0}'>{label}</text><text x='{1:.1}' y='{0}'>{range}</text>\n",
            y + 14,
            to_x(max_ratio) + 6.0
        );
    }
    svg + "</svg>\n"
}
