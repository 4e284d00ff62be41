//! Figures with their spread, printed as Markdown tables.

use std::fmt;

use crate::drive::Run;

/// One figure from each round.
#[derive(Clone)]
pub struct Figures(pub Vec<f64>);

impl Figures {
    pub fn of(runs: &[Run], figure: impl Fn(&Run) -> f64) -> Self {
        Self(runs.iter().map(figure).collect())
    }

    pub fn rate(runs: &[Run]) -> Self {
        Self::of(runs, |run| run.per_second)
    }

    pub fn per_cpu(runs: &[Run]) -> Self {
        Self::of(runs, |run| run.per_cpu_second)
    }

    /// The ratio in each round.
    pub fn over(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(ours, theirs)| ours / theirs).collect())
    }

    pub fn median(&self) -> f64 {
        self.sorted()[self.0.len() / 2]
    }

    fn sorted(&self) -> Vec<f64> {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted
    }
}

/// The median, then the lowest and the highest.
impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.sorted()[..] {
            [low, .., high] => {
                write!(f, "{} ({}–{})", round(self.median()), round(low), round(high))
            }
            _ => f.write_str(&round(self.median())),
        }
    }
}

/// Three significant digits, with thousands set apart.
pub fn round(value: f64) -> String {
    match value {
        ..9.995 => format!("{value:.2}"),
        ..99.95 => format!("{value:.1}"),
        _ => {
            let unit = 10f64.powi(value.log10() as i32 - 2).max(1.0);
            let digits = format!("{:.0}", (value / unit).round() * unit);
            let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
            groups.collect::<Vec<_>>().join(",")
        }
    }
}

/// Begins a table.
pub fn table(columns: &[&str]) {
    println!("\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

/// Begins a table of [`goal`]s.
pub fn goals() {
    table(&["Work", "Measured", "Target", ""]);
}

pub enum Goal {
    AtLeast(f64),
    AtMost(f64),
}

/// A figure, held against its target by its median.
pub fn goal(work: &str, figures: &Figures, goal: Goal) {
    let (met, target) = match goal {
        Goal::AtLeast(least) => (figures.median() >= least, format!("≥ {least}")),
        Goal::AtMost(most) => (figures.median() <= most, format!("≤ {most}")),
    };
    println!("| {work} | {figures} | {target} | {} |", if met { "met" } else { "**missed**" });
}
