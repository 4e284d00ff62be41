//! A bar chart, as SVG.

use crate::report::round;

const ROW: usize = 30;
const LABELS: f64 = 270.0;
const BARS: f64 = 380.0;

/// One bar for each name. Pawl's are coloured.
pub fn bars(title: &str, bars: &[(&str, f64)]) -> String {
    let longest = bars.iter().map(|(_, value)| *value).fold(1.0, f64::max);
    let bar = |(index, (name, value)): (usize, &(&str, f64))| {
        let (y, width) = (ROW * index + 50, BARS * value / longest);
        let colour = if name.starts_with("Pawl") { "#2563eb" } else { "#9ca3af" };
        format!(
            "<text x='{}' y='{line}' text-anchor='end'>{name}</text>\n\
             <rect x='{LABELS}' y='{y}' width='{width:.0}' height='20' fill='{colour}'/>\n\
             <text x='{:.0}' y='{line}'>{}</text>\n",
            LABELS - 10.0,
            LABELS + width + 8.0,
            round(*value),
            line = y + 15,
        )
    };
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='760' height='{}' \
         font-family='sans-serif' font-size='14'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <text x='16' y='28' font-weight='bold'>{title}</text>\n{}</svg>\n",
        ROW * bars.len() + 60,
        String::from_iter(bars.iter().enumerate().map(bar)),
    )
}
