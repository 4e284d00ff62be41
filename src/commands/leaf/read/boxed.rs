//! The table that the `mysql` client draws, perhaps pasted with its prompt.
//!
//! Wide characters shift the bars, so cells are found by the bars and not by their places.

use anyhow::{Result, bail};

use super::{Columns, Row, Table};

/// Reads the box, if there is one.
pub fn table(text: &str) -> Option<Result<Table>> {
    let lines: Vec<_> = (1..).zip(text.lines().map(str::trim)).collect();
    let (at, columns) = lines.windows(2).enumerate().find_map(|(at, pair)| {
        let [(_, header), (_, below)] = pair else { return None };
        is_border(below).then(|| Some((at, Columns::named(&cells(header)?)?)))?
    })?;
    Some(body(&columns, &lines[at + 2..]).map(|rows| Table::of(&columns, rows)))
}

fn body(columns: &Columns, lines: &[(usize, &str)]) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    // A description's line breaks are printed as they are, so a row may span lines.
    let mut begun: Option<(usize, String)> = None;
    for &(number, line) in lines.iter().filter(|(_, line)| !line.is_empty()) {
        let (number, text) = match begun.take() {
            Some((first, _))
                if line.starts_with('|') && line.matches('|').count() > columns.count =>
            {
                bail!("line {first}: this row has too few columns")
            }
            Some((first, text)) => (first, format!("{text}\n{line}")),
            None if is_border(line) => return Ok(rows),
            None => (number, line.into()),
        };
        match cells(&text).filter(|cells| cells.len() >= columns.count) {
            Some(cells) => rows.push(columns.row(number, &columns.rejoined(&cells))?),
            None => begun = Some((number, text)),
        }
    }
    match begun {
        Some((first, _)) => bail!("line {first}: this row has too few columns"),
        None => bail!("the table has no bottom border, so rows may be missing"),
    }
}

fn is_border(line: &str) -> bool {
    line.starts_with("+-") && line.ends_with("-+") && line.bytes().all(|b| b"+-".contains(&b))
}

fn cells(line: &str) -> Option<Vec<&str>> {
    Some(line.strip_prefix("| ")?.strip_suffix(" |")?.split(" | ").collect())
}
