//! The table that `psql` prints, perhaps pasted with its prompt.

use anyhow::{Result, bail, ensure};

use super::{Columns, Row, Table};

/// Reads the table, if there is one.
pub fn table(text: &str) -> Option<Result<Table>> {
    let lines: Vec<_> =
        (1..).zip(text.lines().map(str::trim)).filter(|it| !it.1.is_empty()).collect();
    let (at, columns) = lines.windows(2).enumerate().find_map(|(at, pair)| {
        let [(_, header), (_, below)] = pair else { return None };
        let is_rule = below.contains("-+-") && below.bytes().all(|b| b"+-".contains(&b));
        is_rule.then(|| Some((at, Columns::named(&Vec::from_iter(header.split('|')))?)))?
    })?;
    Some(body(&columns, &lines[at + 2..]).map(|rows| Table::of(&columns, rows)))
}

fn body(columns: &Columns, lines: &[(usize, &str)]) -> Result<Vec<Row>> {
    let mut rows: Vec<Row> = Vec::new();
    for &(number, line) in lines {
        if let Some(count) = footer(line) {
            ensure!(
                count == rows.len(),
                "line {number}: {} rows are above this, not {count}",
                rows.len()
            );
            return Ok(rows);
        }
        let row = columns.row(number, &columns.rejoined(&Vec::from_iter(line.split('|'))))?;
        // A line of a description that goes on ends in a plus.
        let last = rows.last_mut().and_then(|it| it.description.as_mut());
        match last.filter(|it| it.ends_with('+') && row.tag.is_empty() && row.max_id.is_empty()) {
            Some(text) => {
                let begun = text[..text.len() - 1].trim_end();
                *text = format!("{begun}\n{}", row.description.unwrap_or_default());
            }
            None => rows.push(row),
        }
    }
    bail!("the table does not end in a line like `(2 rows)`, so rows may be missing")
}

/// The number in `(2 rows)`, in any language.
fn footer(line: &str) -> Option<usize> {
    line.strip_prefix('(')?
        .strip_suffix(')')
        .filter(|it| !it.contains('|'))?
        .split(' ')
        .next()?
        .parse()
        .ok()
}
