//! Reading `leaf_alloc` in the forms that people export it in. The content decides which it is.

use anyhow::{Context, Result, ensure};
use encoding_rs::Encoding;

mod boxed;
mod delimited;
mod sql;

/// A row of `leaf_alloc`, still as text.
pub struct Row {
    /// Where it starts in the file, from 1.
    pub line: usize,
    pub tag: String,
    pub max_id: String,
    pub step: Option<String>,
    pub description: Option<String>,
    /// Whether a spreadsheet may have saved it.
    pub from_spreadsheet: bool,
}

/// Reads every row. A byte order mark overrides `encoding`.
pub fn rows(bytes: &[u8], encoding: &'static Encoding) -> Result<Vec<Row>> {
    let archive = [&b"PK\x03\x04"[..], b"\xd0\xcf\x11\xe0", b"\x1f\x8b"];
    ensure!(
        !archive.iter().any(|start| bytes.starts_with(start)),
        "this is a workbook or an archive. Save it as CSV, or unpack it"
    );
    let (text, encoding, _) = encoding.decode(bytes);
    let windows = text.contains('\r');
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let found =
        sql::rows(&text).or_else(|| boxed::rows(&text)).or_else(|| delimited::rows(&text, windows));
    let rows = found.context(
        "found neither a header with biz_tag and max_id, nor an INSERT INTO leaf_alloc. \
         Export the table with `mysqldump DATABASE leaf_alloc`",
    )??;
    // Only in the rows, since a dump's other tables may hold any bytes.
    for row in &rows {
        let mut texts = [&row.tag].into_iter().chain(&row.description);
        ensure!(
            !texts.any(|text| text.contains(char::REPLACEMENT_CHARACTER)),
            "line {}: this is not {}. Give --encoding, such as gbk or windows-1252",
            row.line,
            encoding.name()
        );
    }
    Ok(rows)
}

/// Where the columns that matter are.
#[derive(Clone, Copy)]
struct Columns {
    count: usize,
    tag: usize,
    max_id: usize,
    step: Option<usize>,
    description: Option<usize>,
}

impl Columns {
    /// Reads a header, if this is one. `max_id`, `Max ID` and `maxId` are one name.
    fn named(header: &[impl AsRef<str>]) -> Option<Self> {
        let find = |wanted: &str| {
            header.iter().position(|name| {
                let letters = name.as_ref().chars().filter(char::is_ascii_alphanumeric);
                letters.map(|letter| letter.to_ascii_lowercase()).eq(wanted.chars())
            })
        };
        Some(Self {
            count: header.len(),
            tag: find("biztag")?,
            max_id: find("maxid")?,
            step: find("step"),
            description: find("description"),
        })
    }

    /// A row may lack cells at its end, but none that holds a tag or a number.
    fn row(&self, line: usize, cells: &[impl AsRef<str>]) -> Result<Row> {
        let cell = |index: usize| cells.get(index).map(|cell| cell.as_ref().to_owned());
        let needed = self.tag.max(self.max_id).max(self.step.unwrap_or(0)) + 1;
        let mut extra = cells.iter().skip(self.count);
        ensure!(
            cells.len() >= needed && extra.all(|cell| cell.as_ref().is_empty()),
            "line {line}: the table has {} columns, but this row has {}",
            self.count,
            cells.len()
        );
        let given = |text: &String| !matches!(text.as_str(), "" | "NULL" | "\\N");
        Ok(Row {
            line,
            tag: cell(self.tag).unwrap_or_default(),
            max_id: cell(self.max_id).unwrap_or_default(),
            step: self.step.and_then(cell),
            description: self.description.and_then(cell).filter(given),
            from_spreadsheet: false,
        })
    }
}

/// What MySQL means by a backslash and this character.
fn unescaped(escaped: char) -> char {
    match escaped {
        '0' => '\0',
        'b' => '\x08',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'Z' => '\x1a',
        other => other,
    }
}
